#include "support/unit.h"

#include "summary/regions.h"

static const struct global globals[] = {{0x1100, 0x40, "table"}, {0x2010, 0x800, "zeroed"}};
static const struct global_table table = {globals, COUNT_OF(globals)};
static const struct image image = {.mapping.path = "/bin/program", .globals = &table};

#define REGION(process, what, from, bytes, file)                                                   \
    .mapping = {.pid = (process), .kind = (what), .start = (from), .size = (bytes), .path = (file)}

static const struct region regions[] = {
    {REGION(5, MAPPING_FILE, 0x11000, 0x1000, "/bin/program"), .bias = 0x10000},
    {REGION(5, MAPPING_ANONYMOUS, 0x12000, 0x9000, ""), .bias = 0x10000},
    {REGION(5, MAPPING_HEAP, 0x20000, 0x1000, "[heap]"), .image = NO_INDEX},
    {REGION(5, MAPPING_FILE, 0x30000, 0x1000, "/data/index.db"), .image = NO_INDEX},
    {REGION(5, MAPPING_ANONYMOUS, 0x40000, 0x8000, ""), .image = NO_INDEX},
    {REGION(5, MAPPING_ANONYMOUS, 0x50000, 0x8000, ""), .image = NO_INDEX},
    {REGION(5, MAPPING_STACK, 0x60000, 0x1000, "[stack]"), .image = NO_INDEX},
    {REGION(9, MAPPING_HEAP, 0x30000, 0x1000, "[heap]"), .image = NO_INDEX},
};

TEST(an_address_is_named_by_what_holds_it)
{
    // A second thread runs on one anonymous mapping, and a coroutine of the first on another.
    static const struct kept_sample samples[] = {
        {.pid = 5, .tid = 6, .registers = {1 << X86_RSP, {[X86_RSP] = 0x46000}}},
        {.pid = 5, .tid = 5, .registers = {1 << X86_RSP, {[X86_RSP] = 0x51000}}}};
    const struct evidence_block block = {samples, COUNT_OF(samples), false}, *blocks = &block;
    struct snapshot snapshot = {.images = &image,
                                .image_count = 1,
                                .regions = regions,
                                .region_count = COUNT_OF(regions),
                                .evidence = &blocks,
                                .evidence_count = 1};
    struct arena arena = {0};
    struct sample_index index = {.snapshot = &snapshot,
                                 .stack_floors =
                                     find_stack_floors(&snapshot, ARCHITECTURE_X86_64, &arena)};
    static const struct {
        int32_t pid;
        uint64_t address;
        const char *name;
    } cases[] = {{5, 0x1113f, "table"},    {5, 0x11140, "program"}, {5, 0x12100, "zeroed"},
                 {5, 0x15000, "heap"},     {5, 0x20000, "heap"},    {5, 0x21000, NULL},
                 {5, 0x30fff, "index.db"}, {9, 0x30fff, "heap"},    {7, 0x60000, NULL},
                 {5, 0x47000, "stack"},    {5, 0x52000, "heap"},    {5, 0x60008, "stack"},
                 {5, 0x10, NULL}};
    struct region_finder finder = region_finder_of(&index);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *name = NULL;
        const struct mapping *found =
            finder.find(finder.context, cases[i].pid, cases[i].address, &name);
        assert_string_equal(found ? name : "nothing", cases[i].name ? cases[i].name : "nothing");
    }
    arena_deinit(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_named_by_what_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
