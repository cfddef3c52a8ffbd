// The time per execution, from a loop counter's progress between neighbouring samples.
#pragma once

#include "cycle.h"

// In nanoseconds, or 0 unless the loop is shown to outlast the sampling period.
double time_per_execution(struct inquiry *inquiry, const struct cycle *cycle);
