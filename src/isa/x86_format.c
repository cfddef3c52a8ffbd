// The text of an x86-64 instruction, as close to objdump's as the two libraries allow.
#include "x86.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct short_text x86_register_name(uint8_t number, enum syntax syntax)
{
    static const char *const general[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"};
    const char *sigil = syntax == SYNTAX_ATT ? "%" : "";
    struct short_text name = {"?"};
    if (number < X86_R8)
        snprintf(name.text, sizeof name.text, "%s%s", sigil, general[number]);
    else if (number <= X86_R15)
        snprintf(name.text, sizeof name.text, "%sr%d", sigil, number);
    else if (number == X86_RIP || number == REGISTER_FLOAT_STACK)
        snprintf(name.text, sizeof name.text, "%s%s", sigil, number == X86_RIP ? "rip" : "st");
    else if (number >= REGISTER_FIRST_VECTOR && number < REGISTER_FIRST_MASK)
        snprintf(name.text, sizeof name.text, "%sxmm%d", sigil, number - REGISTER_FIRST_VECTOR);
    else if (number >= REGISTER_FIRST_MASK && number < REGISTER_FLOAT_STACK)
        snprintf(name.text, sizeof name.text, "%sk%d", sigil, number - REGISTER_FIRST_MASK);
    return name;
}

static void zydis_format(const struct x86_decoded *decoded, uint64_t address, enum syntax syntax,
                         struct text *text)
{
    static const ZydisFormatterProperty turned_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,         ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING,
    };
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, syntax == SYNTAX_ATT ? ZYDIS_FORMATTER_STYLE_ATT
                                                        : ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(turned_off); i++)
        ZydisFormatterSetProperty(&formatter, turned_off[i], 0);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, syntax == SYNTAX_INTEL);
    char line[256];
    if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded->info, decoded->operands,
                                                      decoded->info.operand_count_visible, line,
                                                      sizeof line, address, NULL)))
        text_copy(line, sizeof line, ZydisMnemonicGetString(decoded->info.mnemonic));
    text_append(text, line);
}

// capstone 4 misreads some EVEX operands, and takes newer instructions for the older ones whose
// encodings they reuse.
static bool capstone_is_reliable(const ZydisDecodedInstruction *info)
{
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_RDPID:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_WAITPKG:
        return false;
    default:
        return info->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX;
    }
}

// AT&T syntax needs a size suffix only where no register gives the size.
static bool suffix_is_redundant(const struct x86_decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    bool in_memory = false, in_register = false;
    for (size_t i = 0; i < info->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        in_memory |= operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        in_register |=
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == info->operand_width;
    }
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
        return info->operand_width == 64;
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_X87_ALU:
        return false;
    case ZYDIS_CATEGORY_CONVERT:
        return info->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX && !in_memory;
    default:
        return in_register || !in_memory || info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    }
}

// Whether the `length` bytes at `word` are the instruction's name and a size suffix.
static bool has_suffix(const char *word, size_t length, const ZydisDecodedInstruction *info)
{
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    if (length < 2 || !strchr("bwlqxyz", word[length - 1]))
        return false;
    if (info->meta.category == ZYDIS_CATEGORY_CMOV)
        return true;
    if (text_starts_with(word, "movabs"))
        name = "movabs";
    return length == strlen(name) + 1 && text_starts_with(word, name);
}

// capstone leaves the 0x off an immediate or a displacement below ten.
static bool is_bare_digit(const char *at)
{
    return isdigit((unsigned char)at[0]) && !isalnum((unsigned char)at[1]) && at[1] != ')' &&
           strchr(" $-*:", at[-1]);
}

// Copies `line` without the blanks inside its operands, and without a needless suffix.
static void append_as_att(const struct x86_decoded *decoded, const char *line, struct text *text)
{
    while (isalpha((unsigned char)*line)) {
        size_t length = strcspn(line, " ");
        bool shorten = has_suffix(line, length, &decoded->info) && suffix_is_redundant(decoded);
        text_append_bytes(text, line, length - shorten);
        line += length;
        if (*line)
            text_append_bytes(text, line++, 1);
    }
    for (; *line; line++) {
        if (is_bare_digit(line))
            text_append(text, "0x");
        if (*line != ' ')
            text_append_bytes(text, line, 1);
    }
}

void x86_format(const uint8_t *bytes, size_t size, uint64_t address, enum syntax syntax,
                struct text *text)
{
    struct x86_decoded decoded;
    if (!x86_decode_raw(bytes, size, &decoded)) {
        format_raw_bytes(bytes, x86_undecoded_size(bytes, size), text);
        return;
    }
    if (decoded.wait_size)
        text_append(text, "wait ");
    struct text line = {0};
    if (!capstone_is_reliable(&decoded.info) ||
        !capstone_format(ARCHITECTURE_X86_64, bytes + decoded.wait_size, decoded.info.length,
                         address, syntax, &line))
        zydis_format(&decoded, address, syntax, &line);
    if (syntax == SYNTAX_ATT)
        append_as_att(&decoded, text_string(&line), text);
    else
        text_append(text, text_string(&line));
    text_deinit(&line);
}
