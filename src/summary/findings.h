// What only the snapshot can add to a diagnosis: samples with no code, and who the callers were.
#pragma once

#include "visits.h"

void sort_findings(struct finding *findings, size_t count);
// Sets the annotation's findings from its diagnosis. `stray` samples are on no instruction.
void gather_findings(struct annotation *annotation, const struct visit_query *query,
                     const visit_list *visits, struct count stray);
