// One module's call-frame tables. They are read into memory, so no descriptor stays open and a
// file that shrinks later does no harm.
#pragma once

#include "rule.h"

#include "whystall/module.h"

struct frame_tables;
struct frame_tables *frame_tables_open(struct module *module, enum architecture architecture);
void frame_tables_close(struct frame_tables *tables);

// Takes an address as objdump shows it. What the rule points to lives in `arena`.
struct rule frame_tables_rule_at(struct frame_tables *tables, uint64_t address,
                                 struct arena *arena);

// Turns libdw's description into a rule. Gives RULE_NONE if it cannot be followed.
struct rule rule_from_frame(Dwarf_Frame *frame, enum architecture architecture,
                            struct arena *arena);
// For code that has put nothing on the stack.
struct rule rule_for_empty_frame(enum architecture architecture);
bool rule_has_empty_frame(const struct rule *rule, enum architecture architecture);
// AArch64's way back from a signal handler, which the kernel gives no table.
struct rule rule_for_aarch64_signal(struct arena *arena);
