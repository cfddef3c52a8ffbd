// Reads a function's inlined calls and lines, in one walk of its entries.
#pragma once

#include "variables.h"

// Adds to a draft that has scope 0. `variables` is NULL unless they are wanted. Gives the name of
// a split DWARF file that was needed and not found, or NULL.
const char *read_scopes_and_lines(struct draft *draft, struct variable_reader *variables);
