// The names that libpfm4 knows for this CPU's events. It is set up on first use.
#pragma once

#include "pmu.h"

bool libpfm_encode(const char *name, struct encoding *encoding);
void libpfm_list(void (*visit)(void *context, const char *name, const char *description),
                 void *context);
