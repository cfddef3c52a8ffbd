#include "skid.h"

enum {
    EVENT_SKID = 12,    // How many instructions late an imprecise hardware event can land
    FEEDING_REACH = 8,  // How far ahead of a cheap instruction its load may be
    POLLED_SAMPLES = 48 // Asked which way they came into a block
};

uint32_t slow_part(const struct code *code, uint32_t via)
{
    const struct block *block = code_block(code, via);
    const struct instruction *last = code_at(code, via);
    // AMD fuses a division with what clears its upper half, and samples then land between them.
    if (via != block_last(block) && last[1].cost == COST_LONG && last->cost == COST_CHEAP &&
        !accesses_memory(last) && last->writes & last[1].reads)
        return via + 1;
    uint32_t start =
        last->cost == COST_NOP && via != block->first ? via - 1 : code_fused_start(code, via);
    return code_at(code, start)->memory.loads ? start : via;
}

uint32_t feeding_load(const struct code *code, uint32_t index)
{
    const struct instruction *waiter = code_at(code, index);
    if (waiter->cost != COST_CHEAP || code_is_wandering(code, waiter))
        return NO_INDEX;
    register_set awaited = waiter->reads;
    uint32_t first = MAX(code_block(code, index)->first, index - MIN(index, FEEDING_REACH));
    while (index-- > first) {
        const struct instruction *instruction = code_at(code, index);
        register_set written = code_writes(code, instruction);
        if (!(written & awaited))
            continue;
        if (instruction->cost != COST_CHEAP || instruction_is_call(instruction))
            break;
        if (instruction->memory.loads && code_is_wandering(code, instruction))
            return index;
        awaited = (awaited & ~written) | instruction->reads;
    }
    return NO_INDEX;
}

// The odds that an instruction holds up the processor, against those of a cheap one.
static double slowness(const struct code *code, uint32_t index)
{
    const struct instruction *instruction = code_at(code, index);
    const struct block *block = code_block(code, index);
    if (instruction->cost >= COST_LONG && instruction->cost <= COST_SYSTEM)
        return 64;
    if (code_is_wandering(code, instruction))
        return instruction->memory.loads ? 32 : 8;
    // What starts a block may have been waited for after a misprediction.
    if (index == block->first && instruction->flow != FLOW_BRANCH)
        return 8;
    return instruction->flow == FLOW_JUMP ? 0.25 : 1;
}

// How well an instruction explains the event; 0 if it cannot cause it.
static int fitness(const struct inquiry *inquiry, uint32_t index)
{
    const struct instruction *instruction = code_at(&inquiry->code, index);
    if (inquiry->input->event->kind == EVENT_BRANCH_MISS) {
        if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_INDIRECT_JUMP ||
            instruction->flow == FLOW_INDIRECT_CALL)
            return 3;
        return 0;
    }
    if (!code_is_wandering(&inquiry->code, instruction))
        return accesses_memory(instruction);
    return instruction->memory.loads ? 3 : 2;
}

static uint32_t search_window(const struct inquiry *inquiry, uint32_t via)
{
    uint32_t best = via;
    for (uint32_t index = via, steps = 0; steps < EVENT_SKID; steps++) {
        if (fitness(inquiry, index) > fitness(inquiry, best))
            best = index;
        struct predecessors before = code_predecessors(&inquiry->code, index);
        if (!before.count)
            break;
        index = before.items[0];
    }
    return best;
}

static void add_share(struct inquiry *inquiry, struct share share)
{
    if (!share.count.samples && !share.count.weight)
        return;
    const struct event *event = inquiry->input->event;
    share.feeder = share.suspect = NO_INDEX;
    share.culprit = share.via == NO_INDEX ? share.landing : share.via;
    if (share.via != NO_INDEX && event_is_time(event)) {
        share.culprit = slow_part(&inquiry->code, share.via);
        share.feeder = feeding_load(&inquiry->code, share.culprit);
    } else if (share.via != NO_INDEX && !share.exact) {
        share.culprit = search_window(inquiry, share.via);
    }
    inquiry->slow_weight[share.culprit] += share.count.weight;
    VECTOR_PUSH(&inquiry->shares, share);
}

// Each sample's registers rule out some ways into a block; the rest divide its vote.
static void poll_ways(struct inquiry *inquiry, uint32_t landing, struct predecessors *ways)
{
    double votes[MAX_PREDECESSORS] = {0};
    bool any = false;
    size_t count = inquiry_evidence_count(inquiry, landing), polled = MIN(count, POLLED_SAMPLES);
    for (size_t i = 0; i < polled; i++) {
        const struct evidence *evidence = inquiry_evidence(inquiry, landing, i * count / polled);
        double odds[MAX_PREDECESSORS] = {0}, sum = 0;
        for (size_t j = 0; j < ways->count; j++) {
            struct share way = {.landing = landing, .via = ways->items[j]};
            odds[j] = inquiry_replay(inquiry, &way, evidence) ? ways->odds[j] : 0;
            sum += odds[j];
        }
        for (size_t j = 0; j < ways->count && sum > 0; j++)
            votes[j] += odds[j] / sum;
        any |= sum > 0;
    }
    for (size_t j = 0; j < ways->count && any; j++)
        ways->odds[j] = votes[j];
}

static void divide_among_ways(struct inquiry *inquiry, uint32_t landing, struct count count)
{
    struct predecessors ways = code_predecessors(&inquiry->code, landing);
    if (!ways.count) {
        add_share(inquiry, (struct share){.landing = landing, .via = NO_INDEX, .count = count});
        return;
    }
    for (size_t i = 0; i < ways.count; i++)
        ways.odds[i] *= slowness(&inquiry->code, slow_part(&inquiry->code, ways.items[i]));
    if (ways.count > 1)
        poll_ways(inquiry, landing, &ways);
    size_t likeliest = 0;
    double sum = 0;
    for (size_t i = 0; i < ways.count; i++) {
        sum += ways.odds[i];
        if (ways.odds[i] > ways.odds[likeliest])
            likeliest = i;
    }
    // The others get whole samples, rounded down, and the likeliest gets what is left.
    struct count rest = count;
    for (size_t i = 0; i < ways.count; i++) {
        uint64_t samples =
            (uint64_t)((double)count.samples * (ways.odds[i] / sum) * (i != likeliest));
        if (!samples)
            continue;
        struct count part = {samples, count.weight / count.samples * samples};
        add_share(inquiry, (struct share){.landing = landing, .via = ways.items[i], .count = part});
        rest.samples -= part.samples;
        rest.weight -= part.weight;
    }
    add_share(inquiry,
              (struct share){.landing = landing, .via = ways.items[likeliest], .count = rest});
}

void undo_skid(struct inquiry *inquiry)
{
    const struct event *event = inquiry->input->event;
    bool skids = event_is_time(event) || event_is_access(event) || event->kind == EVENT_BRANCH_MISS;
    for (uint32_t i = 0; i < inquiry->input->listing->count; i++) {
        struct instruction_samples samples = inquiry->input->histogram[i];
        struct count exact = {MIN(samples.exact.samples, samples.landed.samples),
                              MIN(samples.exact.weight, samples.landed.weight)};
        struct count late = {samples.landed.samples - exact.samples,
                             samples.landed.weight - exact.weight};
        add_share(inquiry, (struct share){.landing = i, .via = i, .exact = true, .count = exact});
        if (!late.samples && !late.weight)
            continue;
        // A repeated string instruction is interrupted midway, and a fault is taken before its
        // instruction.
        if (!skids || code_at(&inquiry->code, i)->cost == COST_STRING)
            add_share(inquiry, (struct share){.landing = i, .via = NO_INDEX, .count = late});
        else
            divide_among_ways(inquiry, i, late);
    }
}
