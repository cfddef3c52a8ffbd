// Finds a unit's functions, globals and named structs. Each index is built when first asked.
#pragma once

#include "entry.h"

void unit_index_destroy(struct unit_index *index);

bool unit_function_at(struct unit *unit, uint64_t address, struct entry *function);
// The variable that starts at this address.
bool unit_global_at(struct unit *unit, uint64_t address, struct entry *variable);
// A declaration of a variable that another unit defines.
bool unit_global_named(struct unit *unit, const char *symbol, struct entry *variable);

// The defined structs of a whole file, by name. A zeroed one is ready to use.
struct definitions {
    struct map by_name;
    struct arena arena;
    bool built;
};

// False if there is none, if namesakes differ, or if the file is too large to search.
bool definitions_find(struct definitions *definitions, struct dwarf_file *file, const char *name,
                      struct entry *definition);
void definitions_deinit(struct definitions *definitions);
