// The unwinder proper is a cache of rules, by module and file offset. In front of it is a smaller
// one by runtime address.
#pragma once

#include "plain.h"

#include "whystall/map.h"
#include "whystall/unwind.h"

enum { MAX_ROOT_DEPTH = 3, ROOT_COUNT = 256, SITE_BITS = 13, LEAF_BLOCK_BYTES = 128 };

// The callers of the C library's function that starts a program or a thread. They are the same in
// every stack of one process that gets as far as that function.
struct root {
    int32_t pid;
    uint32_t depth;
    uint64_t starter, callers[MAX_ROOT_DEPTH];
};

struct code_place {
    struct module *module;
    uint64_t file_offset;
};

// What a walk needs to know of a runtime address, in one cache line: the target runs between
// batches of samples, so each line that a frame touches is a miss.
struct site {
    uint64_t address, layout;
    struct code_place place;
    const struct rule *rule; // NULL in an unused site
    struct plain_rule plain;
};

struct unwinder {
    enum architecture architecture;
    struct map modules;          // struct module_rules, by the module's pointer
    struct module_rules *recent; // Most callers are in their callee's module
    size_t rule_count;
    struct root roots[ROOT_COUNT]; // By a hash of `pid` and `starter`
    struct site *sites;            // By a hash of `address` and `layout`. They lie in `site_memory`
    void *site_memory;
};

static inline struct site *site_slot(const struct unwinder *unwinder, uint64_t layout,
                                     uint64_t address)
{
    return &unwinder->sites[(address + layout) * 0x9e3779b97f4a7c15U >> (64 - SITE_BITS)];
}

// The rule lasts until the next walk.
struct rule *cached_rule(struct unwinder *unwinder, struct code_place place);
const struct rule *cached_rule_with_role(struct unwinder *unwinder, struct code_place place);
// Comes before each walk. Starts afresh if the cache has outgrown its limit.
void cache_prepare(struct unwinder *unwinder);
