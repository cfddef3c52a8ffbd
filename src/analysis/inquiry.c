#include "inquiry.h"

#include <string.h>

// A word that never changed over this many reads, this far apart, holds for every sample.
enum { STEADY_READS = 4, STEADY_NANOSECONDS = 50000000 };
enum { USUAL_LINE = 64 };

struct word_history {
    uint64_t value, first_time, last_time;
    uint32_t reads, changes;
};

static void index_evidence(struct inquiry *inquiry)
{
    const struct diagnosis_input *input = inquiry->input;
    size_t count = input->listing->count;
    uint32_t *start = ARENA_NEW(&inquiry->scratch, uint32_t, count + 2);
    uint32_t *order = ARENA_NEW(&inquiry->scratch, uint32_t, input->evidence_count);
    for (size_t i = 0; i < input->evidence_count; i++) {
        if (input->evidence[i].instruction < count)
            start[input->evidence[i].instruction + 2]++;
    }
    for (size_t i = 2; i < count + 2; i++)
        start[i] += start[i - 1];
    for (uint32_t i = 0; i < input->evidence_count; i++) {
        if (input->evidence[i].instruction < count)
            order[start[input->evidence[i].instruction + 1]++] = i;
    }
    inquiry->by_landing = order;
    inquiry->landing_start = start;
}

static uint64_t word_key(const struct kept_sample *sample, uint64_t address)
{
    return hash_combine((uint64_t)sample->pid, address);
}

// Returns whether the word repeats the read before.
static bool note_word(struct inquiry *inquiry, const struct kept_sample *sample, size_t nth)
{
    uint64_t value = sample->words.items[nth].value;
    union map_value *entry =
        map_insert(&inquiry->histories, word_key(sample, sample->words.items[nth].address), NULL);
    if (!entry->pointer)
        entry->pointer = ARENA_NEW(&inquiry->scratch, struct word_history, 1);
    struct word_history *history = entry->pointer;
    bool repeats = history->reads && history->value == value;
    if (!history->reads++)
        history->first_time = sample->time;
    else
        history->changes += !repeats;
    history->value = value;
    history->last_time = sample->time;
    return repeats;
}

// Words are read in batches, perhaps while the target waits for a CPU. A variable then shows one
// value to many samples, which would pass for reuse; only the first of them may have it.
static void find_stale_words(struct inquiry *inquiry)
{
    const struct diagnosis_input *input = inquiry->input;
    uint8_t *stale = ARENA_NEW(&inquiry->scratch, uint8_t, input->evidence_count);
    for (size_t i = 0; i < input->evidence_count; i++) {
        const struct kept_sample *sample = input->evidence[i].sample;
        for (size_t j = 0; j < sample->words.count; j++)
            stale[i] |= (uint8_t)(note_word(inquiry, sample, j) << j);
        stale[i] &= (uint8_t)~sample->words.exact;
    }
    for (size_t i = 0; i < input->evidence_count; i++) {
        const struct kept_sample *sample = input->evidence[i].sample;
        for (size_t j = 0; j < sample->words.count; j++) {
            const struct word_history *history = map_find_pointer(
                &inquiry->histories, word_key(sample, sample->words.items[j].address));
            if (history->changes <= 1)
                stale[i] &= (uint8_t) ~(1U << j);
        }
    }
    inquiry->stale_words = stale;
}

void inquiry_init(struct inquiry *inquiry, const struct diagnosis_input *input)
{
    *inquiry = (struct inquiry){.input = input};
    inquiry->line_bytes = input->machine->line_bytes ? input->machine->line_bytes : USUAL_LINE;
    inquiry->code = code_survey(input->listing, input->histogram, &inquiry->scratch);
    inquiry->slow_weight = ARENA_NEW(&inquiry->scratch, uint64_t, input->listing->count);
    inquiry->replay = ARENA_NEW(&inquiry->scratch, struct replay, 1);
    for (size_t i = 0; i < input->listing->count; i++)
        count_add(&inquiry->total, input->histogram[i].landed);
    index_evidence(inquiry);
    find_stale_words(inquiry);
}

void inquiry_deinit(struct inquiry *inquiry)
{
    VECTOR_DEINIT(&inquiry->shares);
    map_deinit(&inquiry->histories);
    arena_deinit(&inquiry->scratch);
}

size_t inquiry_evidence_count(const struct inquiry *inquiry, uint32_t landing)
{
    return inquiry->landing_start[landing + 1] - inquiry->landing_start[landing];
}

const struct evidence *inquiry_evidence(const struct inquiry *inquiry, uint32_t landing, size_t nth)
{
    return &inquiry->input->evidence[inquiry->by_landing[inquiry->landing_start[landing] + nth]];
}

bool inquiry_has_registers(const struct inquiry *inquiry, const struct kept_sample *sample)
{
    // A kernel sample has the user's registers, and IBS has those of some later instruction.
    if (inquiry->input->listing->code->function.in_kernel ||
        (sample->exact && strstr(inquiry->input->machine->cpu_name, "AMD")))
        return false;
    return sample->registers.known != 0;
}

static bool read_kept_word(void *context, uint64_t address, unsigned size, bool exact,
                           uint64_t *bits)
{
    (void)size;
    const struct inquiry *inquiry = context;
    const struct kept_sample *sample = inquiry->replayed->sample;
    unsigned stale = inquiry->stale_words[inquiry->replayed - inquiry->input->evidence];
    for (size_t i = 0; i < sample->words.count; i++) {
        if (sample->words.items[i].address == address) {
            *bits = sample->words.items[i].value;
            return exact ? sample->words.exact >> i & 1 : !(stale >> i & 1);
        }
    }
    const struct word_history *history =
        exact ? NULL : map_find_pointer(&inquiry->histories, word_key(sample, address));
    if (!history || history->changes || history->reads < STEADY_READS ||
        history->last_time - history->first_time < STEADY_NANOSECONDS)
        return false;
    *bits = history->value;
    return true;
}

bool inquiry_replay(struct inquiry *inquiry, const struct share *share,
                    const struct evidence *evidence)
{
    static const struct registers none;
    const struct registers *registers = &none;
    uint64_t bias = 0;
    if (evidence) {
        if (evidence->sample->exact != share->exact ||
            !inquiry_has_registers(inquiry, evidence->sample))
            return false;
        registers = &evidence->sample->registers;
        bias = evidence->sample->ip - code_at(&inquiry->code, share->landing)->address;
    }
    // The registers of an exact sample are from just after its instruction.
    replay_start(inquiry->replay, &inquiry->code, registers, bias,
                 share->exact ? NO_INDEX : share->landing);
    inquiry->replayed = evidence;
    if (evidence)
        replay_use_words(inquiry->replay, (struct word_source){read_kept_word, inquiry});
    return share->via == NO_INDEX || replay_step_back(inquiry->replay, share->via);
}

const struct line_row *inquiry_row(const struct inquiry *inquiry, uint32_t index)
{
    const struct line_row *row =
        function_row_at(inquiry->input->debug, code_at(&inquiry->code, index)->address);
    return row && row->line ? row : NULL;
}

struct access_name inquiry_name(const struct inquiry *inquiry, uint32_t index)
{
    const struct access_names *names = inquiry->input->names;
    return names && index < names->count ? names->items[index]
                                         : (struct access_name){.type = NO_INDEX};
}
