// The kernel here is made up: a list of symbols, notes, a core file and an image.
#include "binary/finder.h"
#include "scratch.h"
#include "support/unit.h"
#include "whystall/shared.h"

#include <elf.h>
#include <string.h>

#define LINKED_AT UINT64_C(0xffffffff81000000)
#define RUNNING_AT UINT64_C(0xffffffffa3400000)
enum { CODE_BYTES = 0x60, IN_IMAGE = 0x90, IN_MEMORY = 0xcc };

static const char listed[] = "0000000000000000 A fixed_percpu_data\n"
                             "ffffffffa3400000 T _stext\n"
                             "ffffffffa3400000 T startup\n"
                             "ffffffffa3400020 T schedule\n"
                             "ffffffffa3400040 t schedule.cold\n"
                             "ffffffffa3400050 T _etext\n"
                             "ffffffffc0000000 t send_packet\t[network]\n";

struct note {
    Elf64_Nhdr header;
    char name[4], id[8];
};

static struct note note_with(const char id[8])
{
    struct note note = {{4, 8, NT_GNU_BUILD_ID}, "GNU", ""};
    memcpy(note.id, id, sizeof note.id);
    return note;
}

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Shdr sections[3];
    Elf64_Sym symbols[3];
    struct note note;
    char names[24];
    uint8_t code[CODE_BYTES];
};

static struct image image_at(uint64_t address, const char id[8], uint8_t fill)
{
    struct image image = {
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct image, segments),
                   .e_shoff = offsetof(struct image, sections),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2,
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 2},
        .segments = {{PT_LOAD, PF_X, offsetof(struct image, code), address, 0, CODE_BYTES,
                      CODE_BYTES, 1},
                     {PT_NOTE, 0, offsetof(struct image, note), 0, 0, sizeof image.note, 0, 4}},
        .sections = {[1] = {.sh_type = SHT_SYMTAB,
                            .sh_offset = offsetof(struct image, symbols),
                            .sh_size = sizeof image.symbols,
                            .sh_link = 2},
                     {.sh_type = SHT_STRTAB,
                      .sh_offset = offsetof(struct image, names),
                      .sh_size = sizeof image.names}},
        .symbols = {[1] = {1, STT_NOTYPE, 0, 1, address, 0},
                    {8, STT_FUNC, 0, 1, address + 0x20, 0x20}},
        .note = note_with(id),
        .names = "\0_stext\0schedule"};
    memset(image.code, fill, sizeof image.code);
    return image;
}

struct kernel {
    struct scratch scratch;
    struct module_finder *finder;
    struct module *module;
};

static void add_image(struct kernel *kernel, const char *name, struct image image)
{
    scratch_append(&kernel->scratch, name, &image, sizeof image);
}

static void make_kernel(struct kernel *kernel, const char *symbols)
{
    struct note note = note_with("running!");
    scratch_init(&kernel->scratch);
    scratch_append(&kernel->scratch, "kallsyms", symbols, strlen(symbols));
    scratch_append(&kernel->scratch, "notes", &note, sizeof note);
}

static void open_kernel(struct kernel *kernel, bool live, struct mapping mapping)
{
    struct scratch *scratch = &kernel->scratch;
    const char **folders = ARENA_NEW(&scratch->arena, const char *, 1);
    folders[0] = scratch->folder;
    kernel->finder =
        module_finder_create(&(struct search_paths){.debug_dirs = folders, .debug_dir_count = 1},
                             live, ARCHITECTURE_X86_64);
    kernel->finder->kernel =
        (struct kernel_files){scratch_path(scratch, "kallsyms"), scratch_path(scratch, "kcore"),
                              scratch_path(scratch, "notes"), scratch_path(scratch, "modules")};
    mapping.pid = KERNEL_PID;
    mapping.kind = MAPPING_KERNEL;
    kernel->module = module_open(kernel->finder, &mapping, 1);
}

static void close_kernel(struct kernel *kernel)
{
    shared_release(kernel->module);
    module_finder_destroy(kernel->finder);
    scratch_deinit(&kernel->scratch);
}

static struct function function_at(struct kernel *kernel, uint64_t address)
{
    return module_function_at(kernel->module, address, 0, &kernel->scratch.arena);
}

// The byte that fills `schedule`, or -1 if it has no listing.
static int code_of_schedule(struct kernel *kernel, uint64_t start)
{
    struct function function = function_at(kernel, start + 0x28);
    assert_string_equal(function.name, "schedule");
    assert_true(function.in_kernel);
    struct function_code *code = module_read_code(kernel->module, function.id);
    int fill = code->range_count ? code->ranges[0].bytes[0] : -1;
    if (code->range_count) {
        assert_int_equal(code->ranges[0].address, start + 0x20);
        assert_int_equal(code->ranges[0].size, 0x20);
    }
    shared_release(code);
    return fill;
}

TEST(names_come_from_kallsyms_and_another_image_is_refused)
{
    struct kernel kernel;
    make_kernel(&kernel, listed);
    add_image(&kernel, "vmlinux", image_at(LINKED_AT, "another!", IN_IMAGE));
    open_kernel(&kernel, true, (struct mapping){0});
    assert_string_equal(function_at(&kernel, RUNNING_AT).name, "startup");
    assert_string_equal(function_at(&kernel, RUNNING_AT + 0x44).name, "schedule");
    assert_string_equal(function_at(&kernel, 0xffffffffc0000010).name, "send_packet");
    assert_int_equal(function_at(&kernel, RUNNING_AT + 0x10000000).kind, FUNCTION_UNKNOWN);
    assert_int_equal(code_of_schedule(&kernel, RUNNING_AT), -1);
    assert_contains(module_note(kernel.module, &kernel.scratch.arena), "-dbg package");
    close_kernel(&kernel);
}

TEST(a_matching_image_is_moved_to_where_the_kernel_runs)
{
    struct kernel kernel;
    make_kernel(&kernel, listed);
    add_image(&kernel, "vmlinux", image_at(LINKED_AT, "running!", IN_IMAGE));
    open_kernel(&kernel, true, (struct mapping){0});
    assert_int_equal(code_of_schedule(&kernel, RUNNING_AT), IN_IMAGE);
    assert_int_equal(module_debug_bias(kernel.module), LINKED_AT - RUNNING_AT);
    close_kernel(&kernel);
}

TEST(kcore_goes_before_the_image)
{
    struct kernel kernel;
    make_kernel(&kernel, listed);
    add_image(&kernel, "vmlinux", image_at(LINKED_AT, "running!", IN_IMAGE));
    add_image(&kernel, "kcore", image_at(RUNNING_AT, "whatever", IN_MEMORY));
    open_kernel(&kernel, true, (struct mapping){0});
    assert_int_equal(code_of_schedule(&kernel, RUNNING_AT), IN_MEMORY);
    close_kernel(&kernel);
}

TEST(hidden_addresses_are_explained)
{
    struct kernel kernel;
    make_kernel(&kernel, "0000000000000000 T _stext\n0000000000000000 T schedule\n");
    open_kernel(&kernel, true, (struct mapping){0});
    assert_int_equal(function_at(&kernel, RUNNING_AT + 0x28).kind, FUNCTION_UNKNOWN);
    assert_contains(module_note(kernel.module, &kernel.scratch.arena), "kptr_restrict");
    close_kernel(&kernel);
}

TEST(a_recorded_kernel_takes_nothing_from_the_running_one)
{
    const uint64_t recorded_at = RUNNING_AT + 0x200000;
    struct kernel kernel;
    make_kernel(&kernel, listed);
    add_image(&kernel, "vmlinux", image_at(LINKED_AT, "recorded", IN_IMAGE));
    add_image(&kernel, "kcore", image_at(recorded_at, "whatever", IN_MEMORY));
    open_kernel(&kernel, false,
                (struct mapping){.path = "[kernel.kallsyms]_stext",
                                 .start = recorded_at,
                                 .build_id = {8, "recorded"}});
    assert_int_equal(code_of_schedule(&kernel, recorded_at), IN_IMAGE);
    assert_int_equal(function_at(&kernel, 0xffffffffc0000010).kind, FUNCTION_UNKNOWN);
    close_kernel(&kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_come_from_kallsyms_and_another_image_is_refused),
        cmocka_unit_test(a_matching_image_is_moved_to_where_the_kernel_runs),
        cmocka_unit_test(kcore_goes_before_the_image),
        cmocka_unit_test(hidden_addresses_are_explained),
        cmocka_unit_test(a_recorded_kernel_takes_nothing_from_the_running_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
