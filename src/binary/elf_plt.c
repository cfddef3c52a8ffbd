// Names PLT stubs. Each linker lays them out in its own way, so a stub is recognised by what it
// does: it jumps through a slot, and the slot's relocation has the name.
#include "elf_symbols.h"

#include "whystall/text.h"

enum { X86_STUB_BYTES = 16, AARCH64_STUB_BYTES = 24 };

static bool is_in(const Elf64_Shdr *section, uint64_t address)
{
    return section && address - section->sh_addr < section->sh_size;
}

// The two architectures' relocation numbers do not overlap.
static void add_slots(struct symbol_table *table, struct cursor relocations,
                      const struct raw_symbols *symbols, const Elf64_Shdr *got)
{
    while (relocations.left >= sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        memcpy(&entry, cursor_bytes(&relocations, sizeof entry), sizeof entry);
        struct got_slot slot = {.address = entry.r_offset};
        uint64_t type = ELF64_R_TYPE(entry.r_info);
        bool relative = type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE;
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
            type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT)
            raw_symbols_get(symbols, ELF64_R_SYM(entry.r_info), &slot.name);
        else if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE ||
                 (relative && is_in(got, slot.address)))
            slot.target = (uint64_t)entry.r_addend;
        if (slot.target || (slot.name && slot.name[0]))
            VECTOR_PUSH(&table->slots, slot);
    }
}

static bool skip_prefix(struct cursor *code, const char *bytes, size_t size)
{
    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_bytes(code, size);
}

// [endbr64] [mov $index,%r11d] [bnd] jmp *slot(%rip)
static uint64_t x86_stub_slot(struct cursor code, uint64_t address)
{
    size_t size = code.left;
    skip_prefix(&code, "\xf3\x0f\x1e\xfa", 4);
    if (skip_prefix(&code, "\x41\xbb", 2))
        cursor_u32(&code);
    skip_prefix(&code, "\xf2", 1);
    if (!skip_prefix(&code, "\xff\x25", 2))
        return 0;
    int64_t distance = (int32_t)cursor_u32(&code);
    return code.failed ? 0 : address + (size - code.left) + (uint64_t)distance;
}

// [bti c] adrp x16, page; ldr x17, [x16, #offset]
static uint64_t aarch64_stub_slot(struct cursor code, uint64_t address)
{
    if (skip_prefix(&code, "\x5f\x24\x03\xd5", 4))
        address += 4;
    uint32_t adrp = cursor_u32(&code), load = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = ((adrp >> 5) & 0x7ffff) << 2 | ((adrp >> 29) & 3), sign = 1 << 20;
    pages = (pages ^ sign) - sign;
    return ((address >> 12) + pages) * 4096 + ((load >> 10) & 0xfff) * UINT64_C(8);
}

static void add_stubs(struct symbol_table *table, const struct elf_file *file,
                      struct address_range range)
{
    struct arena scratch = {0};
    struct cursor code = elf_file_read_address(file, range.address, range.size, &scratch);
    bool is_x86 = file->architecture == ARCHITECTURE_X86_64;
    for (uint64_t address = range.address; code.left;) {
        uint64_t jump = is_x86 ? x86_stub_slot(code, address) : aarch64_stub_slot(code, address);
        const struct got_slot *slot = jump ? symbol_table_slot_at(table, jump) : NULL;
        if (slot) {
            struct plt_stub *last =
                table->stubs.count ? &table->stubs.items[table->stubs.count - 1] : NULL;
            if (last)
                last->size = MIN(last->size, address - last->address);
            uint64_t size = MIN(code.left, is_x86 ? X86_STUB_BYTES : AARCH64_STUB_BYTES);
            VECTOR_PUSH(&table->stubs, (struct plt_stub){address, size, *slot});
        }
        uint64_t step = is_x86 || slot ? 8 : 4;
        cursor_bytes(&code, step);
        address += step;
    }
    arena_deinit(&scratch);
}

void elf_plt_read(struct symbol_table *table, const struct elf_file *file,
                  const struct dynamic_tables *dynamic)
{
    if (!file->is_64_bit || file->architecture == ARCHITECTURE_UNKNOWN)
        return;
    add_slots(table, dynamic->plt_relocations, &dynamic->symbols, NULL);
    const Elf64_Shdr *got = elf_file_section(file, ".got");
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i].header;
        if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
            continue;
        struct arena scratch = {0};
        add_slots(table, elf_file_read_section(file, section, &scratch), &dynamic->symbols, got);
        arena_deinit(&scratch);
    }
    VECTOR_SORT(&table->slots, compare_addresses);
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0)
            add_stubs(table, file,
                      (struct address_range){section->header.sh_addr, section->header.sh_size});
    }
    // Without sections the stubs may be anywhere, but only they use the slots that are known then.
    for (size_t i = 0; !file->section_count && table->slots.count && i < table->code.count; i++)
        add_stubs(table, file, table->code.items[i]);
}
