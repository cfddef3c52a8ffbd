// An estimated event has no samples of its own. It is the part of the timer's samples that the
// diagnoses blame on loads of its kind, so it is nothing in a function that has no diagnosis.
#pragma once

#include "breakdown.h"

static inline bool is_estimated(const struct event *event)
{
    return event->source == EVENT_ESTIMATED;
}

static inline enum estimate estimate_of(const struct event *event)
{
    return event->kind == EVENT_LLC_MISS ? ESTIMATE_DRAM : ESTIMATE_BEYOND_L1;
}

// `annotations` are by function, and NULL where there is none.
const struct rollup *estimate_rollup(const struct breakdown *breakdown, enum estimate estimate,
                                     const struct annotation *const *annotations,
                                     struct arena *arena);
// The same rollup's `whole`, at less cost.
struct count estimate_whole(const struct breakdown *breakdown, enum estimate estimate,
                            const struct annotation *const *annotations);
// Turns the timer's counts and findings into estimates, in the columns of such events.
void estimate_annotation(struct annotation *annotation, struct annotated_instruction *instructions,
                         const struct breakdown *breakdown);
