#include "step.h"

#define BIT(number) (UINT64_C(1) << (number))

static bool evaluate(const struct formula *formula, const struct registers *registers,
                     const struct stack_copy *copy, const uint64_t *cfa, uint64_t *result)
{
    if (formula->operations)
        return evaluate_operations(formula, registers, copy, cfa, result);
    uint64_t base = 0;
    if (formula->base == BASE_IS_CFA && cfa)
        base = *cfa;
    else if (!register_value(registers, formula->base, &base))
        return false;
    *result = base + (uint64_t)(int64_t)formula->offset;
    return true;
}

static bool step_by_frame_pointer(struct frame_registers names, const struct stack_copy *copy,
                                  struct registers *registers)
{
    uint64_t record, next_record, return_address, stack_pointer;
    if (!register_value(registers, names.frame_pointer, &record) || record % 8 ||
        (register_value(registers, names.stack_pointer, &stack_pointer) &&
         record < stack_pointer) ||
        !stack_copy_read(copy, record, &next_record) || next_record == record ||
        !stack_copy_read(copy, record + 8, &return_address))
        return false;
    registers->values[names.frame_pointer] = next_record;
    registers->values[names.program_counter] = return_address;
    registers->values[names.stack_pointer] = record + 16;
    registers->known = BIT(names.frame_pointer) | BIT(names.program_counter);
    // With a link register, the record may lie anywhere in its frame.
    if (names.return_address == names.program_counter)
        registers->known |= BIT(names.stack_pointer);
    return true;
}

static bool find_cfa(const struct rule *rule, struct frame_registers names,
                     const struct stack_copy *copy, const struct registers *registers,
                     uint64_t *cfa)
{
    uint64_t stack_pointer;
    if (register_value(registers, names.stack_pointer, &stack_pointer))
        return evaluate(&rule->cfa, registers, copy, NULL, cfa) && *cfa >= stack_pointer;
    const struct formula from_record = {.base = names.frame_pointer};
    if (!rule->has_frame_record || !evaluate(&from_record, registers, copy, NULL, cfa))
        return false;
    *cfa -= (uint64_t)(int64_t)rule->record_offset;
    return true;
}

bool frame_pointer_is_set(const struct rule *rule, struct frame_registers names,
                          const struct registers *registers)
{
    uint64_t cfa, record;
    if (!rule->has_frame_record)
        return rule->kind == RULE_NONE;
    return rule->cfa.operations || !evaluate(&rule->cfa, registers, NULL, NULL, &cfa) ||
           !register_value(registers, names.frame_pointer, &record) ||
           record == cfa + (uint64_t)(int64_t)rule->record_offset;
}

// Compilers do not tell when an epilogue has given a register its value back. Its slot is then
// below the stack pointer or, if the register itself led to the slot, in the caller's frame.
static bool was_popped(const struct rule *rule, const struct saved_register *saved, uint64_t slot,
                       const struct stack_copy *copy, uint64_t cfa)
{
    return !saved->is_value && (slot < copy->address || (rule->kind == RULE_CALL &&
                                                         saved->place.operations && slot >= cfa));
}

bool step_to_caller(const struct rule *rule, struct frame_registers names,
                    const struct stack_copy *copy, struct registers *registers)
{
    if (rule->kind == RULE_NONE)
        return step_by_frame_pointer(names, copy, registers);
    uint64_t cfa, values[REGISTER_SLOTS], found = 0, lost = 0;
    if (!find_cfa(rule, names, copy, registers, &cfa))
        return false;
    bool moves_on = false;
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        uint64_t *value = &values[saved->number];
        bool is_return = saved->number == rule->return_register;
        moves_on |= is_return;
        bool placed = evaluate(&saved->place, registers, copy, &cfa, value);
        if (placed && !is_return && was_popped(rule, saved, *value, copy, cfa))
            continue;
        if (placed && (saved->is_value || stack_copy_read(copy, *value, value)))
            found |= BIT(saved->number);
        else
            lost |= BIT(saved->number);
    }
    uint64_t known = ((registers->known & ~lost) | found) | BIT(names.stack_pointer);
    if (!(known & BIT(rule->return_register)) ||
        (!moves_on && rule->return_register == names.program_counter))
        return false;
    registers->values[names.stack_pointer] = cfa;
    for (; found; found &= found - 1) {
        int number = __builtin_ctzll(found);
        registers->values[number] = values[number];
    }
    registers->values[names.program_counter] = registers->values[rule->return_register];
    // The call overwrote the caller's link register.
    registers->known = (known & ~BIT(rule->return_register)) | BIT(names.program_counter);
    return true;
}
