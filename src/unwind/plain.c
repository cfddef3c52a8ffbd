#include "plain.h"

struct plain_rule plain_rule_of(const struct rule *rule, struct frame_registers names)
{
    const struct plain_rule none = {.cfa_offset = rule->cfa.offset,
                                    .kind = (uint8_t)rule->kind,
                                    .role = (uint8_t)rule->role,
                                    .cfa_base = rule->cfa.base};
    struct plain_rule plain = none;
    if (rule->kind != RULE_CALL || rule->cfa.operations ||
        rule->return_register != names.return_address)
        return none;
    bool saves_return = false;
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        int32_t offset = saved->place.offset;
        if (saved->place.operations || saved->place.base != BASE_IS_CFA)
            return none;
        // That the caller's stack pointer is the CFA goes without saying.
        if (saved->number == names.stack_pointer && saved->is_value && !offset)
            continue;
        if (saved->is_value || offset >= 0 || offset < -8 * UINT8_MAX || offset % 8 ||
            plain.saved_count == MAX_PLAIN_SAVED)
            return none;
        saves_return |= saved->number == names.return_address;
        plain.saved[plain.saved_count].number = saved->number;
        plain.saved[plain.saved_count++].words_below_cfa = (uint8_t)(-offset / 8);
    }
    return saves_return ? plain : none;
}

bool step_plainly(const struct plain_rule *rule, struct frame_registers names,
                  const struct stack_copy *copy, struct registers *registers)
{
    uint64_t stack_pointer, cfa;
    if (!rule->saved_count || !register_value(registers, names.stack_pointer, &stack_pointer) ||
        !register_value(registers, rule->cfa_base, &cfa))
        return false;
    cfa += (uint64_t)(int64_t)rule->cfa_offset;
    uint64_t height = cfa - copy->address, known = registers->known;
    if (cfa < stack_pointer || height > copy->size)
        return false;
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].words_below_cfa > height / 8)
            return false;
    registers->values[names.stack_pointer] = cfa;
    for (size_t i = 0; i < rule->saved_count; i++) {
        memcpy(&registers->values[rule->saved[i].number],
               copy->bytes + height - sizeof cfa * rule->saved[i].words_below_cfa, sizeof cfa);
        known |= UINT64_C(1) << rule->saved[i].number;
    }
    registers->values[names.program_counter] = registers->values[names.return_address];
    registers->known =
        (known & ~(UINT64_C(1) << names.return_address)) | UINT64_C(1) << names.program_counter;
    return true;
}
