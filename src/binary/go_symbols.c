// Reads function names from `.gopclntab`, in the layout of Go 1.18 and later.
#include "elf_symbols.h"

#include "whystall/shared.h"

#define GO_1_18_MAGIC 0xfffffff0U
#define GO_1_20_MAGIC 0xfffffff1U

static struct cursor from_offset(struct cursor bytes, uint64_t offset)
{
    cursor_bytes(&bytes, offset);
    return bytes;
}

static void add_functions(struct symbol_table *table, struct cursor bytes, uint64_t text_section)
{
    struct cursor header = bytes;
    cursor_u32(&header); // Magic
    size_t word_size = cursor_u32(&header) >> 24;
    enum { COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, VALUES, FUNCTIONS, WORDS };
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = cursor_unsigned(&header, word_size);
    uint64_t text = words[TEXT] ? words[TEXT] : text_section;
    struct cursor names = from_offset(bytes, words[NAMES]);
    names = cursor_split(&names, words[UNITS] - words[NAMES]);
    // Pairs of a start and the offset of a record, and then the end of the last function.
    struct cursor functions = from_offset(bytes, words[FUNCTIONS]), index = functions;
    if (!names.left || !cursor_holds(&index, words[COUNT], 8))
        return;
    char *kept_names = arena_allocate(shared_arena(table), names.left + 1, 1);
    memcpy(kept_names, names.at, names.left);
    uint32_t start = cursor_u32(&index);
    for (uint64_t i = 0; i < words[COUNT]; i++) {
        struct cursor record = from_offset(functions, cursor_u32(&index));
        cursor_u32(&record);
        uint32_t name = cursor_u32(&record), end = cursor_u32(&index);
        if (!record.failed && name < names.left && end > start)
            VECTOR_PUSH(&table->functions, (struct symbol){.address = text + start,
                                                           .size = end - start,
                                                           .name = kept_names + name});
        start = end;
    }
}

// NULL also if it is of another layout.
static const Elf64_Shdr *find_table(const struct elf_file *file)
{
    const Elf64_Shdr *section = elf_file_section(file, ".gopclntab");
    if (!section)
        section = elf_file_section(file, ".data.rel.ro.gopclntab");
    if (!section)
        return NULL;
    struct arena scratch = {0};
    struct cursor start = elf_file_read_address(file, section->sh_addr, sizeof(uint32_t), &scratch);
    uint32_t magic = cursor_u32(&start);
    arena_deinit(&scratch);
    return magic == GO_1_18_MAGIC || magic == GO_1_20_MAGIC ? section : NULL;
}

bool go_symbols_present(const struct elf_file *file)
{
    return find_table(file) != NULL;
}

bool go_symbols_read(struct symbol_table *table, const struct elf_file *file)
{
    const Elf64_Shdr *text = elf_file_section(file, ".text"), *section = find_table(file);
    if (!section || !text)
        return false;
    struct arena scratch = {0};
    size_t before = table->functions.count;
    add_functions(table, elf_file_read_section(file, section, &scratch), text->sh_addr);
    arena_deinit(&scratch);
    return table->functions.count > before;
}
