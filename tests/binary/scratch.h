// A folder that a test fills with made-up files.
#pragma once

#include "whystall/arena.h"

struct scratch {
    char folder[64];
    struct arena arena;
};

void scratch_init(struct scratch *scratch);
// Removes the folder.
void scratch_deinit(struct scratch *scratch);
const char *scratch_path(struct scratch *scratch, const char *name);
// Creates the file or adds to it, and gives its path.
const char *scratch_append(struct scratch *scratch, const char *name, const void *bytes,
                           size_t size);
