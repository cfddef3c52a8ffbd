// What a reader must know to trust a report: what is estimated, lost, hidden or missing.
#pragma once

#include "whystall/report.h"
#include "whystall/vector.h"

struct notes {
    VECTOR(const char *) sentences;
    struct arena arena;
};

struct notes notes_collect(const struct summary *summary, const struct report_options *options);
void notes_deinit(struct notes *notes);
