// Each of a few samples is run forward to the instruction's next execution, and that turn is then
// repeated with invented values for all that is unknown. What comes out the same for most samples
// is a property of the loop.
#include "copies.h"

#include <string.h>

enum { MAX_VOTES = 40, BLIND_VOTES = 4, WARM_REACH = 16 };

struct poll {
    struct turn turns[MAX_VOTES];
    size_t count, asked, warm;
};

int64_t counter_change(uint64_t from, uint64_t to)
{
    return (from | to) >> 32 ? (int64_t)(to - from) : (int32_t)(uint32_t)(to - from);
}

bool cycle_has_copy(const struct cycle *cycle, uint32_t index)
{
    for (size_t i = 0; i < cycle->copy_count; i++) {
        if (cycle->copies[i] == index)
            return true;
    }
    return false;
}

static uint32_t loop_around(const struct replay *replay, int start, int end)
{
    uint32_t loop = code_block(replay->code, replay_index(replay, start))->loop;
    for (int position = start; position < end; position++) {
        while (!code_loop_holds(replay->code, loop, replay_index(replay, position)))
            loop = replay->code->listing->loops[loop].parent;
    }
    return loop;
}

static void study_turn(struct inquiry *inquiry, struct turn *turn, int sampled, int start,
                       uint64_t seed)
{
    struct replay *replay = inquiry->replay;
    int end = replay_repeat(replay, sampled, start);
    *turn =
        (struct turn){.loop = loop_around(replay, start, end), .length = (uint32_t)(end - start)};
    replay_invent(replay, seed);
    for (uint8_t number = 0; number < (uint8_t)REGISTER_SLOTS; number++) {
        if (replay->before[0].known >> number & 1)
            turn->steps[number] =
                counter_change(replay_register(replay, start - sampled, number, 8).bits,
                               replay_register(replay, end - sampled, number, 8).bits);
    }
    if (accesses_memory(replay_at(replay, start)) && replay_at(replay, start)->cost != COST_LONG) {
        turn->stride = stride_between(replay, start, end);
        turn->chases = address_depends(replay, end, start);
    }
    find_copies(inquiry, turn, start, end);
}

static bool line_is_warm(struct inquiry *inquiry, int sampled)
{
    struct replay *replay = inquiry->replay;
    uint32_t index = replay_index(replay, sampled);
    while (replay->first > sampled - WARM_REACH && replay_extend_past(replay))
        continue;
    const struct memory_operand *memory = &replay_at(replay, sampled)->memory;
    struct value address = replay_address(replay, sampled);
    register_set changed = 0;
    for (int position = sampled - 1; position >= MAX(replay->first, sampled - WARM_REACH);
         position--) {
        const struct instruction *earlier = replay_at(replay, position);
        changed |= replay_writes(replay, position);
        if (replay_index(replay, position) == index)
            break;
        // The load that fetched the line would have samples to show for it.
        if (!earlier->memory.loads || !code_is_wandering(replay->code, earlier) ||
            inquiry->slow_weight[replay_index(replay, position)] < inquiry->slow_weight[index])
            continue;
        if (!address.known && !(changed & address_registers(earlier)) &&
            earlier->memory.base == memory->base && earlier->memory.index == memory->index &&
            llabs(earlier->memory.displacement - memory->displacement) < inquiry->line_bytes / 2)
            return true;
        struct value other = replay_address(replay, position);
        if (address.known && other.known &&
            other.bits / inquiry->line_bytes == address.bits / inquiry->line_bytes)
            return true;
    }
    return false;
}

static void take_vote(struct inquiry *inquiry, const struct cycle *cycle, struct poll *poll)
{
    int sampled = replay_seek_back(inquiry->replay, cycle->copies[0]);
    if (sampled == NO_POSITION)
        return;
    poll->asked++;
    if (code_is_wandering(&inquiry->code, replay_at(inquiry->replay, sampled)))
        poll->warm += line_is_warm(inquiry, sampled);
    int next = replay_seek_forward(inquiry->replay, cycle->copies[0], cycle->distances);
    if (next != NO_POSITION) {
        study_turn(inquiry, &poll->turns[poll->count], sampled, next, poll->asked);
        poll->count++;
    }
}

static void take_blind_votes(struct inquiry *inquiry, const struct cycle *cycle,
                             const struct share *share, struct poll *poll)
{
    for (size_t i = 0; i < BLIND_VOTES && inquiry_replay(inquiry, share, NULL); i++)
        take_vote(inquiry, cycle, poll);
}

static void count_steps(struct cycle *cycle, const struct poll *poll)
{
    for (size_t number = 0; number < REGISTER_SLOTS; number++) {
        for (size_t i = 0; i < poll->count && !cycle->steps[number]; i++) {
            int64_t step = poll->turns[i].steps[number];
            size_t alike = 0, idle = 0;
            for (size_t j = 0; step && j < poll->count; j++) {
                alike += poll->turns[j].steps[number] == step;
                idle += !poll->turns[j].steps[number];
            }
            if (alike >= BLIND_VOTES && alike * 4 >= poll->asked * 3) {
                cycle->steps[number] = step;
                cycle->turns_per_step[number] = ratio(alike + idle, alike);
            }
        }
    }
}

// The turn that most others resemble.
static const struct turn *usual_turn(const struct poll *poll, size_t *same_stride)
{
    const struct turn *usual = NULL;
    size_t best = 0;
    for (size_t i = 0; i < poll->count; i++) {
        const struct turn *turn = &poll->turns[i];
        size_t alike = 0, strided = 0;
        for (size_t j = 0; j < poll->count; j++) {
            const struct turn *other = &poll->turns[j];
            alike += other->loop == turn->loop && other->copy_count == turn->copy_count;
            strided += other->stride == turn->stride;
        }
        if (alike + strided > best) {
            best = alike + strided;
            usual = turn;
            *same_stride = strided;
        }
    }
    return usual;
}

static enum pattern pattern_of_stride(const struct inquiry *inquiry, uint32_t index, int64_t stride)
{
    // A vector as wide as a cache line skips nothing either.
    int64_t most = MAX(inquiry->line_bytes - 1, code_at(&inquiry->code, index)->memory.size);
    if (!stride)
        return PATTERN_FIXED;
    return stride >= -most && stride <= most ? PATTERN_SEQUENTIAL : PATTERN_STRIDED;
}

static void count_votes(const struct inquiry *inquiry, struct cycle *cycle, const struct poll *poll,
                        bool blind)
{
    size_t same_stride = 0, chases = 0;
    const struct turn *usual = usual_turn(poll, &same_stride);
    if (!usual)
        return;
    cycle->loop = usual->loop;
    cycle->length = usual->length;
    cycle->copy_count = usual->copy_count;
    cycle->twin_count = usual->twin_count;
    memcpy(cycle->copies, usual->copies, sizeof cycle->copies);
    if (!accesses_memory(code_at(&inquiry->code, cycle->copies[0])))
        return;
    for (size_t i = 0; i < poll->count; i++)
        chases += poll->turns[i].chases;
    if (same_stride > 1 && same_stride * 5 >= poll->count * 3 && !usual->chases) {
        cycle->stride = usual->stride / (int64_t)usual->copy_count;
        cycle->pattern = pattern_of_stride(inquiry, cycle->copies[0], cycle->stride);
    } else if (chases * 2 > poll->count) {
        cycle->pattern = PATTERN_CHASE;
    } else if (!blind) {
        // Without registers, a stride that is held in one cannot be told from an index.
        cycle->pattern = PATTERN_INDEXED;
    }
}

struct cycle study_cycle(struct inquiry *inquiry, uint32_t index, const struct share *share)
{
    struct cycle cycle = {
        .distances = code_distances(&inquiry->code, index, &inquiry->scratch),
        .landing = share->landing,
        .loop = NO_INDEX,
        .copies = {index},
        .copy_count = 1,
    };
    struct poll *poll = memory_allocate(1, sizeof *poll);
    // An interpreter has dozens of small suspects, which must not take long between them.
    bool is_small = ratio(share->count.weight, inquiry->total.weight) < 0.02;
    size_t count = inquiry_evidence_count(inquiry, share->landing);
    size_t polled = MIN(count, is_small ? MAX_VOTES / 5 : MAX_VOTES);
    for (size_t i = 0; i < polled; i++) {
        if (inquiry_replay(inquiry, share,
                           inquiry_evidence(inquiry, share->landing, i * count / polled)))
            take_vote(inquiry, &cycle, poll);
    }
    size_t asked = poll->asked, turned = poll->count, warm = poll->warm;
    bool blind = turned < BLIND_VOTES;
    if (blind) {
        poll->count = poll->asked = poll->warm = 0;
        take_blind_votes(inquiry, &cycle, share, poll);
    } else {
        count_steps(&cycle, poll);
    }
    count_votes(inquiry, &cycle, poll, blind);
    cycle.line_is_warm = asked ? warm * 5 >= asked * 4 : poll->warm > 0;
    // A loop that is mostly left at once has its samples on the first access, which the loop's
    // own step says nothing about.
    if (turned * 2 < asked && cycle.pattern != PATTERN_CHASE) {
        cycle.pattern = PATTERN_UNKNOWN;
        cycle.stride = 0;
    }
    if (has_many_addresses(code_at(&inquiry->code, index)) && cycle.pattern != PATTERN_CHASE) {
        cycle.pattern = PATTERN_UNKNOWN;
        cycle.stride = 0;
    }
    if (code_at(&inquiry->code, index)->cost == COST_STRING) {
        cycle.pattern = PATTERN_SEQUENTIAL;
        cycle.stride = code_at(&inquiry->code, index)->memory.size;
    }
    free(poll);
    return cycle;
}
