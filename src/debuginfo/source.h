// Finds a function's source files, and keeps the lines that it needs of them.
#pragma once

#include "draft.h"
#include "source_text.h"

// What the functions of one module share. A zeroed one is ready to use.
struct source_finder {
    struct source_texts texts;
    struct map absent; // When each path was last sought with no file to be seen
};

void source_finder_deinit(struct source_finder *finder);
// Files may have arrived.
void source_finder_forget_absences(struct source_finder *finder);
// For a draft that has its scopes and rows.
void read_sources(struct source_finder *finder, struct draft *draft, struct module *module);
