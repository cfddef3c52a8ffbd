// AArch64 arithmetic on general registers.
#include "aarch64.h"

static const struct operand no_operand;

static uint8_t width_of(uint32_t word)
{
    return flag(word, 31) ? 8 : 4;
}

static struct operand general(uint32_t word, unsigned low)
{
    return general_or_zero(word, low, width_of(word));
}

// An instruction that sets the flags cannot write the stack pointer. Gives true if it writes
// nothing else, as cmp and tst do.
static bool set_result(uint32_t word, bool sets_flags, bool may_be_stack,
                       struct instruction *instruction)
{
    aarch64_set_destination(instruction, may_be_stack && !sets_flags
                                             ? general_or_stack(word, RD, width_of(word))
                                             : general(word, RD));
    if (sets_flags)
        instruction->writes |= FLAGS_BIT;
    instruction->fuses_with_branch = sets_flags;
    return sets_flags && !instruction->destination.kind;
}

uint64_t aarch64_bit_mask(uint32_t encoded)
{
    uint32_t sizes = flag(encoded, 12) * 64U | (~encoded & 63);
    if (sizes < 2)
        return 0;
    unsigned size = 1U << (31 - __builtin_clz(sizes));
    unsigned ones = (encoded & (size - 1)) + 1, rotation = field(encoded, 6, 6) & (size - 1);
    if (ones == size)
        return 0;
    uint64_t mask = (UINT64_C(1) << ones) - 1;
    for (; size < 64; size *= 2)
        mask |= mask << size;
    return rotation ? mask >> rotation | mask << (64 - rotation) : mask;
}

// adr and adrp
static void decode_address(uint32_t word, struct instruction *instruction)
{
    struct memory_operand *memory = &instruction->memory;
    uint64_t offset = (uint64_t)(signed_field(word, 5, 19) * 4 + field(word, 29, 2));
    memory->relative = true;
    memory->page = flag(word, 31);
    memory->displacement = (int64_t)(memory->page ? ((instruction->address >> 12) + offset) << 12
                                                  : instruction->address + offset);
    aarch64_set_destination(instruction, general_or_zero(word, RD, 8));
    aarch64_set_sources(instruction, OPERATION_ADDRESS, no_operand, no_operand);
}

static void decode_add_immediate(uint32_t word, struct instruction *instruction)
{
    struct operand source = general_or_stack(word, RN, width_of(word));
    int64_t value = (int64_t)field(word, 10, 12) << (flag(word, 22) ? 12 : 0);
    bool subtracts = flag(word, 30);
    if (set_result(word, flag(word, 29), true, instruction))
        aarch64_set_immediate(instruction, OPERATION_COMPARE, source, subtracts ? value : -value);
    else if (!value && !flag(word, 29))
        aarch64_set_sources(instruction, OPERATION_MOVE, no_operand, source);
    else
        aarch64_set_immediate(instruction, subtracts ? OPERATION_SUBTRACT : OPERATION_ADD, source,
                              value);
}

static enum operation start_logical(uint32_t word, bool may_be_stack,
                                    struct instruction *instruction)
{
    static const uint8_t operations[] = {OPERATION_AND, OPERATION_OR, OPERATION_XOR, OPERATION_AND};
    uint32_t code = field(word, 29, 2);
    return set_result(word, code == 3, may_be_stack, instruction) ? OPERATION_TEST
                                                                  : operations[code];
}

static bool decode_logical_immediate(uint32_t word, struct instruction *instruction)
{
    enum operation operation = start_logical(word, true, instruction);
    uint64_t mask = aarch64_bit_mask(field(word, 10, 13));
    int64_t value = flag(word, 31) ? (int64_t)mask : (uint32_t)mask;
    if (operation == OPERATION_OR && general(word, RN).kind == OPERAND_IMMEDIATE)
        aarch64_set_immediate(instruction, OPERATION_MOVE, no_operand, value);
    else
        aarch64_set_immediate(instruction, operation, general(word, RN), value);
    return mask && (flag(word, 31) || !flag(word, 22));
}

static bool decode_wide_move(uint32_t word, struct instruction *instruction)
{
    enum { INVERTED, UNALLOCATED, ZEROED, KEPT };
    uint32_t kind = field(word, 29, 2);
    uint64_t value = (uint64_t)field(word, 5, 16) << 16 * field(word, 21, 2);
    value = kind == INVERTED ? ~value : value;
    aarch64_set_destination(instruction, general(word, RD));
    if (kind == KEPT)
        instruction->reads = instruction->writes;
    else
        aarch64_set_immediate(instruction, OPERATION_MOVE, no_operand,
                              flag(word, 31) ? (int64_t)value : (uint32_t)value);
    return kind != UNALLOCATED && (flag(word, 31) || !flag(word, 22));
}

// Shifts and extensions are all written as moves of a bit field.
static bool decode_bit_field(uint32_t word, struct instruction *instruction)
{
    enum { SIGNED, INSERTED, UNSIGNED };
    uint32_t kind = field(word, 29, 2), bits = width_of(word) * 8U;
    uint32_t rotation = field(word, 16, 6), length = field(word, 10, 6) + 1;
    struct operand source = general(word, RN);
    aarch64_set_destination(instruction, general(word, RD));
    instruction->reads = operand_bit(source);
    if (kind > UNSIGNED || flag(word, 22) != flag(word, 31) || rotation >= bits || length > bits)
        return false;
    if (kind == INSERTED) {
        instruction->reads |= instruction->writes;
    } else if (length == bits) {
        aarch64_set_immediate(instruction,
                              kind == SIGNED ? OPERATION_SHIFT_RIGHT_SIGNED : OPERATION_SHIFT_RIGHT,
                              source, rotation);
    } else if (length == rotation) {
        aarch64_set_immediate(instruction, OPERATION_SHIFT_LEFT, source, bits - rotation);
    } else if ((!rotation || length < rotation) && (length == 8 || length == 16 || length == 32)) {
        source.size = (uint8_t)(length / 8);
        source.shift = (uint8_t)((bits - rotation) % bits);
        source.is_signed = kind == SIGNED;
        aarch64_set_sources(instruction, OPERATION_MOVE, no_operand, source);
    } else if (!rotation && kind == UNSIGNED) {
        aarch64_set_immediate(instruction, OPERATION_AND, source,
                              (int64_t)((UINT64_C(1) << length) - 1));
    }
    return true;
}

bool aarch64_decode_immediate(uint32_t word, struct instruction *instruction)
{
    switch (field(word, 23, 3)) {
    case 0:
    case 1:
        decode_address(word, instruction);
        return true;
    case 2:
        decode_add_immediate(word, instruction);
        return true;
    case 3: // addg and subg
        aarch64_set_destination(instruction, general_or_stack(word, RD, 8));
        instruction->reads = operand_bit(general_or_stack(word, RN, 8));
        return (word & 0xa040c000) == 0x80000000;
    case 4:
        return decode_logical_immediate(word, instruction);
    case 5:
        return decode_wide_move(word, instruction);
    case 6:
        return decode_bit_field(word, instruction);
    default: // extr
        aarch64_set_destination(instruction, general(word, RD));
        aarch64_set_sources(instruction, OPERATION_OTHER, general(word, RN), general(word, RM));
        return !(word & 0x60200000) && flag(word, 22) == flag(word, 31);
    }
}

static enum operation start_addition(uint32_t word, bool may_be_stack,
                                     struct instruction *instruction)
{
    if (set_result(word, flag(word, 29), may_be_stack, instruction))
        return flag(word, 30) ? OPERATION_COMPARE : OPERATION_OTHER;
    return flag(word, 30) ? OPERATION_SUBTRACT : OPERATION_ADD;
}

static bool decode_shifted(uint32_t word, struct instruction *instruction)
{
    enum { ROTATED = 3 };
    bool adds = flag(word, 24), inverts = flag(word, 21);
    enum operation operation =
        adds ? start_addition(word, false, instruction) : start_logical(word, false, instruction);
    struct operand left = general(word, RN), right = general(word, RM);
    right.shift = (uint8_t)field(word, 10, 6);
    if (inverts || (field(word, 22, 2) && right.shift))
        operation = OPERATION_OTHER;
    if (operation == OPERATION_OR && left.kind == OPERAND_IMMEDIATE)
        aarch64_set_sources(instruction, OPERATION_MOVE, no_operand, right);
    else
        aarch64_set_sources(instruction, operation, left, right);
    return right.shift < width_of(word) * 8 && !(adds && field(word, 22, 2) == ROTATED);
}

static bool decode_extended(uint32_t word, struct instruction *instruction)
{
    uint8_t size = (uint8_t)(1U << field(word, 13, 2));
    struct operand right = general_or_zero(word, RM, MIN(size, width_of(word)));
    right.is_signed = flag(word, 15);
    right.shift = (uint8_t)field(word, 10, 3);
    aarch64_set_sources(instruction, start_addition(word, true, instruction),
                        general_or_stack(word, RN, width_of(word)), right);
    return !field(word, 22, 2) && right.shift <= 4;
}

static bool decode_two_sources(uint32_t word, struct instruction *instruction)
{
    enum { SUBP, UDIV = 2, SDIV, IRG, GMI, LSLV = 8, LSRV, ASRV, RORV, PACGA, CRC = 16, END = 24 };
    static const uint8_t operations[END] = {
        [LSLV] = OPERATION_SHIFT_LEFT,
        [LSRV] = OPERATION_SHIFT_RIGHT,
        [ASRV] = OPERATION_SHIFT_RIGHT_SIGNED,
    };
    uint32_t code = field(word, 10, 6);
    if (code >= END || (flag(word, 29) && code != SUBP))
        return false;
    set_result(word, flag(word, 29), code == IRG, instruction);
    bool tags = code == SUBP || code == IRG || code == GMI;
    aarch64_set_sources(
        instruction, operations[code], tags ? general_or_stack(word, RN, 8) : general(word, RN),
        code == SUBP || code == PACGA ? general_or_stack(word, RM, 8) : general(word, RM));
    if (code == UDIV || code == SDIV)
        instruction->cost = COST_LONG;
    else if (code >= PACGA)
        instruction->cost = COST_MULTIPLY;
    return true;
}

static bool decode_one_source(uint32_t word, struct instruction *instruction)
{
    aarch64_set_destination(instruction, general(word, RD));
    if (field(word, 16, 5) != 1) {
        instruction->reads = operand_bit(general(word, RN));
        return !field(word, 14, 7) && !flag(word, 29);
    }
    // Pointer authentication changes its operand in place, by a modifier or by zero.
    instruction->reads = instruction->writes;
    if (field(word, 13, 3) == 0)
        instruction->reads |= operand_bit(general_or_stack(word, RN, 8));
    instruction->cost = COST_MULTIPLY;
    return field(word, 10, 6) <= 17 && flag(word, 31) && !flag(word, 29);
}

static bool decode_multiply(uint32_t word, struct instruction *instruction)
{
    enum { SAME_WIDTH, WIDENING, HIGH_HALF };
    uint32_t kind = field(word, 21, 2);
    struct operand left = general(word, RN), right = general(word, RM);
    register_set addend = kind == HIGH_HALF ? 0 : operand_bit(general(word, RA));
    if (kind == WIDENING) {
        left.size = right.size = 4;
        left.is_signed = right.is_signed = !flag(word, 23);
    }
    aarch64_set_destination(instruction, general(word, RD));
    enum operation operation = addend ? OPERATION_MULTIPLY_ADD : OPERATION_MULTIPLY;
    if (kind == HIGH_HALF || flag(word, 15))
        operation = OPERATION_OTHER;
    else if (addend)
        instruction->second = general(word, RA);
    aarch64_set_sources(instruction, operation, left, right);
    instruction->reads |= addend;
    instruction->cost = COST_MULTIPLY;
    return !field(word, 29, 2) && kind <= HIGH_HALF && (flag(word, 31) || !field(word, 21, 3));
}

// Those that read the flags: with carry, conditional compares and selects.
static bool decode_conditional(uint32_t word, struct instruction *instruction)
{
    enum { WITH_CARRY, COMPARE, SELECT };
    uint32_t kind = field(word, 22, 2);
    struct operand first = general(word, RN), second = general(word, RM);
    instruction->reads = FLAGS_BIT;
    if (kind == COMPARE) {
        instruction->writes = FLAGS_BIT;
        aarch64_set_sources(instruction, OPERATION_OTHER, first,
                            flag(word, 11) ? no_operand : second);
        return flag(word, 29) && !flag(word, 10) && !flag(word, 4);
    }
    set_result(word, flag(word, 29), false, instruction);
    bool plain = kind == SELECT && !flag(word, 30) && !flag(word, 10);
    aarch64_set_sources(instruction, plain ? OPERATION_SELECT : OPERATION_OTHER, second, first);
    if (kind == WITH_CARRY)
        return !field(word, 10, 6);
    instruction->condition = (uint8_t)aarch64_condition(field(word, 12, 4));
    return !flag(word, 29) && !flag(word, 11);
}

bool aarch64_decode_register(uint32_t word, struct instruction *instruction)
{
    if (!flag(word, 28))
        return flag(word, 24) && flag(word, 21) ? decode_extended(word, instruction)
                                                : decode_shifted(word, instruction);
    if (flag(word, 24))
        return decode_multiply(word, instruction);
    if (flag(word, 21))
        return false;
    if (field(word, 22, 2) != 3)
        return decode_conditional(word, instruction);
    return flag(word, 30) ? decode_one_source(word, instruction)
                          : decode_two_sources(word, instruction);
}
