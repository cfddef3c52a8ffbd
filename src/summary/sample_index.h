// Finds a function's kept samples, and the regions that their addresses lie in.
#pragma once

#include "breakdown.h"

#include "whystall/map.h"

struct placed_sample {
    const struct kept_sample *sample;
    uint32_t location;
};

// A shared value, which its breakdown owns.
struct sample_index {
    const struct snapshot *snapshot;
    struct map function_of_key;
    const struct placed_sample *samples; // Those that the filter takes, by function, then by time
    const uint32_t *function_start;      // Into `samples`, with one more for the end
    const uint64_t *stack_floors;        // By region: the lowest stack pointer seen in it, or 0
};

// For any thread.
const struct sample_index *breakdown_index(const struct breakdown *breakdown);
// Or NO_INDEX.
uint32_t index_find_function(const struct sample_index *index, uint64_t key);
