// Finds the loader's tables through the dynamic segment, which is all that is left of a file that
// was cut short or copied from memory.
#include "elf_symbols.h"

struct dynamic_tags {
    uint64_t values[DT_NUM];
    uint64_t gnu_hash;
};

// Some loaders relocate these pointers in memory and some do not.
static uint64_t file_address(const struct elf_file *file, uint64_t pointer)
{
    return elf_file_segment_at(file, pointer) ? pointer : pointer - file->load_bias;
}

static struct cursor read_table(const struct elf_file *file, uint64_t pointer, uint64_t size,
                                struct arena *arena)
{
    if (!pointer)
        return (struct cursor){.failed = true};
    return elf_file_read_address(file, file_address(file, pointer), size, arena);
}

// The table has no count. The last symbol ends the chain of the highest bucket.
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t pointer,
                                  struct arena *scratch)
{
    enum { HEADER_BYTES = 16, MAX_CHAIN = 4096 };
    struct cursor header = read_table(file, pointer, HEADER_BYTES, scratch);
    uint64_t bucket_count = cursor_u32(&header), first_hashed = cursor_u32(&header);
    uint64_t buckets_at = pointer + HEADER_BYTES + 8 * (uint64_t)cursor_u32(&header);
    struct cursor buckets = read_table(file, buckets_at, 4 * bucket_count, scratch);
    uint64_t last = 0;
    while (buckets.left) {
        uint64_t start = cursor_u32(&buckets);
        last = MAX(last, start);
    }
    if (header.failed || last < first_hashed)
        return first_hashed;
    for (int i = 0; i < MAX_CHAIN; i++, last++) {
        uint64_t link_at = buckets_at + 4 * (bucket_count + last - first_hashed);
        struct cursor link = read_table(file, link_at, 4, scratch);
        if ((cursor_u32(&link) & 1) || link.failed)
            break;
    }
    return last + 1;
}

static uint64_t count_symbols(const struct elf_file *file, const struct dynamic_tags *tags,
                              struct arena *scratch)
{
    struct cursor header = read_table(file, tags->values[DT_HASH], 8, scratch);
    cursor_u32(&header);
    uint32_t count = cursor_u32(&header);
    return count ? count : count_by_gnu_hash(file, tags->gnu_hash, scratch);
}

struct dynamic_tables elf_dynamic_read(const struct elf_file *file, struct arena *names_arena,
                                       struct arena *scratch)
{
    const Elf64_Phdr *segment = elf_file_segment_of_type(file, PT_DYNAMIC);
    if (!segment || !file->is_64_bit)
        return (struct dynamic_tables){0};
    struct dynamic_tags tags = {0};
    struct cursor entries = elf_file_read(file, segment->p_offset, segment->p_filesz, scratch);
    for (uint64_t tag; (tag = cursor_u64(&entries)) != DT_NULL;) {
        uint64_t value = cursor_u64(&entries);
        if (tag < DT_NUM)
            tags.values[tag] = value;
        else if (tag == DT_GNU_HASH)
            tags.gnu_hash = value;
    }
    const uint64_t *values = tags.values;
    uint64_t size = count_symbols(file, &tags, scratch) * sizeof(Elf64_Sym);
    return (struct dynamic_tables){
        .symbols = {.entries = read_table(file, values[DT_SYMTAB], size, scratch),
                    .names = read_table(file, values[DT_STRTAB], values[DT_STRSZ], names_arena),
                    .is_64_bit = true},
        .plt_relocations = read_table(file, values[DT_JMPREL], values[DT_PLTRELSZ], scratch)};
}
