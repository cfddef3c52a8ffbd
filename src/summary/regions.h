// Names the memory that an address lies in: heap, stack, a global or a mapped file.
#pragma once

#include "sample_index.h"

// The kernel marks only the main thread's stack. The others are found by their stack pointers.
const uint64_t *find_stack_floors(const struct snapshot *snapshot, enum architecture architecture,
                                  struct arena *arena);
struct region_finder region_finder_of(const struct sample_index *index);
