#include "tables.h"

#include <dwarf.h>

enum { MAX_OPERATIONS = 64 };

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number == (int32_t)number;
}

static struct formula formula_of(const Dwarf_Op *operations, size_t count, struct arena *arena)
{
    const Dwarf_Op *first = &operations[0];
    if (count == 1 && first->atom == DW_OP_call_frame_cfa)
        return (struct formula){.base = BASE_IS_CFA};
    if (count == 1 && (first->atom == DW_OP_bregx || first->atom == DW_OP_regx) &&
        first->number < REGISTER_SLOTS && fits_offset(first->number2))
        return (struct formula){
            .base = (uint8_t)first->number,
            .offset = first->atom == DW_OP_bregx ? (int32_t)first->number2 : 0,
        };
    if (count == 2 && first->atom == DW_OP_call_frame_cfa &&
        operations[1].atom == DW_OP_plus_uconst && fits_offset(operations[1].number))
        return (struct formula){.base = BASE_IS_CFA, .offset = (int32_t)operations[1].number};
    count = count > MAX_OPERATIONS ? 0 : count;
    return (struct formula){
        .operations = arena_copy(arena, operations, count, sizeof *operations),
        .operation_count = (uint32_t)count,
    };
}

static const struct saved_register *find_saved(const struct rule *rule, uint8_t number)
{
    for (size_t i = 0; i < rule->saved_count; i++) {
        if (rule->saved[i].number == number && !rule->saved[i].is_value)
            return &rule->saved[i];
    }
    return NULL;
}

static void find_frame_record(struct rule *rule, enum architecture architecture)
{
    uint8_t frame_pointer = frame_registers_of(architecture).frame_pointer;
    const struct saved_register *link = find_saved(rule, frame_pointer);
    const struct saved_register *return_address = find_saved(rule, rule->return_register);
    if (!link || !return_address || rule->kind != RULE_CALL)
        return;
    rule->record_offset = link->place.offset;
    // A function that realigns its stack gives the place of its record by an expression.
    if (link->place.operations)
        rule->has_frame_record = rule->cfa.operations;
    else if ((int64_t)link->place.offset + 8 == return_address->place.offset)
        rule->has_frame_record =
            architecture == ARCHITECTURE_AARCH64 || rule->cfa.base == frame_pointer;
}

struct rule rule_from_frame(Dwarf_Frame *frame, enum architecture architecture, struct arena *arena)
{
    struct frame_registers names = frame_registers_of(architecture);
    bool is_signal = false;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op *operations, storage[3];
    size_t count;
    if (return_register < 0 || return_register >= names.count ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
        return (struct rule){0};
    struct rule rule = {
        .kind = is_signal ? RULE_SIGNAL : RULE_CALL,
        .cfa = formula_of(operations, count, arena),
        .return_register = (uint8_t)return_register,
    };
    struct saved_register saved[REGISTER_SLOTS];
    for (uint8_t number = 0; number < names.count; number++) {
        if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
            return (struct rule){0};
        // libdw calls even some callee-saved registers undefined when a table is silent on them,
        // so only the return address is believed to be.
        if (!count && operations && number == return_register)
            return (struct rule){.kind = RULE_OUTERMOST};
        if (!count)
            continue;
        bool computed = count > 1 && operations[count - 1].atom == DW_OP_stack_value;
        saved[rule.saved_count++] = (struct saved_register){
            .place = formula_of(operations, count - computed, arena),
            .number = number,
            .is_value = computed || operations[0].atom == DW_OP_regx,
        };
    }
    rule.saved = arena_copy(arena, saved, rule.saved_count, sizeof *saved);
    find_frame_record(&rule, architecture);
    return rule;
}

struct rule rule_for_empty_frame(enum architecture architecture)
{
    static const struct saved_register pushed = {
        .place = {.base = BASE_IS_CFA, .offset = -8},
        .number = X86_RIP,
    };
    struct frame_registers names = frame_registers_of(architecture);
    bool on_stack = architecture != ARCHITECTURE_AARCH64;
    return (struct rule){
        .kind = RULE_CALL,
        .cfa = {.base = names.stack_pointer, .offset = on_stack ? 8 : 0},
        .saved = &pushed,
        .saved_count = on_stack,
        .return_register = names.return_address,
    };
}

bool rule_has_empty_frame(const struct rule *rule, enum architecture architecture)
{
    struct formula empty = rule_for_empty_frame(architecture).cfa;
    return !rule->cfa.operations && rule->cfa.base == empty.base &&
           rule->cfa.offset == empty.offset;
}

struct rule rule_for_aarch64_signal(struct arena *arena)
{
    // In the kernel's rt_sigframe, x0 to x30, sp and pc follow a siginfo, the head of a ucontext
    // and the fault address.
    enum { FIRST_REGISTER = 128 + 176 + 8 };
    struct saved_register *saved = ARENA_NEW(arena, struct saved_register, AARCH64_PC + 1);
    for (int number = 0; number <= AARCH64_PC; number++)
        saved[number] = (struct saved_register){
            .place = {.base = BASE_IS_CFA, .offset = FIRST_REGISTER + 8 * number},
            .number = (uint8_t)number,
        };
    return (struct rule){
        .kind = RULE_SIGNAL,
        .cfa = {.base = AARCH64_SP},
        .saved = saved,
        .saved_count = AARCH64_PC + 1,
        .return_register = AARCH64_PC,
    };
}
