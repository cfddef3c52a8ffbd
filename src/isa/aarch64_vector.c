// AArch64 floating point and Advanced SIMD. Within a class of encodings the registers lie alike,
// and instructions differ only in their cost and in whether they read their destination.
#include "aarch64.h"

// A set of opcodes is a mask with bit n for opcode n.
#define OPCODE(number) (UINT32_C(1) << (number))
#define OPCODES(first, last) ((OPCODE(last) - OPCODE(first)) | OPCODE(last))

static struct operand vector_at(uint32_t word, unsigned low)
{
    return vector_register(field(word, low, 5), 16);
}

static void read_vector(uint32_t word, unsigned low, struct instruction *instruction)
{
    instruction->reads |= operand_bit(vector_at(word, low));
}

// Writes Rd from the first `source_count` of Rn, Rm and Ra.
static void compute(uint32_t word, size_t source_count, bool keeps, bool is_slow,
                    struct instruction *instruction)
{
    static const uint8_t sources[] = {RN, RM, RA};
    aarch64_set_destination(instruction, vector_at(word, RD));
    for (size_t i = 0; i < source_count; i++)
        read_vector(word, sources[i], instruction);
    if (keeps)
        read_vector(word, RD, instruction);
    instruction->cost = is_slow ? COST_MULTIPLY : COST_CHEAP;
}

static void copy(struct operand destination, struct operand source, struct instruction *instruction)
{
    aarch64_set_destination(instruction, destination);
    aarch64_set_sources(instruction, OPERATION_MOVE, (struct operand){0}, source);
}

static uint8_t float_size(uint32_t word)
{
    static const uint8_t sizes[] = {4, 8, 16, 2};
    return sizes[field(word, 22, 2)];
}

// Between general and vector registers.
static void decode_conversion(uint32_t word, struct instruction *instruction)
{
    enum { SCVTF = 2, UCVTF, FMOV_TO_GENERAL = 6, FMOV_TO_VECTOR };
    uint32_t code = field(word, 16, 3);
    bool to_vector = code == SCVTF || code == UCVTF || code == FMOV_TO_VECTOR;
    struct operand integer = general_or_zero(word, to_vector ? RN : RD, flag(word, 31) ? 8 : 4);
    struct operand vector = vector_register(field(word, to_vector ? RD : RN, 5), float_size(word));
    bool is_copy = code >= FMOV_TO_GENERAL && !field(word, 19, 2) && vector.size >= 4;
    aarch64_set_destination(instruction, to_vector ? vector : integer);
    aarch64_set_sources(instruction, is_copy ? OPERATION_MOVE : OPERATION_OTHER,
                        (struct operand){0}, to_vector ? integer : vector);
    if (code == FMOV_TO_VECTOR && flag(word, 19))
        read_vector(word, RD, instruction);
    instruction->cost = code < FMOV_TO_GENERAL ? COST_MULTIPLY : COST_CHEAP;
}

static void decode_float_compare(uint32_t word, struct instruction *instruction)
{
    bool conditional = flag(word, 10);
    read_vector(word, RN, instruction);
    if (conditional || !flag(word, 3))
        read_vector(word, RM, instruction);
    instruction->reads |= conditional ? FLAGS_BIT : 0;
    instruction->writes = FLAGS_BIT;
}

static bool decode_float(uint32_t word, struct instruction *instruction)
{
    enum { FMOV = 0, FDIV = 1, FSQRT = 3 };
    if (flag(word, 24)) {
        compute(word, 3, false, true, instruction);
    } else if (!flag(word, 21) || !field(word, 10, 6)) {
        decode_conversion(word, instruction);
        return !flag(word, 29);
    } else if (field(word, 10, 2) == 1 || field(word, 10, 4) == 8) {
        decode_float_compare(word, instruction);
    } else if (field(word, 10, 2) == 2) {
        compute(word, 2, false, true, instruction);
        instruction->cost = field(word, 12, 4) == FDIV ? COST_LONG : COST_MULTIPLY;
    } else if (field(word, 10, 2) == 3) {
        compute(word, 2, false, false, instruction);
        instruction->reads |= FLAGS_BIT;
        instruction->condition = (uint8_t)aarch64_condition(field(word, 12, 4));
    } else if (flag(word, 12)) {
        compute(word, 0, false, false, instruction);
    } else if (field(word, 15, 6) == FMOV) {
        copy(vector_register(field(word, RD, 5), float_size(word)),
             vector_register(field(word, RN, 5), float_size(word)), instruction);
    } else {
        compute(word, 1, false, field(word, 15, 6) > FSQRT, instruction);
        instruction->cost = field(word, 15, 6) == FSQRT ? COST_LONG : instruction->cost;
    }
    return !flag(word, 29) && !flag(word, 31);
}

// The second half of a narrowing pair, such as xtn2, keeps what the first one wrote.
static uint32_t if_upper_half(uint32_t word, uint32_t opcodes)
{
    return flag(word, 30) && !flag(word, 28) ? opcodes : 0;
}

static uint32_t by_sign(uint32_t word, uint32_t if_signed, uint32_t if_unsigned)
{
    return flag(word, 29) ? if_unsigned : if_signed;
}

static void decode_three_same(uint32_t word, uint32_t code, struct instruction *instruction)
{
    enum { LOGICAL = 3, SABA = 15, MLA = 18, MUL, SQDMULH = 22, FMLA = 25, FMLAL = 29, FDIV = 31 };
    uint32_t keeping = OPCODE(SABA) | OPCODE(MLA) | OPCODE(FMLA) |
                       by_sign(word, OPCODE(FMLAL), field(word, 22, 2) ? OPCODE(LOGICAL) : 0);
    uint32_t slow = OPCODES(MLA, MUL) | OPCODE(SQDMULH) | OPCODES(24, 31);
    compute(word, 2, keeping & OPCODE(code), slow & OPCODE(code), instruction);
    if (code == FDIV && flag(word, 29) && !flag(word, 23))
        instruction->cost = COST_LONG;
    if ((word & 0xffe0fc00) == 0x4ea01c00 && field(word, RN, 5) == field(word, RM, 5))
        copy(vector_at(word, RD), vector_at(word, RN), instruction);
}

static void decode_three_different(uint32_t word, struct instruction *instruction)
{
    enum { ADDHN = 4, SABAL, SUBHN, SMLAL = 8, SQDMLSL = 11 };
    uint32_t code = field(word, 12, 4);
    uint32_t keeping = OPCODE(SABAL) | OPCODES(SMLAL, SQDMLSL) |
                       if_upper_half(word, OPCODE(ADDHN) | OPCODE(SUBHN));
    compute(word, 2, keeping & OPCODE(code), code >= SMLAL, instruction);
}

static bool decode_two_registers(uint32_t word, struct instruction *instruction)
{
    enum { ORDINARY, CRYPTO = 4, ACROSS_LANES = 8, HALF_PRECISION = 12 };
    enum { SUQADD = 3, SADALP = 6, XTN = 18, SQXTN = 20, FCVTN = 22, FSQRT = 31 };
    uint32_t kind = field(word, 17, 4), code = field(word, 12, 5);
    uint32_t keeping = OPCODE(SUQADD) | OPCODE(SADALP) |
                       if_upper_half(word, OPCODE(XTN) | OPCODE(SQXTN) | OPCODE(FCVTN));
    if (kind == CRYPTO || kind == ACROSS_LANES) {
        compute(word, 1, kind == CRYPTO && (OPCODES(1, 5) & OPCODE(code)), true, instruction);
        return true;
    }
    compute(word, 1, keeping & OPCODE(code), code >= FCVTN, instruction);
    if (code == FSQRT && flag(word, 29) && flag(word, 23))
        instruction->cost = COST_LONG;
    return kind == ORDINARY || kind == HALF_PRECISION;
}

static void decode_lane_copy(uint32_t word, struct instruction *instruction)
{
    enum { DUP_GENERAL = 1, INS_GENERAL = 3, SMOV = 5, UMOV = 7 };
    uint32_t code = field(word, 11, 4);
    if (flag(word, 29) || !(code & 1)) {
        compute(word, 1, flag(word, 29), false, instruction);
    } else if (code == SMOV || code == UMOV) {
        aarch64_set_destination(instruction, general_or_zero(word, RD, flag(word, 30) ? 8 : 4));
        read_vector(word, RN, instruction);
    } else {
        compute(word, 0, code == INS_GENERAL, false, instruction);
        instruction->reads |= operand_bit(general_or_zero(word, RN, 8));
    }
}

// Table look-ups, permutations, and the scalar encodings that SHA took.
static void decode_rearrangement(uint32_t word, struct instruction *instruction)
{
    bool hashes = flag(word, 28), looks_up = !hashes && !flag(word, 29) && !flag(word, 11);
    compute(word, 2, hashes || (looks_up && flag(word, 12)), hashes, instruction);
    for (uint32_t i = 1; looks_up && i <= field(word, 13, 2); i++)
        instruction->reads |= operand_bit(vector_register(field(word, RN, 5) + i, 16));
}

static void decode_by_element(uint32_t word, struct instruction *instruction)
{
    enum { MIXED_DOT = 15 };
    uint32_t code = field(word, 12, 4), size = field(word, 22, 2);
    bool keeps = !(by_sign(word, OPCODES(8, 13), OPCODES(9, 10)) & OPCODE(code));
    // With 16-bit elements, the index takes the top bit of Rm.
    uint32_t widening = by_sign(word, OPCODE(0) | OPCODE(4), OPCODE(8) | OPCODE(12));
    bool is_complex = flag(word, 29) && code < 8 && code % 2;
    bool short_number = (size < 2 && !is_complex) || (widening & OPCODE(code));
    if (code == MIXED_DOT && !flag(word, 29))
        short_number = size == 3;
    compute(word, 1, keeps, true, instruction);
    instruction->reads |= operand_bit(vector_register(field(word, RM, short_number ? 4 : 5), 16));
}

static void decode_with_immediate(uint32_t word, struct instruction *instruction)
{
    enum { SSRA = 2, SRSRA = 6, SRI = 8, SLI = 10, SHRN = 16, SQRSHRN = 19, SCVTF = 28 };
    if (!field(word, 19, 4)) { // movi and mvni, or orr and bic
        compute(word, 0, flag(word, 12) && field(word, 12, 4) < 12, false, instruction);
        return;
    }
    uint32_t code = field(word, 11, 5);
    uint32_t keeping = OPCODE(SSRA) | OPCODE(SRSRA) | by_sign(word, 0, OPCODE(SRI) | OPCODE(SLI)) |
                       if_upper_half(word, OPCODES(SHRN, SQRSHRN));
    compute(word, 1, keeping & OPCODE(code), code >= SCVTF, instruction);
}

// SHA-512, SHA-3, SM3 and SM4
static void decode_hash(uint32_t word, struct instruction *instruction)
{
    enum { THREE_REGISTERS = 3, XAR, TWO_REGISTERS = 6, RAX1 = 0x23, SM4EKEY = 0x32 };
    uint32_t kind = field(word, 21, 3), code = field(word, 10, 6);
    if (!flag(word, 15) && kind < THREE_REGISTERS)
        compute(word, 3, false, false, instruction);
    else if (kind == XAR || (kind == THREE_REGISTERS && (code == RAX1 || code == SM4EKEY)))
        compute(word, 2, false, false, instruction);
    else
        compute(word, kind == TWO_REGISTERS ? 1 : 2, true, true, instruction);
}

bool aarch64_decode_vector(uint32_t word, struct instruction *instruction)
{
    if (flag(word, 28) && !flag(word, 30))
        return decode_float(word, instruction);
    if (flag(word, 31)) {
        decode_hash(word, instruction);
        return word >> 24 == 0xce;
    }
    if (flag(word, 24))
        (flag(word, 10) ? decode_with_immediate : decode_by_element)(word, instruction);
    else if (flag(word, 21) && flag(word, 10))
        decode_three_same(word, field(word, 11, 5), instruction);
    else if (flag(word, 21) && flag(word, 11))
        return decode_two_registers(word, instruction);
    else if (flag(word, 21))
        decode_three_different(word, instruction);
    else if (!flag(word, 10))
        decode_rearrangement(word, instruction);
    else if (flag(word, 15)) // Dot products and their kin, which all accumulate but for fcadd
        compute(word, 2, (word & 0x2000e800) != 0x2000e000, true, instruction);
    else if (flag(word, 22)) // Half precision has only the floating-point opcodes
        decode_three_same(word, field(word, 11, 3) + 24, instruction);
    else
        decode_lane_copy(word, instruction);
    return flag(word, 24) || flag(word, 21) || flag(word, 10) || !flag(word, 15);
}
