// A recording may bring any code, and types that make no sense, such as one that holds itself.
#include "support/unit.h"
#include "whystall/naming.h"
#include "whystall/shared.h"

#include <string.h>

enum { ADDRESS = 0x401000, CODE_BYTES = 600, TYPES = 12, PLACES = 60, ROUNDS = 400 };

static uint64_t any_number(uint64_t *seed)
{
    static const uint64_t edges[] = {0, 1, 4, 8, 8, 8, 16, 24, INT64_MAX, 1ULL << 63, UINT64_MAX};
    return edges[next_seeded(seed) % COUNT_OF(edges)];
}

static uint32_t any_type(uint64_t *seed)
{
    uint32_t index = (uint32_t)(next_seeded(seed) % (TYPES + 1));
    return index < TYPES ? index : NO_INDEX;
}

static const char *any_name(uint64_t *seed)
{
    static const char *const names[] = {NULL, "", "node", "_private", "Box<T>", "base"};
    return names[next_seeded(seed) % COUNT_OF(names)];
}

static struct type draw_type(uint64_t *seed, struct arena *arena)
{
    struct type type = {.kind = (enum type_kind)(next_seeded(seed) % (TYPE_UNION + 1))};
    type.name = any_name(seed);
    type.size = any_number(seed);
    type.target = any_type(seed);
    type.member_count = next_seeded(seed) % 5;
    struct member *members = ARENA_NEW(arena, struct member, type.member_count);
    for (size_t i = 0; i < type.member_count; i++) {
        members[i].name = any_name(seed);
        members[i].offset = any_number(seed);
        members[i].size = any_number(seed);
        members[i].type = any_type(seed);
    }
    type.members = members;
    return type;
}

static const struct function_debug *draw_debug(uint64_t *seed)
{
    struct function_debug *debug = SHARED_NEW(struct function_debug);
    struct type *types = ARENA_NEW(shared_arena(debug), struct type, TYPES);
    struct variable_place *places = ARENA_NEW(shared_arena(debug), struct variable_place, PLACES);
    for (size_t i = 0; i < TYPES; i++)
        types[i] = draw_type(seed, shared_arena(debug));
    for (struct variable_place *place = places; place < places + PLACES; place++) {
        place->start = ADDRESS + next_seeded(seed) % CODE_BYTES;
        place->end = place->start + next_seeded(seed) % CODE_BYTES;
        place->name = any_name(seed);
        place->type = any_type(seed);
        place->kind = (enum place_kind)(next_seeded(seed) % (PLACE_STATIC + 1));
        place->register_number = (uint8_t)(next_seeded(seed) % 9);
        place->offset = next_seeded(seed) % 2 ? 0 : (int64_t)any_number(seed);
    }
    *debug = (struct function_debug){
        .types = types, .type_count = TYPES, .places = places, .place_count = PLACES};
    return debug;
}

// Moves, sums, loads, stores and short jumps on the first eight registers.
static const struct listing *draw_listing(uint64_t *seed)
{
    static const uint8_t opcodes[] = {0x8b, 0x8b, 0x89, 0x8d, 0x03, 0x2b, 0x6b, 0x83, 0xc1};
    struct function_code *code = SHARED_NEW(struct function_code);
    uint8_t *bytes = arena_allocate(shared_arena(code), CODE_BYTES, 1);
    for (size_t at = 0; at < CODE_BYTES; at += 6) {
        uint64_t bits = next_seeded(seed);
        const uint8_t work[] = {0x48,
                                opcodes[bits % COUNT_OF(opcodes)],
                                (uint8_t)(bits >> 8 & 0xff),
                                (uint8_t)(bits >> 16 & 0x18),
                                0x90,
                                0x90};
        const uint8_t jump[] = {0x90, 0x90, 0x90,
                                0x90, 0x75, (uint8_t)((bits >> 24) % 40 * 6 - 120)};
        memcpy(bytes + at, (bits >> 40) % 6 ? work : jump, sizeof work);
    }
    struct code_range range = {ADDRESS, CODE_BYTES, bytes};
    code->architecture = ARCHITECTURE_X86_64;
    code->ranges = arena_copy(shared_arena(code), &range, 1, sizeof range);
    code->range_count = 1;
    const struct listing *listing = listing_create(code);
    shared_release(code);
    return listing;
}

TEST(any_types_give_sound_names)
{
    size_t fields = 0;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const struct listing *listing = draw_listing(&seed);
        const struct function_debug *debug = round ? draw_debug(&seed) : NULL;
        const struct access_names *names = name_accesses(listing, debug);
        assert_int_equal(names->count, listing->count);
        for (size_t i = 0; i < names->count; i++) {
            const struct access_name *name = &names->items[i];
            assert_true(name->field ? name->type < TYPES : name->type == NO_INDEX);
            fields += name->field != NULL;
        }
        shared_release(names);
        shared_release(debug);
        shared_release(listing);
    }
    assert_true(fields > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_types_give_sound_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
