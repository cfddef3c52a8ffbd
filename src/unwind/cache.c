#include "cache.h"
#include "tables.h"

#include "whystall/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CACHED_RULES = 1 << 16, CACHE_LINE_BYTES = 64 };
_Static_assert(sizeof(struct site) == CACHE_LINE_BYTES, "A site fills one line");

struct module_rules {
    const struct module *module;
    struct frame_tables *tables;
    struct map rules; // By file offset
    struct arena arena;
};

// Sites point to rules and modules, so they go whenever any of those do.
static void drop_sites(struct unwinder *unwinder)
{
    free(unwinder->site_memory);
    unwinder->site_memory = unwinder->sites = NULL;
}

struct unwinder *unwinder_create(enum architecture architecture)
{
    struct unwinder *unwinder = memory_allocate(1, sizeof *unwinder);
    unwinder->architecture = architecture;
    return unwinder;
}

static void drop_rules(struct unwinder *unwinder, struct module_rules *cached)
{
    drop_sites(unwinder);
    unwinder->rule_count -= cached->rules.count;
    map_deinit(&cached->rules);
    arena_deinit(&cached->arena);
}

static void drop_module(struct unwinder *unwinder, struct module_rules *cached)
{
    drop_rules(unwinder, cached);
    frame_tables_close(cached->tables);
    free(cached);
    unwinder->recent = NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&unwinder->modules, &position));)
        drop_module(unwinder, entry->value.pointer);
    map_deinit(&unwinder->modules);
    drop_sites(unwinder);
    free(unwinder);
}

void unwinder_forget(struct unwinder *unwinder, const struct module *module)
{
    struct module_rules *cached = map_find_pointer(&unwinder->modules, (uintptr_t)module);
    if (cached)
        drop_module(unwinder, cached);
    map_remove(&unwinder->modules, (uintptr_t)module);
}

void cache_prepare(struct unwinder *unwinder)
{
    if (unwinder->rule_count >= MAX_CACHED_RULES) {
        size_t position = 0;
        for (struct map_entry *entry; (entry = map_next(&unwinder->modules, &position));)
            drop_rules(unwinder, entry->value.pointer);
    }
    if (unwinder->sites)
        return;
    char *memory = memory_allocate((1 << SITE_BITS) + 1, sizeof(struct site));
    unwinder->site_memory = memory;
    unwinder->sites = (void *)(memory + -(uintptr_t)memory % CACHE_LINE_BYTES);
}

static struct module_rules *rules_of(struct unwinder *unwinder, struct module *module)
{
    if (unwinder->recent && unwinder->recent->module == module)
        return unwinder->recent;
    union map_value *slot = map_insert(&unwinder->modules, (uintptr_t)module, NULL);
    if (!slot->pointer) {
        struct module_rules *cached = memory_allocate(1, sizeof *cached);
        cached->module = module;
        cached->tables = frame_tables_open(module, unwinder->architecture);
        slot->pointer = cached;
    }
    return unwinder->recent = slot->pointer;
}

struct rule *cached_rule(struct unwinder *unwinder, struct code_place place)
{
    struct module_rules *cached = rules_of(unwinder, place.module);
    struct rule *rule = map_find_pointer(&cached->rules, place.file_offset);
    if (rule)
        return rule;
    rule = ARENA_NEW(&cached->arena, struct rule, 1);
    *rule = frame_tables_rule_at(cached->tables, module_address_of(place.module, place.file_offset),
                                 &cached->arena);
    map_insert(&cached->rules, place.file_offset, NULL)->pointer = rule;
    unwinder->rule_count++;
    return rule;
}

static enum role role_of(const char *name)
{
    static const struct {
        const char *name;
        enum role role;
    } known[] = {
        {"main", ROLE_MAIN},
        {"__libc_start_call_main", ROLE_STARTER},
        {"libc_start_main_stage2", ROLE_STARTER},
        {"start_thread", ROLE_STARTER},
        {"_start", ROLE_FIRST},
        {"runtime.clone", ROLE_FIRST},
        {"runtime.goexit", ROLE_FIRST},
        {"runtime.mstart", ROLE_FIRST},
        {"runtime.rt0_go", ROLE_FIRST},
        {"ret_from_fork", ROLE_FIRST},
        {"ret_from_fork_asm", ROLE_FIRST},
        {"common_startup_64", ROLE_FIRST},
        {"secondary_startup_64", ROLE_FIRST},
        {"secondary_startup_64_no_verify", ROLE_FIRST},
        {"__primary_switched", ROLE_FIRST},
        {"__secondary_switched", ROLE_FIRST},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!text_starts_with(name, known[i].name))
            continue;
        const char *rest = name + strlen(known[i].name);
        if (!*rest || strcmp(rest, ".abi0") == 0)
            return known[i].role;
    }
    return ROLE_ORDINARY;
}

const struct rule *cached_rule_with_role(struct unwinder *unwinder, struct code_place place)
{
    struct rule *rule = cached_rule(unwinder, place);
    if (rule->role == ROLE_NOT_ASKED) {
        struct arena scratch = {0};
        uint64_t address = module_address_of(place.module, place.file_offset);
        struct function function = module_function_at(place.module, address, 0, &scratch);
        rule->role = role_of(function.name);
        rule->function = function.id.key;
        arena_deinit(&scratch);
    }
    return rule;
}
