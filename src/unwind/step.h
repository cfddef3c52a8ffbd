// One step from a frame's registers to its caller's, through the copied stack.
#pragma once

#include "rule.h"

#include <string.h>

struct stack_copy {
    uint64_t address; // Of its first byte
    const uint8_t *bytes;
    size_t size;
};

static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - copy->address;
    if (copy->size < sizeof *word || offset > copy->size - sizeof *word)
        return false;
    memcpy(word, copy->bytes + offset, sizeof *word);
    return true;
}

static inline bool register_value(const struct registers *registers, uint64_t number,
                                  uint64_t *value)
{
    if (number >= REGISTER_SLOTS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

// Runs a formula's DWARF operations. `cfa` is NULL while that is what is being computed.
bool evaluate_operations(const struct formula *formula, const struct registers *registers,
                         const struct stack_copy *copy, const uint64_t *cfa, uint64_t *result);

// Whether the frame pointer leads to this frame's own record, as far as the registers tell. An
// AArch64 rule only says that the record is stored, which comes an instruction or more earlier.
bool frame_pointer_is_set(const struct rule *rule, struct frame_registers names,
                          const struct registers *registers);

// On failure the registers stay as they were.
bool step_to_caller(const struct rule *rule, struct frame_registers names,
                    const struct stack_copy *copy, struct registers *registers);
