// What happens between one execution of an instruction and its next: how the address moves, which
// other instructions are copies of it, and which registers count the turns.
#pragma once

#include "inquiry.h"

enum { MAX_COPIES = 32 };

struct cycle {
    const uint8_t *distances;
    uint32_t landing;
    uint32_t loop;   // The smallest that holds the usual turn, or NO_INDEX
    uint32_t length; // Of that turn, in instructions
    enum pattern pattern;
    int64_t stride;              // From one copy to the next
    uint32_t copies[MAX_COPIES]; // Those that run in one turn, the instruction itself first
    size_t copy_count;
    size_t twin_count; // Others on the turn that would be copies but for their source line
    bool line_is_warm; // An earlier load has just brought in the same cache line
    // What each register gains in a turn, where the sample lands; 0 unless that is steady.
    int64_t steps[REGISTER_SLOTS];
    double turns_per_step[REGISTER_SLOTS]; // Above 1 where some turns skip the step
};

// `share` has the samples to go by.
struct cycle study_cycle(struct inquiry *inquiry, uint32_t index, const struct share *share);
bool cycle_has_copy(const struct cycle *cycle, uint32_t index);
// The change between two readings of a counter, which may be 32 bits wide.
int64_t counter_change(uint64_t from, uint64_t to);
