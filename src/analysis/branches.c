#include "branches.h"

#include "access.h"
#include "outcomes.h"
#include "timing.h"

enum { MAX_TRIED = 12, LEAST_SAMPLES = 12 };

// Ten cycles of the fastest clock, lost on one turn in five. A branch that costs less is predicted.
static const double LEAST_NANOSECONDS = 0.35;
// A call and its return take time even when they are predicted.
static const double LEAST_CALL_NANOSECONDS = 3;
// A branch that takes another way less often than this is as good as constant.
static const double LEAST_RARER_WAYS = 0.04;

// The weight that no operation explains, by block.
struct idle_weight {
    struct count start; // On its first instruction
    uint64_t all;
};

struct candidate {
    uint32_t branch;
    struct count count;
    bool one_sided; // The samples alone do not show that it varies
};

static bool is_choice(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_INDIRECT_JUMP;
}

// The block at whose start a share waited, or NO_INDEX.
static uint32_t block_started(const struct code *code, const struct share *share)
{
    if (share->via == NO_INDEX)
        return NO_INDEX;
    bool after_choice = !share->exact && is_choice(code_at(code, share->via));
    uint32_t index = after_choice ? share->landing : share->via;
    return code_block(code, index)->first == index ? code->listing->block_of[index] : NO_INDEX;
}

static struct idle_weight *weigh_blocks(struct inquiry *inquiry, const struct suspects *suspects)
{
    const struct listing *listing = inquiry->code.listing;
    struct idle_weight *blocks = memory_allocate(listing->block_count, sizeof *blocks);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (!share_is_free(suspects, share))
            continue;
        uint32_t started = block_started(&inquiry->code, share);
        // An instruction of several cycles explains its own samples.
        if (started != NO_INDEX && code_at(&inquiry->code, share->culprit)->cost != COST_MULTIPLY)
            count_add(&blocks[started].start, share->count);
        blocks[started == NO_INDEX ? listing->block_of[share->culprit] : started].all +=
            share->count.weight;
    }
    return blocks;
}

// A block's instructions run equally often, so a start that outweighs the rest was waited for.
static bool start_stands_out(const struct block *block, struct idle_weight weight)
{
    return ratio(weight.start.weight, weight.all) >= MIN(0.75, 2.5 / block->count);
}

static struct candidate weigh_ways(const struct code *code, const struct block *block,
                                   const struct idle_weight *weights)
{
    struct candidate candidate = {.branch = block_last(block)};
    uint64_t heaviest = 0, standing_out = 0, only_from_here = 0;
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const struct block *way = &code->listing->blocks[block->successors[i]];
        struct idle_weight weight = weights[block->successors[i]];
        count_add(&candidate.count, weight.start);
        heaviest = MAX(heaviest, weight.start.weight);
        if (start_stands_out(way, weight)) {
            standing_out += weight.start.weight;
            only_from_here += way->predecessor_count == 1 ? weight.start.weight : 0;
        }
    }
    struct extent around = code_surroundings(code, candidate.branch);
    double share = ratio(candidate.count.weight, around.weight);
    candidate.one_sided = ratio(heaviest, candidate.count.weight) > 0.88;
    bool marked = share * around.instructions >= 1.5 * block->successor_count || share >= 0.4 ||
                  ratio(standing_out, around.weight) >= 0.2;
    if (candidate.one_sided)
        marked = ratio(only_from_here, around.weight) >= 0.1;
    if (!marked || share < 0.04)
        candidate.count = (struct count){0};
    return candidate;
}

// Where an indirect call lands is in another function. Here it shows only by the wait for its
// target, which an empty pipeline no longer hides.
static struct candidate weigh_call(const struct inquiry *inquiry, const struct suspects *suspects,
                                   uint32_t call)
{
    struct candidate candidate = {.branch = call, .one_sided = true};
    struct slice target = slice_behind(&inquiry->code, call);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (share_is_free(suspects, share) && slice_holds(&target, share->culprit))
            count_add(&candidate.count, share->count);
    }
    if (ratio(candidate.count.weight, code_surroundings(&inquiry->code, call).weight) < 0.4)
        candidate.count = (struct count){0};
    return candidate;
}

static struct candidate heaviest_candidate(struct inquiry *inquiry, const struct suspects *suspects,
                                           const struct map *tried)
{
    const struct code *code = &inquiry->code;
    struct idle_weight *weights = weigh_blocks(inquiry, suspects);
    struct candidate best = {.branch = NO_INDEX};
    double best_score = 0;
    for (size_t i = 0; i < code->listing->block_count; i++) {
        const struct block *block = &code->listing->blocks[i];
        bool hot = ratio(weights[i].all, inquiry->total.weight) >= 0.1;
        for (uint32_t j = hot ? block->first : block_last(block); j <= block_last(block); j++) {
            struct candidate candidate = {0};
            if (is_choice(code_at(code, j)))
                candidate = weigh_ways(code, block, weights);
            else if (hot && code_at(code, j)->flow == FLOW_INDIRECT_CALL)
                candidate = weigh_call(inquiry, suspects, j);
            // Of jumps that share their targets, the one that is sampled most is the likeliest.
            double score = (double)candidate.count.weight * (candidate.one_sided ? 0.5 : 1) *
                           (1 + ratio(code->block_samples[i], inquiry->total.samples));
            if (candidate.count.samples >= LEAST_SAMPLES && score > best_score &&
                !map_find(tried, j)) {
                best = candidate;
                best_score = score;
            }
        }
    }
    free(weights);
    return best;
}

static bool follows(const struct code *code, uint32_t branch, const struct share *share)
{
    const struct block *block = code_block(code, branch);
    uint32_t started = is_choice(code_at(code, branch)) ? block_started(code, share) : NO_INDEX;
    for (uint32_t i = 0; i < block->successor_count && started != NO_INDEX; i++) {
        if (block->successors[i] == started)
            return true;
    }
    return false;
}

// Until its condition is ready, a misprediction is not even found, so the work on the condition
// is part of the price.
static bool pays_for(const struct code *code, const struct slice *condition,
                     const struct share *share)
{
    return follows(code, condition->items[0], share) || slice_holds(condition, share->culprit);
}

static void study_turns(struct inquiry *inquiry, struct suspect *suspect,
                        const struct slice *condition)
{
    struct share heaviest = {0};
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share share = inquiry->shares.items[i];
        if (pays_for(&inquiry->code, condition, &share) &&
            share.count.weight > heaviest.count.weight)
            heaviest = share;
    }
    if (!heaviest.count.weight)
        return;
    suspect->cycle = study_cycle(inquiry, suspect->leader, &heaviest);
    suspect->pace = measure_pace(inquiry, &suspect->cycle, (struct limits){.unsteadiness = 0.005});
}

// The branch; or where that has no source line, as clang leaves a switch, what decides it.
static uint32_t shown_at(const struct inquiry *inquiry, const struct slice *condition)
{
    const struct block *block = code_block(&inquiry->code, condition->items[0]);
    for (size_t i = 0; i < condition->count; i++) {
        uint32_t index = condition->items[i];
        if (inquiry_row(inquiry, index) && block->loop == code_block(&inquiry->code, index)->loop)
            return index;
    }
    return condition->items[0];
}

static void claim(struct inquiry *inquiry, const struct suspects *suspects, uint32_t branch)
{
    struct slice condition = slice_behind(&inquiry->code, branch);
    uint32_t culprit = shown_at(inquiry, &condition);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (share_is_free(suspects, share) && pays_for(&inquiry->code, &condition, share)) {
            share->culprit = culprit;
            share->suspect = (uint32_t)suspects->count - 1;
        }
    }
}

// A branch within a loop that tests only the loop's counter follows a pattern, which is learnt.
static bool tests_counter(const struct code *code, const struct slice *condition)
{
    const struct block *block = code_block(code, condition->items[0]);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        if (!listing_loop_holds(code->listing, block->loop, block->successors[i]))
            return false;
    }
    bool counts = false;
    for (size_t i = 1; i < condition->count; i++) {
        const struct instruction *instruction = code_at(code, condition->items[i]);
        enum operation operation = instruction->operation;
        bool steps = operation == OPERATION_ADD || operation == OPERATION_SUBTRACT;
        bool masks = operation == OPERATION_AND || operation == OPERATION_TEST ||
                     operation == OPERATION_COMPARE;
        if (accesses_memory(instruction) ||
            (operation != OPERATION_MOVE &&
             (!(steps || masks) || instruction->right.kind != OPERAND_IMMEDIATE)))
            return false;
        counts |= steps && instruction->reads & instruction->writes;
    }
    // What a call returns is in no slice, and may be anything.
    for (uint32_t i = block->first; i <= block_last(block); i++)
        counts &= !instruction_is_call(code_at(code, i));
    return counts;
}

static void try_candidate(struct inquiry *inquiry, struct suspects *suspects,
                          struct candidate candidate)
{
    const struct code *code = &inquiry->code;
    struct slice condition = slice_behind(code, candidate.branch);
    if (tests_counter(code, &condition))
        return;
    double rarer_ways = share_of_rarer_ways(inquiry, candidate.branch, &condition);
    if (rarer_ways < LEAST_RARER_WAYS && (rarer_ways >= 0 || candidate.one_sided))
        return;
    struct suspect suspect = {
        .verdict = VERDICT_BRANCH,
        .leader = candidate.branch,
        .rarer_ways = MAX(rarer_ways, 0),
        .loop_share =
            ratio(candidate.count.weight, code_surroundings(code, candidate.branch).weight),
    };
    study_turns(inquiry, &suspect, &condition);
    bool is_call = instruction_is_call(code_at(code, candidate.branch));
    double price =
        is_call ? suspect.pace.nanoseconds
                : suspect.pace.in_loop * suspect.loop_share * (double)suspect.cycle.copy_count;
    if (price > 0 && price < (is_call ? LEAST_CALL_NANOSECONDS : LEAST_NANOSECONDS))
        return;
    bool strong = price > 0 || (!candidate.one_sided && suspect.loop_share >= 0.25);
    suspect.confidence = MIN(confidence_of_samples(candidate.count.samples),
                             strong ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW);
    VECTOR_PUSH(suspects, suspect);
    claim(inquiry, suspects, candidate.branch);
    for (size_t i = 1; i < suspect.cycle.copy_count; i++)
        claim(inquiry, suspects, suspect.cycle.copies[i]);
}

void examine_branches(struct inquiry *inquiry, struct suspects *suspects)
{
    struct map tried = {0};
    while (tried.count < MAX_TRIED) {
        struct candidate candidate = heaviest_candidate(inquiry, suspects, &tried);
        if (candidate.branch == NO_INDEX)
            break;
        map_insert(&tried, candidate.branch, NULL);
        try_candidate(inquiry, suspects, candidate);
    }
    map_deinit(&tried);
}

void count_branches(struct inquiry *inquiry, struct suspects *suspects)
{
    struct map numbers = {0};
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (code_at(&inquiry->code, share->culprit)->flow == FLOW_NEXT ||
            ratio(share->count.weight, inquiry->total.weight) < 0.005)
            continue;
        bool added = false;
        union map_value *number = map_insert(&numbers, share->culprit, &added);
        if (added) {
            number->number = suspects->count;
            VECTOR_PUSH(suspects, (struct suspect){.verdict = VERDICT_BRANCH,
                                                   .leader = share->culprit,
                                                   .exact = share->exact});
        }
        share->suspect = (uint32_t)number->number;
        struct suspect *suspect = &suspects->items[share->suspect];
        enum confidence most = share->exact ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
        suspect->confidence =
            MAX(suspect->confidence, MIN(confidence_of_samples(share->count.samples), most));
    }
    map_deinit(&numbers);
}
