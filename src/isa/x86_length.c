// Where an x86-64 instruction ends, also for bytes that Zydis refuses.
#include "x86.h"

#include <string.h>

enum { OPCODE_WAIT = 0x9b, OPCODE_ESCAPE = 0x0f };

static bool is_rex(uint8_t byte)
{
    return (byte & 0xf0) == 0x40;
}

static bool is_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};
    return is_rex(byte) || memchr(legacy, byte, sizeof legacy);
}

static bool is_x87(uint8_t opcode)
{
    return (opcode & 0xf8) == 0xd8;
}

// A REX byte counts only right before the opcode. objdump ends an instruction at any other.
static size_t stray_prefix_size(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < MIN(size, ZYDIS_MAX_INSTRUCTION_LENGTH) && is_prefix(bytes[i]);
         i++) {
        if (is_rex(bytes[i]) && (is_prefix(bytes[i + 1]) || bytes[i + 1] == OPCODE_WAIT))
            return i + 1;
    }
    return 0;
}

bool x86_decode_raw(const uint8_t *bytes, size_t size, struct x86_decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decoded->wait_size = size > 2 && bytes[0] == OPCODE_WAIT && is_x87(bytes[1]);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes + decoded->wait_size,
                                                    size - decoded->wait_size, &decoded->info)))
        return false;
    if (decoded->info.raw.prefix_count > 1 && stray_prefix_size(bytes, size))
        return false;
    // Zydis also knows the Xeon Phi coprocessor, whose encodings mean other things by now.
    ZydisISAExt extension = decoded->info.meta.isa_ext;
    if (extension == ZYDIS_ISA_EXT_KNC || extension == ZYDIS_ISA_EXT_KNCE ||
        extension == ZYDIS_ISA_EXT_KNCV)
        return false;
    return !decoded->info.operand_count ||
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->info,
                                                   decoded->operands, decoded->info.operand_count));
}

// The ModRM byte and what it calls for.
static size_t operand_size(const uint8_t *bytes)
{
    unsigned mode = bytes[0] >> 6, base = bytes[0] & 7;
    if (mode == 3)
        return 1;
    size_t size = 1;
    if (base == 4)
        base = bytes[size++] & 7;
    if (mode == 1)
        return size + 1;
    return mode == 2 || base == 5 ? size + 4 : size;
}

// New extensions arrive in the VEX and EVEX maps, where the length follows from the map alone.
static size_t vector_size(const uint8_t *bytes, size_t prefix_size, unsigned map)
{
    if (map == 0 || map > 7)
        return 1;
    return prefix_size + 1 + operand_size(bytes + prefix_size + 1) + (map == 3);
}

static size_t unprefixed_size(const uint8_t *bytes)
{
    switch (bytes[0]) {
    case OPCODE_ESCAPE:
        return bytes[1] == 0x38 || bytes[1] == 0x3a ? 3 : 2;
    case 0xc4:
        return vector_size(bytes, 3, bytes[1] & 0x1f);
    case 0xc5:
        return vector_size(bytes, 2, 1);
    case 0x62:
        return vector_size(bytes, 4, bytes[1] & 7);
    default:
        return is_x87(bytes[0]) ? 1 + operand_size(bytes + 1) : 1;
    }
}

uint8_t x86_undecoded_size(const uint8_t *bytes, size_t size)
{
    size_t stray = stray_prefix_size(bytes, size);
    if (stray)
        return (uint8_t)stray;
    uint8_t padded[2 * ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    size = MIN(size, ZYDIS_MAX_INSTRUCTION_LENGTH);
    memcpy(padded, bytes, size);
    size_t prefixes = 0;
    while (is_prefix(padded[prefixes]))
        prefixes++;
    // An instruction that only its prefixes make illegal keeps its length.
    struct x86_decoded bare;
    size_t rest = x86_decode_raw(padded + prefixes, size - prefixes, &bare)
                      ? bare.info.length
                      : unprefixed_size(padded + prefixes);
    return (uint8_t)(prefixes + rest <= size ? prefixes + rest : 1);
}
