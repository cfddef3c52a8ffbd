// AArch64 branches, exceptions and system instructions.
#include "aarch64.h"

#define LINK_BIT REGISTER_BIT(AARCH64_LR)
#define STACK_BIT REGISTER_BIT(AARCH64_SP)

static void lead_to(struct instruction *instruction, enum flow flow, int64_t words)
{
    instruction->flow = (uint8_t)flow;
    instruction->target = instruction->address + (uint64_t)(words * 4);
}

// cbz, cbnz, tbz and tbnz
static void decode_testing_branch(uint32_t word, struct instruction *instruction)
{
    struct operand tested = general_or_zero(word, RD, flag(word, 31) ? 8 : 4);
    instruction->condition = flag(word, 24) ? CONDITION_NOT_EQUAL : CONDITION_EQUAL;
    lead_to(instruction, FLOW_BRANCH, signed_field(word, 5, flag(word, 25) ? 14 : 19));
    if (flag(word, 25))
        aarch64_set_immediate(instruction, OPERATION_TEST, tested,
                              (int64_t)(UINT64_C(1) << (flag(word, 31) * 32 + field(word, 19, 5))));
    else
        aarch64_set_immediate(instruction, OPERATION_COMPARE, tested, 0);
}

static bool decode_register_branch(uint32_t word, struct instruction *instruction)
{
    enum { JUMP, CALL, RETURN };
    uint32_t kind = field(word, 21, 3);
    bool has_modifier = flag(word, 24), authenticates = flag(word, 11);
    if (field(word, 12, 9) != 0x1f0 || kind > 5 || kind == 3)
        return false;
    instruction->flow = kind == JUMP   ? FLOW_INDIRECT_JUMP
                        : kind == CALL ? FLOW_INDIRECT_CALL
                                       : FLOW_RETURN;
    if (kind == RETURN && authenticates)
        instruction->reads = LINK_BIT | STACK_BIT;
    else
        instruction->reads = operand_bit(general_or_zero(word, RN, 8));
    if (kind < RETURN)
        instruction->right = general_or_zero(word, RN, 8);
    if (has_modifier)
        instruction->reads |= operand_bit(general_or_stack(word, RD, 8));
    if (kind == CALL)
        instruction->writes = LINK_BIT;
    return true;
}

static bool decode_exception(uint32_t word, struct instruction *instruction)
{
    enum { SUPERVISOR_CALL = 1 };
    if (field(word, 21, 3)) {
        instruction->flow = FLOW_STOP;
        return field(word, 21, 3) <= 2 && !field(word, 0, 5);
    }
    instruction->cost = field(word, 0, 2) == SUPERVISOR_CALL ? COST_SYSTEM : COST_LONG;
    instruction->reads = REGISTER_RANGE(0, 6) | REGISTER_BIT(8);
    instruction->writes = REGISTER_BIT(0);
    return field(word, 0, 2) && !field(word, 2, 3);
}

// Pointer authentication lives among the hints, so that older processors pass over it.
static void decode_hint(uint32_t number, struct instruction *instruction)
{
    enum { WFE = 2, WFI, XPACLRI = 7, PACIA1716, AUTIB1716 = 14, PACIAZ = 24, AUTIBSP = 31 };
    if (number == WFE || number == WFI) {
        instruction->cost = COST_LONG;
    } else if (number >= PACIA1716 && number <= AUTIB1716) {
        instruction->reads = REGISTER_RANGE(16, 2);
        instruction->writes = REGISTER_BIT(17);
    } else if (number == XPACLRI || (number >= PACIAZ && number <= AUTIBSP)) {
        instruction->reads = LINK_BIT | (number != XPACLRI && number % 2 ? STACK_BIT : 0);
        instruction->writes = LINK_BIT;
    } else {
        instruction->cost = COST_NOP;
    }
}

static void decode_system(uint32_t word, struct instruction *instruction)
{
    enum {
        HINTS = 0x32,
        BARRIERS = 0x33,
        ISB = 6,
        DC_ZVA = 0x5ba1,
        NZCV = 0xda10,
        TPIDR_EL0 = 0xde82,
        TPIDR_EL1 = 0xc684,
        SP_EL0 = 0xc208,
    };
    struct operand operand = general_or_zero(word, RD, 8);
    uint32_t name = field(word, 5, 16);
    bool to_register = flag(word, 21);
    if (field(word, 12, 10) == HINTS) {
        decode_hint(field(word, 5, 7), instruction);
    } else if (field(word, 12, 10) == BARRIERS) {
        instruction->cost = field(word, 5, 3) == ISB ? COST_LONG : COST_ATOMIC;
    } else if (name == DC_ZVA && !to_register && operand.kind == OPERAND_REGISTER) {
        instruction->reads = operand_bit(operand);
        instruction->memory.base = operand.number;
        instruction->memory.size = 64;
        instruction->memory.stores = true;
    } else {
        register_set flags = name == NZCV ? FLAGS_BIT : 0;
        if (to_register)
            aarch64_set_destination(instruction, operand);
        instruction->reads |= to_register ? flags : operand_bit(operand);
        instruction->writes |= to_register ? 0 : flags;
        if (!flags && name != TPIDR_EL0 && name != TPIDR_EL1 && name != SP_EL0)
            instruction->cost = COST_LONG;
    }
}

bool aarch64_decode_control(uint32_t word, struct instruction *instruction)
{
    enum { ALWAYS = 14 };
    if (field(word, 29, 2) == 0) {
        lead_to(instruction, flag(word, 31) ? FLOW_CALL : FLOW_JUMP, signed_field(word, 0, 26));
        instruction->writes = flag(word, 31) ? LINK_BIT : 0;
    } else if (field(word, 29, 2) == 1) {
        decode_testing_branch(word, instruction);
    } else if (word >> 24 == 0x54) {
        bool always = field(word, 0, 4) >= ALWAYS;
        lead_to(instruction, always ? FLOW_JUMP : FLOW_BRANCH, signed_field(word, 5, 19));
        instruction->condition = (uint8_t)aarch64_condition(field(word, 0, 4));
        instruction->reads = always ? 0 : FLAGS_BIT;
    } else if (word >> 24 == 0xd4) {
        return decode_exception(word, instruction);
    } else if (word >> 22 == 0x354) {
        decode_system(word, instruction);
    } else {
        return word >> 25 == 0x6b && decode_register_branch(word, instruction);
    }
    return true;
}
