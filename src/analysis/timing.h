// The time per execution, from a loop counter's progress between neighbouring samples.
#pragma once

#include "cycle.h"

// Both are 0 unless the loop is shown to outlast the sampling period.
struct pace {
    double nanoseconds; // From one execution to the next
    double in_loop;     // The part of that which is not spent in calls
};

// In nanoseconds, at 6 GHz.
#define FASTEST_CYCLE (1.0 / 6)

// What no processor does better than, for the operation in question.
struct limits {
    double nanoseconds;  // For one execution
    double unsteadiness; // The interquartile range of its speed over a period, as a share
};

struct pace measure_pace(struct inquiry *inquiry, const struct cycle *cycle, struct limits limits);
