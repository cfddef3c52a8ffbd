// Why an x86-64 instruction can be slow.
#include "x86.h"

#include <string.h>

static enum cost cost_of_category(const ZydisDecodedInstruction *info)
{
    const ZydisInstructionAttributes repeated =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return COST_NOP;
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
        return COST_PREFETCH;
    case ZYDIS_CATEGORY_SYSCALL:
        return COST_SYSTEM;
    case ZYDIS_CATEGORY_STRINGOP:
        return info->attributes & repeated ? COST_STRING : COST_CHEAP;
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_PKU:
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
    case ZYDIS_CATEGORY_SERIALIZE:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_VTX:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
        return COST_LONG;
    case ZYDIS_CATEGORY_AES:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_FMA4:
    case ZYDIS_CATEGORY_SHA:
    case ZYDIS_CATEGORY_STTNI:
    case ZYDIS_CATEGORY_VAES:
    case ZYDIS_CATEGORY_VFMA:
    case ZYDIS_CATEGORY_X87_ALU:
        // The sign extensions of %rax count as conversions too.
        return info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
                       info->meta.category == ZYDIS_CATEGORY_CONVERT
                   ? COST_CHEAP
                   : COST_MULTIPLY;
    default:
        return COST_CHEAP;
    }
}

// The hundreds of variants of one operation share a stem.
static enum cost cost_of_name(const char *name)
{
    static const struct {
        const char *stem;
        enum cost cost;
    } stems[] = {
        {"div", COST_LONG},       {"rsqrt", COST_MULTIPLY}, {"sqrt", COST_LONG},
        {"fprem", COST_LONG},     {"fsin", COST_LONG},      {"fcos", COST_LONG},
        {"fptan", COST_LONG},     {"fpatan", COST_LONG},    {"fyl2x", COST_LONG},
        {"f2xm1", COST_LONG},     {"fscale", COST_LONG},    {"cpuid", COST_LONG},
        {"pause", COST_LONG},     {"clflush", COST_LONG},   {"fxsave", COST_LONG},
        {"fxrstor", COST_LONG},   {"mwait", COST_LONG},     {"fence", COST_ATOMIC},
        {"endbr", COST_NOP},      {"mul", COST_MULTIPLY},   {"madd", COST_MULTIPLY},
        {"addp", COST_MULTIPLY},  {"addss", COST_MULTIPLY}, {"addsd", COST_MULTIPLY},
        {"subp", COST_MULTIPLY},  {"subss", COST_MULTIPLY}, {"subsd", COST_MULTIPLY},
        {"round", COST_MULTIPLY}, {"rcp", COST_MULTIPLY},   {"dpp", COST_MULTIPLY},
        {"crc32", COST_MULTIPLY}, {"pdep", COST_MULTIPLY},  {"pext", COST_MULTIPLY},
    };
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (strstr(name, stems[i].stem))
            return stems[i].cost;
    }
    return COST_CHEAP;
}

// Searching the stems would take longer than decoding, so each mnemonic does it once.
static enum cost cost_of_mnemonic(ZydisMnemonic mnemonic)
{
    static _Thread_local uint8_t cost_plus_one[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!cost_plus_one[mnemonic])
        cost_plus_one[mnemonic] = (uint8_t)(cost_of_name(ZydisMnemonicGetString(mnemonic)) + 1);
    return (enum cost)(cost_plus_one[mnemonic] - 1);
}

enum cost x86_cost(const struct x86_decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    // An exchange with memory is locked without saying so.
    if ((info->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
        (info->mnemonic == ZYDIS_MNEMONIC_XCHG &&
         decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY))
        return COST_ATOMIC;
    if (info->mnemonic == ZYDIS_MNEMONIC_INT)
        return COST_SYSTEM;
    enum cost cost = cost_of_mnemonic(info->mnemonic);
    return cost == COST_CHEAP ? cost_of_category(info) : cost;
}
