// A unit's line table. libdw's own has no MD5 sums, mixes the rows of discarded code in with the
// rest, and decodes every row to give one file's name.
#pragma once

#include "dwarf_file.h"

enum { MD5_BYTES = 16 };

struct listed_file {
    const char *directory, *name; // The directory is absolute if the unit's is
    const uint8_t *md5;           // Or NULL
};

struct table_row {
    uint64_t address;
    uint32_t file, line;
};

// The last row only marks the end.
struct row_run {
    const struct table_row *rows;
    size_t count;
};

// Never NULL: a unit with no table has an empty one.
struct line_table *unit_lines(struct unit *unit);
void line_table_destroy(struct line_table *table);

// NULL if there is no such file.
const struct listed_file *line_table_file(const struct line_table *table, uint64_t number);
// The rows of contiguous code, from the one that holds `address` or else from the next there is.
struct row_run line_table_rows_from(struct line_table *table, uint64_t address);
