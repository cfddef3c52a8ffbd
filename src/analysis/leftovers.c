#include "leftovers.h"

#include "access.h"

static bool is_unexplained(const struct suspects *suspects, const struct share *share)
{
    return share->suspect == NO_INDEX || suspects->items[share->suspect].dismissed;
}

// Sorts shares into groups; 0 is none.
typedef uint64_t group_of(const struct inquiry *inquiry, const struct share *share);

static uint64_t one_group(const struct inquiry *inquiry, const struct share *share)
{
    (void)inquiry, (void)share;
    return 1;
}

static uint64_t at_entry(const struct inquiry *inquiry, const struct share *share)
{
    enum { TINY_FUNCTION = 4 }; // Instructions; so few have nowhere else to be sampled
    const struct listing *listing = inquiry->input->listing;
    if (share->culprit != listing->entry)
        return 0;
    return share->via == NO_INDEX || (listing->count > TINY_FUNCTION &&
                                      listing->instructions[listing->entry].cost != COST_MULTIPLY &&
                                      code_block(&inquiry->code, listing->entry)->loop == NO_INDEX);
}

static uint64_t by_line(const struct inquiry *inquiry, const struct share *share)
{
    const struct line_row *row = inquiry_row(inquiry, share->culprit);
    return row ? (uint64_t)row->file << 32 | row->line : 0;
}

static uint64_t by_loop(const struct inquiry *inquiry, const struct share *share)
{
    uint32_t loop = code_block(&inquiry->code, share->culprit)->loop;
    return loop == NO_INDEX ? 0 : loop + 1;
}

// Each group with at least this share of the function's weight becomes a copy of `suspect`.
static void claim_groups(struct inquiry *inquiry, struct suspects *suspects, struct suspect suspect,
                         group_of *group, double least)
{
    struct map weights = {0}, numbers = {0};
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (is_unexplained(suspects, share))
            map_insert(&weights, group(inquiry, share), NULL)->number += share->count.weight;
    }
    suspect.leader = NO_INDEX;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        struct share *share = &inquiry->shares.items[i];
        uint64_t key = is_unexplained(suspects, share) ? group(inquiry, share) : 0;
        if (!key || ratio(map_find(&weights, key)->number, inquiry->total.weight) < least)
            continue;
        bool added = false;
        union map_value *number = map_insert(&numbers, key, &added);
        if (added) {
            number->number = suspects->count;
            VECTOR_PUSH(suspects, suspect);
        }
        share->suspect = (uint32_t)number->number;
    }
    map_deinit(&weights);
    map_deinit(&numbers);
}

void claim_rest(struct inquiry *inquiry, struct suspects *suspects, struct suspect suspect)
{
    claim_groups(inquiry, suspects, suspect, one_group, 0);
}

void examine_leftovers(struct inquiry *inquiry, struct suspects *suspects)
{
    uint64_t explained = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        if (!is_unexplained(suspects, &inquiry->shares.items[i]))
            explained += inquiry->shares.items[i].count.weight;
    }
    struct suspect compute = {
        .verdict = VERDICT_COMPUTE,
        .confidence = MIN(confidence_of_samples(inquiry->total.samples), CONFIDENCE_MEDIUM),
    };
    // What is slow just before a function starts is the call, or the fetching of its code.
    claim_groups(inquiry, suspects, (struct suspect){.remark = REMARK_ENTRY}, at_entry, 0.5);
    // A stall is one operation. The work around it should not outrank it by being lumped together.
    if (ratio(explained, inquiry->total.weight) >= 0.25)
        claim_groups(inquiry, suspects, compute, by_line, 0.1);
    claim_groups(inquiry, suspects, compute, by_loop, 0.25);
    claim_rest(inquiry, suspects, compute);
}
