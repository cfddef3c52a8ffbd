// The table that Go's runtime keeps for its tracebacks, in the layouts of Go 1.18 and later.
// It outlives stripping, and has lines and inlined calls but no types.
#pragma once

#include "whystall/cursor.h"
#include "whystall/module.h"

// Each of the three tables gives a value for every byte of the function.
enum go_values { GO_FILES, GO_LINES, GO_CALLS, GO_VALUE_KINDS };

struct go_function {
    uint32_t tables[GO_VALUE_KINDS]; // 0: none
    uint32_t first_file;
    uint64_t call_address; // Of its inlined calls, or 0
};

struct go_call {
    const char *name;
    uint32_t site; // The offset in the function of an instruction on the calling line
    uint32_t line; // Where the callee is declared, or 0
};

struct go_table;

// NULL if the module has none.
struct go_table *go_table_open(struct module *module);
void go_table_close(struct go_table *table);

bool go_table_function(struct go_table *table, uint64_t entry, struct go_function *function);
// Fills `values`, with -1 where the table says nothing.
void go_table_values(struct go_table *table, uint32_t offset, int32_t *values, size_t count);
// NULL if there is no such file.
const char *go_table_file(struct go_table *table, const struct go_function *function,
                          int32_t number);
bool go_table_call(struct go_table *table, const struct go_function *function, int32_t number,
                   struct go_call *call);
