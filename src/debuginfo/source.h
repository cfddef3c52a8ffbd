// Finds a function's source files, and keeps the lines that it needs of them.
#pragma once

#include "draft.h"

// For a draft that has its scopes and rows.
void read_sources(struct draft *draft, struct module *module);
