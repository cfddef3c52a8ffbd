// Seeded values with every field set. The same seed that fills a value also checks a copy of it,
// field by field, and knows nothing of how a recording stores them.
#pragma once

#include "whystall/arena.h"
#include "whystall/snapshot.h"

struct draw {
    uint64_t seed;
    struct arena *arena; // Where a value is built; NULL to check one
};

void draw_run(struct draw *draw, struct run *run);
void draw_segment(struct draw *draw, struct snapshot *segment);
void draw_code(struct draw *draw, struct function_code *code);
void draw_debug(struct draw *draw, struct function_debug *debug);
