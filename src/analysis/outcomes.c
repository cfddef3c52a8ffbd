#include "outcomes.h"

enum { POLLED_SAMPLES = 96, LEAST_ANSWERS = 12 };

static struct value way_ahead(struct replay *replay, uint32_t branch, const uint8_t *distances)
{
    int position = replay_seek_forward(replay, branch, distances);
    if (position == NO_POSITION)
        return (struct value){0};
    if (code_at(replay->code, branch)->flow != FLOW_BRANCH)
        return replay_target(replay, position);
    enum outcome outcome = replay_condition(replay, position);
    return (struct value){.bits = outcome, .known = outcome != OUTCOME_UNKNOWN};
}

double share_of_rarer_ways(struct inquiry *inquiry, uint32_t branch, const struct slice *condition)
{
    const uint8_t *distances = code_distances(&inquiry->code, branch, &inquiry->scratch);
    struct map ways = {0};
    uint64_t answers = 0, usual = 0;
    for (size_t i = 0; i < inquiry->shares.count; i++) {
        const struct share *share = &inquiry->shares.items[i];
        if (share->culprit == branch || !slice_holds(condition, share->culprit))
            continue;
        size_t count = inquiry_evidence_count(inquiry, share->landing);
        size_t polled = MIN(count, POLLED_SAMPLES);
        for (size_t j = 0; j < polled; j++) {
            if (!inquiry_replay(inquiry, share,
                                inquiry_evidence(inquiry, share->landing, j * count / polled)))
                continue;
            struct value way = way_ahead(inquiry->replay, branch, distances);
            if (!way.known)
                continue;
            uint64_t votes = ++map_insert(&ways, way.bits, NULL)->number;
            usual = MAX(usual, votes);
            answers++;
        }
    }
    map_deinit(&ways);
    return answers < LEAST_ANSWERS ? -1 : 1 - ratio(usual, answers);
}
