#include "branches.h"

#include "access.h"
#include "links.h"
#include "timing.h"

enum { MAX_BRANCHES = 8, LEAST_SAMPLES = 12 };

// Ten cycles of the fastest clock, lost on one turn in five. A branch that costs less is predicted.
static const double LEAST_NANOSECONDS = 0.35;

struct sides {
    uint32_t branch;
    struct count all;
    uint64_t heaviest[2];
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
    if (code_block(code, index)->first == index)
        return code->listing->block_of[index];
    return NO_INDEX;
}

static struct count *weigh_starts(struct inquiry *inquiry, const struct suspects *suspects)
{
    struct count *starts = memory_allocate(inquiry->code.listing->block_count, sizeof *starts);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        uint32_t block = block_started(&inquiry->code, share);
        if (block != NO_INDEX && share_is_free(suspects, share))
            count_add(&starts[block], share->count);
    }
    return starts;
}

static struct sides weigh_sides(const struct block *block, const struct count *starts)
{
    struct sides sides = {.branch = block_last(block)};
    for (uint32_t i = 0; i < block->successor_count; i++) {
        struct count start = starts[block->successors[i]];
        count_add(&sides.all, start);
        sides.heaviest[1] = MAX(sides.heaviest[1], MIN(sides.heaviest[0], start.weight));
        sides.heaviest[0] = MAX(sides.heaviest[0], start.weight);
    }
    return sides;
}

static bool looks_mispredicted(const struct code *code, const struct sides *sides)
{
    struct extent around = code_surroundings(code, sides->branch);
    double share = ratio(sides->all.weight, around.weight);
    double ways = code_block(code, sides->branch)->successor_count;
    return sides->all.samples >= LEAST_SAMPLES && share >= 0.04 &&
           (share * around.instructions >= 1.5 * ways || share >= 0.4) &&
           ratio(sides->heaviest[0], sides->all.weight) <= 0.88;
}

static struct sides heaviest_branch(struct inquiry *inquiry, const struct suspects *suspects,
                                    const struct map *tried)
{
    const struct code *code = &inquiry->code;
    struct count *starts = weigh_starts(inquiry, suspects);
    struct sides best = {.branch = NO_INDEX};
    double best_score = 0;
    for (size_t i = 0; i < code->listing->block_count; i++) {
        const struct block *block = &code->listing->blocks[i];
        if (!is_choice(code_at(code, block_last(block))) || map_find(tried, block_last(block)))
            continue;
        struct sides sides = weigh_sides(block, starts);
        // Of jumps that share their targets, the one that is itself sampled most is the likeliest.
        double score = (double)(sides.all.weight - sides.heaviest[0]) *
                       (1 + ratio(code->block_samples[i], inquiry->total.samples));
        if (score > best_score && looks_mispredicted(code, &sides)) {
            best = sides;
            best_score = score;
        }
    }
    free(starts);
    return best;
}

static bool follows(const struct code *code, uint32_t branch, const struct share *share)
{
    const struct block *block = code_block(code, branch);
    uint32_t started = block_started(code, share);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        if (block->successors[i] == started)
            return true;
    }
    return false;
}

static double time_per_turn(struct inquiry *inquiry, struct suspect *suspect)
{
    const struct share *heaviest = NULL;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (follows(&inquiry->code, suspect->leader, share) &&
            (!heaviest || share->count.weight > heaviest->count.weight))
            heaviest = share;
    }
    if (!heaviest)
        return 0;
    suspect->cycle = study_cycle(inquiry, suspect->leader, heaviest);
    return time_per_execution(inquiry, &suspect->cycle);
}

// Until its condition is ready, a misprediction is not even found, so the work on the condition
// is part of the price.
static void claim(struct inquiry *inquiry, const struct suspects *suspects, uint32_t number)
{
    uint32_t branch = suspects->items[number].leader;
    struct slice condition = slice_behind(&inquiry->code, branch);
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        if (share_is_free(suspects, share) &&
            (follows(&inquiry->code, branch, share) || slice_holds(&condition, share->culprit))) {
            share->culprit = branch;
            share->suspect = number;
        }
    }
}

void examine_branches(struct inquiry *inquiry, struct suspects *suspects)
{
    struct map tried = {0};
    while (tried.count < MAX_BRANCHES) {
        struct sides sides = heaviest_branch(inquiry, suspects, &tried);
        if (sides.branch == NO_INDEX)
            break;
        map_insert(&tried, sides.branch, NULL);
        uint64_t around = code_surroundings(&inquiry->code, sides.branch).weight;
        struct suspect suspect = {
            .verdict = VERDICT_BRANCH,
            .leader = sides.branch,
            .loop_share = ratio(sides.all.weight, around),
            .side_shares = {ratio(sides.heaviest[0], around), ratio(sides.heaviest[1], around)},
        };
        suspect.ns_per_execution = time_per_turn(inquiry, &suspect);
        bool timed = suspect.ns_per_execution > 0;
        if (timed && suspect.ns_per_execution * suspect.loop_share < LEAST_NANOSECONDS)
            continue;
        enum confidence most = timed || suspect.loop_share >= 0.25 ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
        suspect.confidence = MIN(confidence_of_samples(sides.all.samples), most);
        VECTOR_PUSH(suspects, suspect);
        claim(inquiry, suspects, (uint32_t)suspects->count - 1);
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
