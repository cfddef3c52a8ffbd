#include "addresses.h"

#include <string.h>

enum {
    MAX_REPLAYS = 4096,
    LOWEST_ADDRESS = 4096, // Below this lies a null pointer at the end of a chain
    POLLED_REGIONS = 32,
};

struct touches {
    struct touch *items;
    size_t count, capacity;
};

struct gathering {
    struct inquiry *inquiry;
    const struct cycle *cycle;
    struct touches own, next;
    struct addresses addresses;
    double level_weights[LEVEL_DRAM + 1], latency_sum;
    size_t latencies;
};

static bool is_plausible(const struct inquiry *inquiry, struct value address)
{
    return address.known && address.bits >= LOWEST_ADDRESS &&
           // AArch64 ignores the top byte, where runtimes keep tags.
           !(inquiry->input->listing->code->architecture == ARCHITECTURE_AARCH64
                 ? address.bits << 8 >> 60
                 : address.bits >> 56);
}

static void add_touch(struct touches *touches, const struct kept_sample *sample, uint64_t address)
{
    VECTOR_PUSH(touches, (struct touch){address, sample->time, sample->pid, sample->tid});
}

// The next access is drawn from the same data, and in a chase it is all that the registers hold.
static struct value next_address(struct replay *replay, const struct cycle *cycle, uint32_t index)
{
    for (int position = 0; position < replay->end || replay_advance(replay, cycle->distances);
         position++) {
        if (replay_index(replay, position) == index ||
            cycle_has_copy(cycle, replay_index(replay, position)))
            return replay_address(replay, position);
    }
    return (struct value){0};
}

static void note_measurements(struct gathering *gathering, const struct kept_sample *sample)
{
    struct measured_access measured = sample->measured;
    if (measured.latency_cycles) {
        gathering->latencies++;
        gathering->latency_sum += measured.latency_cycles;
    }
    if (measured.level != LEVEL_UNKNOWN && measured.level <= LEVEL_DRAM) {
        gathering->addresses.measured_levels++;
        // Where each access is as likely to be sampled, the slow ones matter more.
        bool by_time = event_is_time(gathering->inquiry->input->event);
        gathering->level_weights[measured.level] += by_time ? 1 : MAX(measured.latency_cycles, 1);
    }
    if (measured.address) {
        gathering->addresses.measured_addresses++;
        add_touch(&gathering->own, sample, measured.address);
    }
}

static void gather_sample(struct gathering *gathering, const struct share *share,
                          const struct evidence *evidence)
{
    struct inquiry *inquiry = gathering->inquiry;
    const struct kept_sample *sample = evidence->sample;
    if (sample->exact != share->exact)
        return;
    uint32_t access = share->feeder == NO_INDEX ? share->culprit : share->feeder;
    // What was measured belongs to the sampled instruction, unless the event itself skids.
    if (access == share->landing || !event_is_time(inquiry->input->event)) {
        note_measurements(gathering, sample);
        if (sample->measured.address)
            return;
    }
    gathering->addresses.registers |= inquiry_has_registers(inquiry, sample);
    if (!inquiry_replay(inquiry, share, evidence))
        return;
    int position = share->via == NO_INDEX ? 0 : replay_seek_back(inquiry->replay, access);
    if (position == NO_POSITION)
        return;
    struct value address = replay_address(inquiry->replay, position);
    if (is_plausible(inquiry, address)) {
        add_touch(&gathering->own, sample, address.bits);
        return;
    }
    address = next_address(inquiry->replay, gathering->cycle, access);
    if (is_plausible(inquiry, address))
        add_touch(&gathering->next, sample, address.bits);
}

static void conclude_measurements(struct gathering *gathering)
{
    struct addresses *addresses = &gathering->addresses;
    double sum = 0, *weights = gathering->level_weights;
    for (enum memory_level level = LEVEL_L1; level <= LEVEL_DRAM; level++) {
        sum += weights[level];
        if (weights[level] > weights[addresses->measured_level])
            addresses->measured_level = level;
    }
    if (sum > 0)
        addresses->measured_level_share = weights[addresses->measured_level] / sum;
    if (gathering->latencies)
        addresses->latency_cycles = gathering->latency_sum / (double)gathering->latencies;
}

static const char *usual_region(const struct region_finder *finder, const struct touches *touches)
{
    const char *names[POLLED_REGIONS] = {0};
    size_t polled = finder->find ? MIN(touches->count, POLLED_REGIONS) : 0;
    for (size_t i = 0; i < polled; i++) {
        const struct touch *touch = &touches->items[i * touches->count / polled];
        if (!finder->find(finder->context, touch->pid, touch->address, &names[i]))
            names[i] = NULL;
    }
    for (size_t i = 0; i < polled; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < polled && names[i]; j++)
            alike += names[j] && !strcmp(names[i], names[j]);
        if (alike * 2 > polled)
            return names[i];
    }
    return NULL;
}

// Whether most touches find their line last touched by another thread, a moment before.
static bool is_shared(const struct touches *touches, uint32_t line_bytes)
{
    enum { MOMENT_NANOSECONDS = 2000000 };
    struct map latest = {0};
    size_t handed_over = 0;
    for (size_t i = 0; i < touches->count; i++) {
        const struct touch *touch = &touches->items[i];
        uint64_t key = hash_combine((uint64_t)touch->pid, touch->address / line_bytes);
        union map_value *entry = map_insert(&latest, key, NULL);
        const struct touch *before = entry->number ? &touches->items[entry->number - 1] : NULL;
        handed_over +=
            before && before->tid != touch->tid && touch->time - before->time < MOMENT_NANOSECONDS;
        entry->number = i + 1;
    }
    map_deinit(&latest);
    return handed_over * 4 > touches->count;
}

static double share_first_in_line(const struct touches *touches, int64_t stride,
                                  uint32_t line_bytes)
{
    size_t first = 0;
    for (size_t i = 0; i < touches->count; i++) {
        // An unaligned access reaches into a new line with its last byte.
        uint64_t address = touches->items[i].address + (uint64_t)MAX(stride - 1, 0);
        uint64_t start = touches->items[i].address;
        first += (address - (uint64_t)stride) / line_bytes != address / line_bytes ||
                 (start - (uint64_t)stride) / line_bytes != start / line_bytes;
    }
    return ratio(first, touches->count);
}

static void conclude_touches(struct gathering *gathering)
{
    const struct diagnosis_input *input = gathering->inquiry->input;
    struct addresses *addresses = &gathering->addresses;
    struct touches *touches = &gathering->own;
    // An access's own addresses are weighted by the time that they cost, so they are the better.
    if (touches->count < gathering->next.count) {
        addresses->of_next = gathering->next.count;
        for (size_t i = 0; i < gathering->next.count; i++)
            VECTOR_PUSH(touches, gathering->next.items[i]);
    }
    addresses->count = touches->count;
    addresses->region = usual_region(&input->regions, touches);
    if (touches->count < LEAST_ADDRESSES)
        return;
    uint32_t line_bytes = gathering->inquiry->line_bytes;
    addresses->shared = is_shared(touches, line_bytes);
    addresses->first_in_line = share_first_in_line(touches, gathering->cycle->stride, line_bytes);
    addresses->footprint = estimate_footprint(touches->items, touches->count, line_bytes);
}

struct addresses gather_addresses(struct inquiry *inquiry, uint32_t number,
                                  const struct cycle *cycle)
{
    struct gathering gathering = {.inquiry = inquiry, .cycle = cycle};
    size_t total = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        if (inquiry->shares.items[i].suspect == number)
            total += inquiry_evidence_count(inquiry, inquiry->shares.items[i].landing);
    }
    // A sample counts once, even where two ways into its block lead from copies of the access.
    struct map used = {0};
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (share->suspect != number)
            continue;
        size_t count = inquiry_evidence_count(inquiry, share->landing);
        size_t taken = total > MAX_REPLAYS ? count * MAX_REPLAYS / total : count;
        for (size_t j = count - taken; j < count; j++) {
            const struct evidence *evidence = inquiry_evidence(inquiry, share->landing, j);
            uint64_t key = (uint64_t)(evidence - inquiry->input->evidence);
            size_t before = gathering.own.count + gathering.next.count;
            if (!map_find(&used, key))
                gather_sample(&gathering, share, evidence);
            if (gathering.own.count + gathering.next.count > before)
                map_insert(&used, key, NULL);
        }
    }
    map_deinit(&used);
    conclude_measurements(&gathering);
    conclude_touches(&gathering);
    VECTOR_DEINIT(&gathering.own);
    VECTOR_DEINIT(&gathering.next);
    return gathering.addresses;
}
