// A large program has tens of thousands of globals, and a finding names a few. This picks those
// that an analysis could arrive at: the large ones, and any that a sample or the code points to.
#pragma once

#include "schema.h"

#include "whystall/map.h"

// A zeroed picker is ready to use.
struct global_picker {
    struct map images;
};

void global_picker_deinit(struct global_picker *picker);
void global_picker_see_segment(struct global_picker *picker, const struct snapshot *segment);
void global_picker_see_code(struct global_picker *picker, const struct function_code *code);
// Calls `write` for each image whose choice has changed since the last call.
void global_picker_drain(struct global_picker *picker,
                         void (*write)(void *context, const struct stored_globals *globals),
                         void *context);
