#include "operations.h"

#include "access.h"
#include "addresses.h"
#include "copies.h"
#include "links.h"

enum { MAX_EXAMINED = 32, LEAST_PER_MILLE = 4 };

struct lead {
    uint32_t index;
    const struct share *share; // Its heaviest
    uint64_t weight;
};

static bool can_be_slow(const struct inquiry *inquiry, uint32_t index)
{
    const struct instruction *instruction = code_at(&inquiry->code, index);
    if (!event_is_time(inquiry->input->event))
        return accesses_memory(instruction);
    return (instruction->cost >= COST_LONG && instruction->cost <= COST_STRING) ||
           (accesses_memory(instruction) && !code_is_slot(&inquiry->code, instruction));
}

// The operation that a share may be put down to, or NO_INDEX.
static uint32_t operation_of(const struct inquiry *inquiry, const struct share *share)
{
    if (share->feeder != NO_INDEX)
        return share->feeder;
    bool has_run =
        share->via != NO_INDEX || code_at(&inquiry->code, share->culprit)->cost == COST_STRING;
    return has_run && can_be_slow(inquiry, share->culprit) ? share->culprit : NO_INDEX;
}

static int compare_leads(const void *one, const void *other)
{
    const struct lead *a = one, *b = other;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->index, b->index);
}

static size_t find_leads(struct inquiry *inquiry, struct lead *leads)
{
    struct map places = {0};
    size_t count = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        uint32_t index = operation_of(inquiry, share);
        if (index == NO_INDEX)
            continue;
        bool added = false;
        union map_value *place = map_insert(&places, index, &added);
        if (added) {
            place->number = count;
            leads[count++] = (struct lead){.index = index, .share = share};
        }
        struct lead *lead = &leads[place->number];
        lead->weight += share->count.weight;
        if (share->count.weight > lead->share->count.weight)
            lead->share = share;
    }
    map_deinit(&places);
    memory_sort(leads, count, sizeof *leads, compare_leads);
    return count;
}

static void claim_copies(struct inquiry *inquiry, const struct suspect *suspect, uint32_t number)
{
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        uint32_t index = share->suspect == NO_INDEX ? operation_of(inquiry, share) : NO_INDEX;
        if (index == NO_INDEX)
            continue;
        if (cycle_has_copy(&suspect->cycle, index) ||
            is_distant_copy(inquiry, suspect->leader, index))
            share->suspect = number;
    }
}

// Samples on both sides of a branch mark a misprediction, not a wait for what it tests.
static bool splits_at_branch(const struct inquiry *inquiry, const struct share *share)
{
    if (code_at(&inquiry->code, share->culprit)->flow != FLOW_BRANCH)
        return false;
    uint64_t all = 0, heaviest = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *other = &inquiry->shares.items[i];
        if (other->culprit == share->culprit) {
            all += other->count.weight;
            heaviest = MAX(heaviest, other->count.weight);
        }
    }
    return ratio(heaviest, all) < 0.85;
}

// A cheap instruction's samples go to the load that feeds it only if that load is truly slow.
static void settle_feeders(struct inquiry *inquiry, const struct suspect *suspect, uint32_t number)
{
    bool misses = suspect->verdict == VERDICT_LOAD_MISS && !is_streaming(suspect);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (share->suspect != number || share->feeder == NO_INDEX)
            continue;
        bool spike = ratio(share->count.weight,
                           code_surroundings(&inquiry->code, share->culprit).weight) >= 0.3;
        bool slow =
            misses ||
            (spike && (suspect->verdict == VERDICT_LOAD || suspect->verdict == VERDICT_LOAD_CHAIN));
        if (slow && !suspect->dismissed && !splits_at_branch(inquiry, share))
            share->culprit = share->feeder;
        else
            share->suspect = NO_INDEX;
        share->feeder = NO_INDEX;
    }
}

static struct prominence weigh(const struct inquiry *inquiry, struct suspect *suspect,
                               uint32_t number)
{
    const struct code *code = &inquiry->code;
    uint32_t loop = suspect->cycle.loop != NO_INDEX ? suspect->cycle.loop
                                                    : code_block(code, suspect->leader)->loop;
    struct extent around = loop == NO_INDEX ? code->whole : code->loops[loop];
    struct count own = {0};
    uint64_t inside = 0, exact = 0, off_turn = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (share->suspect != number)
            continue;
        count_add(&own, share->count);
        exact += share->exact ? share->count.samples : 0;
        bool counts = share->feeder == NO_INDEX || ratio(share->count.weight, around.weight) >= 0.3;
        if (!counts || !code_loop_holds(code, loop, share->landing))
            continue;
        inside += share->count.weight;
        if (!cycle_has_copy(&suspect->cycle, operation_of(inquiry, share)))
            off_turn += share->count.weight;
    }
    suspect->exact = exact * 2 > own.samples;
    suspect->loop_share = ratio(inside, around.weight);
    double times_even =
        suspect->loop_share * around.instructions / (double)suspect->cycle.copy_count;
    return (struct prominence){
        .samples = own.samples, .times_even = times_even, .off_turn = ratio(off_turn, inside)};
}

// The fewest cycles that any processor takes, by the level that the footprint points to.
static struct limits limits_of(const struct inquiry *inquiry, const struct suspect *suspect)
{
    static const double latency[] = {3, 3, 8, 20, 60}, line_rate[] = {0, 0, 1, 2, 3};
    const struct footprint *footprint = &suspect->addresses.footprint;
    enum memory_level level = LEVEL_UNKNOWN;
    if (suspect->addresses.count >= LEAST_ADDRESSES && !is_streaming(suspect))
        level = footprint_level(footprint, inquiry->input->machine, 0.5);
    double cycles = suspect->cycle.pattern == PATTERN_CHASE ? latency[level] : line_rate[level];
    if (code_at(&inquiry->code, suspect->leader)->cost >= COST_LONG)
        cycles = 3;
    return (struct limits){cycles * FASTEST_CYCLE, level >= LEVEL_L3 ? 0.015 : 0.003};
}

static void judge(struct inquiry *inquiry, struct suspect *suspect, uint32_t number)
{
    const struct instruction *instruction = code_at(&inquiry->code, suspect->leader);
    enum cost cost = event_is_time(inquiry->input->event) ? instruction->cost : COST_CHEAP;
    struct prominence prominence = weigh(inquiry, suspect, number);
    if (cost != COST_LONG && cost != COST_SYSTEM && accesses_memory(instruction))
        suspect->addresses = gather_addresses(inquiry, number, &suspect->cycle);
    // Copies that run at other times are executions that the counter does not count, and a
    // gather is many executions in one.
    if (suspect->loop_share >= 0.05 && prominence.off_turn < 0.2 &&
        !has_many_addresses(instruction))
        suspect->pace = measure_pace(inquiry, &suspect->cycle, limits_of(inquiry, suspect));
    suspect->confidence = confidence_of_samples(prominence.samples);
    if (cost == COST_SYSTEM) {
        suspect->verdict = VERDICT_KERNEL;
        suspect->remark = REMARK_SYSTEM_CALL;
    } else if (cost == COST_LONG) {
        suspect->verdict = VERDICT_LONG_OP;
    } else if (cost == COST_ATOMIC) {
        judge_atomic(inquiry, suspect);
    } else {
        judge_access(inquiry, suspect, prominence);
    }
    if (cost == COST_STRING && (suspect->dismissed || suspect->level <= LEVEL_L1)) {
        suspect->verdict = VERDICT_LONG_OP;
        suspect->dismissed = false;
    }
}

// Stores leave the processor in order, so once one that misses has filled the queue, any store of
// the loop may be the one that finds no room.
static void claim_queued_stores(struct inquiry *inquiry, const struct suspects *suspects,
                                uint32_t number)
{
    const struct code *code = &inquiry->code;
    uint32_t leader = suspects->items[number].leader, loop = code_block(code, leader)->loop;
    for (size_t i = 0; i < inquiry->shares.count && loop != NO_INDEX; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (share_is_free(suspects, share) && code_at(code, share->culprit)->memory.stores &&
            code_loop_holds(code, loop, share->culprit)) {
            share->culprit = leader;
            share->suspect = number;
        }
    }
}

// The processor may finish an instruction or two more before it takes the interrupt.
static void claim_late_samples(struct inquiry *inquiry, const struct suspects *suspects,
                               uint32_t number)
{
    enum { LATE_INSTRUCTIONS = 2 };
    const struct code *code = &inquiry->code;
    const struct cycle *cycle = &suspects->items[number].cycle;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        const struct instruction *instruction = code_at(code, share->culprit);
        if (share->exact || !share_is_free(suspects, share) || instruction->flow != FLOW_NEXT ||
            code_is_wandering(code, instruction) || instruction->cost != COST_CHEAP)
            continue;
        uint32_t reach =
            MIN(LATE_INSTRUCTIONS, share->culprit - code_block(code, share->culprit)->first);
        for (uint32_t back = 1; back <= reach && share->suspect != number; back++) {
            uint32_t copy = share->culprit - back;
            if (cycle_has_copy(cycle, copy) &&
                inquiry->slow_weight[copy] * 2 >= share->count.weight) {
                share->culprit = copy;
                share->suspect = number;
            }
        }
    }
}

// A load that hits and is no part of the chain only waits for its address, so the time is the
// chain's. Returns the link that has it now, or NO_INDEX.
static uint32_t pass_to_link(struct inquiry *inquiry, uint32_t number)
{
    uint32_t link = NO_INDEX;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        uint32_t behind =
            share->suspect == number ? link_behind(&inquiry->code, share->culprit) : NO_INDEX;
        if (behind != NO_INDEX)
            share->culprit = link = behind;
    }
    return link;
}

static void join_chain(struct inquiry *inquiry, struct suspects *suspects, uint32_t number)
{
    uint32_t link = pass_to_link(inquiry, number);
    if (link == NO_INDEX)
        return;
    suspects->items[number].leader = link;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (share_is_free(suspects, share) &&
            (share->culprit == link || is_distant_copy(inquiry, link, share->culprit)))
            share->suspect = number;
    }
}

void examine_operations(struct inquiry *inquiry, struct suspects *suspects)
{
    struct lead *leads = memory_allocate(inquiry->shares.count, sizeof *leads);
    size_t count = find_leads(inquiry, leads);
    for (size_t i = 0; i < count && suspects->count < MAX_EXAMINED; i++) {
        if (ratio(leads[i].weight, inquiry->total.weight) * 1000 < LEAST_PER_MILLE)
            break;
        if (leads[i].share->suspect != NO_INDEX ||
            operation_of(inquiry, leads[i].share) != leads[i].index)
            continue;
        uint32_t number = (uint32_t)suspects->count;
        VECTOR_PUSH(suspects, (struct suspect){.leader = leads[i].index});
        struct suspect *suspect = &suspects->items[number];
        suspect->cycle = study_cycle(inquiry, suspect->leader, leads[i].share);
        claim_copies(inquiry, suspect, number);
        judge(inquiry, suspect, number);
        settle_feeders(inquiry, suspect, number);
    }
    free(leads);
    for (uint32_t i = 0; i < suspects->count && event_is_time(inquiry->input->event); i++) {
        const struct suspect *suspect = &suspects->items[i];
        if (!suspect->dismissed && suspect->verdict == VERDICT_LOAD_CHAIN &&
            suspect->cycle.pattern == PATTERN_CHASE && suspect->remark == REMARK_NONE)
            join_chain(inquiry, suspects, i);
        if (suspect->dismissed || suspect->level < LEVEL_L3)
            continue;
        if (suspect->verdict == VERDICT_STORE_MISS)
            claim_queued_stores(inquiry, suspects, i);
        claim_late_samples(inquiry, suspects, i);
    }
}
