// A rule says how to get from the registers at one address to those of its caller.
#pragma once

#include "whystall/machine.h"

#include <elfutils/libdw.h>

// The canonical frame address (CFA) is the stack pointer before the call.
enum { BASE_IS_CFA = REGISTER_SLOTS };

// The register `base` plus `offset`, or else what the operations compute.
struct formula {
    const Dwarf_Op *operations;
    uint32_t operation_count;
    int32_t offset;
    uint8_t base;
};

struct saved_register {
    struct formula place;
    uint8_t number;
    bool is_value; // `place` is the value itself, not its address
};

enum rule_kind {
    RULE_NONE, // The frame pointer is the only hope
    RULE_CALL,
    RULE_SIGNAL, // Its caller was interrupted, and made no call
    RULE_OUTERMOST,
};

// What a function's name says about its place in a stack.
enum role { ROLE_NOT_ASKED, ROLE_ORDINARY, ROLE_MAIN, ROLE_STARTER, ROLE_FIRST };

struct rule {
    enum rule_kind kind;
    enum role role;
    uint64_t function; // Its key, once the role has been asked for
    uint64_t reach;    // It is known to hold for so many bytes past its address, too
    struct formula cfa;
    const struct saved_register *saved;
    uint8_t saved_count, return_register;
    // The frame pointer leads to the caller's frame pointer, with the return address behind it.
    bool has_frame_record;
    int32_t record_offset; // From the CFA
};

struct frame_registers {
    uint8_t stack_pointer, frame_pointer, program_counter, return_address;
    uint8_t count; // Of those that rules restore
};

static inline struct frame_registers frame_registers_of(enum architecture architecture)
{
    if (architecture == ARCHITECTURE_AARCH64)
        return (struct frame_registers){AARCH64_SP, AARCH64_FP, AARCH64_PC, AARCH64_LR, 32};
    return (struct frame_registers){X86_RSP, X86_RBP, X86_RIP, X86_RIP, 17};
}
