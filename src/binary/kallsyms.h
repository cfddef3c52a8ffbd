// Reads the kernel's own list of its symbols.
#pragma once

#include "symbol_table.h"

struct kernel_symbols {
    struct symbol_table *table; // For the caller to release. NULL if addresses are hidden
    uint64_t anchor;            // The address of the symbol that was asked for, or 0
};

struct kernel_symbols kallsyms_read(const char *path, const char *anchor_name);
