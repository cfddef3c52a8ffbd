// The events that a recording or perf.data file can be looked at by.
#pragma once

#include "whystall/error.h"
#include "whystall/summary.h"

// Adds the estimated events that the file's timer samples allow, and sets the filter to the events
// that were being sampled when it was written.
void file_events_prepare(struct run *run, const struct snapshot *snapshot, struct filter *filter);
bool file_events_find(const struct run *run, const char *name, size_t *index, struct error *error);
