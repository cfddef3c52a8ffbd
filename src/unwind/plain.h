// Nearly every rule finds the CFA by a register and an offset, and a few saved registers just below
// it. Such a rule packs into a few bytes, and is quick to follow.
#pragma once

#include "step.h"

enum { MAX_PLAIN_SAVED = 7 };

struct plain_rule {
    int32_t cfa_offset;
    uint8_t kind, role; // Copies of any rule's, plain or not
    uint8_t reach;      // Not the rule's whole reach, but what its user has set
    uint8_t cfa_base;
    uint8_t saved_count; // 0 if the rule is not plain
    struct {
        uint8_t number, words_below_cfa;
    } saved[MAX_PLAIN_SAVED];
};

struct plain_rule plain_rule_of(const struct rule *rule, struct frame_registers names);
// Does as `step_to_caller` would, or else changes nothing and leaves the case to it.
bool step_plainly(const struct plain_rule *rule, struct frame_registers names,
                  const struct stack_copy *copy, struct registers *registers);
