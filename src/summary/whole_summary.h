// A summary with what trees and annotations need beyond its public part.
#pragma once

#include "breakdown.h"

struct whole_summary {
    struct summary summary;
    const struct breakdown *breakdown;
    const struct rollup *rollups[MAX_COLUMNS]; // Of the events as shown, so estimates are applied
};

static inline const struct whole_summary *whole_summary_of(const struct summary *summary)
{
    return (const struct whole_summary *)summary;
}

// Each fills in its part of the summary.
void list_threads(struct whole_summary *whole);
void list_types(struct summary *summary);
