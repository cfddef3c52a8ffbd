// Reads the lines and inlined calls of a Go function that has no DWARF.
#pragma once

#include "draft.h"
#include "go_table.h"

// Adds to a draft that has scope 0 and no rows.
void read_go_lines(struct draft *draft, struct go_table *table);
