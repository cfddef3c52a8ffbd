// disassemble x86-64|aarch64 FILE ADDRESS decodes a file of raw code. It prints a line for each
// instruction, with tabs between its address, cost, access, target, displacement, the step of its
// base, the registers that it reads and writes, and its text.
#include "whystall/isa.h"
#include "whystall/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_registers(enum architecture architecture, register_set registers)
{
    for (uint8_t number = 0; registers; number++, registers >>= 1) {
        if (registers & 1)
            printf("%s ", isa_register_name(architecture, number, SYNTAX_INTEL).text);
    }
    putchar('\t');
}

int main(int argc, char **argv)
{
    static const char *const costs[] = {"cheap",  "multiply", "long",     "atomic",   "system",
                                        "string", "nop",      "prefetch", "undecoded"};
    struct text code = {0}, line = {0};
    if (argc != 4 || !system_read_file(argv[2], SIZE_MAX / 2, &code))
        return 2;
    enum architecture architecture =
        strcmp(argv[1], "aarch64") == 0 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64;
    uint64_t start = strtoull(argv[3], NULL, 0);
    struct instruction instruction;
    for (size_t offset = 0; offset < code.length; offset += instruction.size) {
        const uint8_t *bytes = (const uint8_t *)code.bytes + offset;
        isa_decode(architecture, bytes, code.length - offset, start + offset, &instruction);
        text_clear(&line);
        isa_format(architecture, bytes, instruction.size, start + offset, SYNTAX_ATT, &line);
        const struct memory_operand *memory = &instruction.memory;
        printf("%" PRIx64 "\t%s\t%s%s\t%" PRIx64 "\t%" PRId64 "\t%d\t", instruction.address,
               costs[instruction.cost], memory->loads ? "load" : "", memory->stores ? "store" : "",
               instruction.target, memory->displacement, memory->base_step);
        print_registers(architecture, instruction.reads);
        print_registers(architecture, instruction.writes);
        puts(text_string(&line));
    }
    text_deinit(&code);
    text_deinit(&line);
    return 0;
}
