// The unwinder proper is a cache of rules, by module and file offset.
#pragma once

#include "rule.h"

#include "whystall/map.h"
#include "whystall/unwind.h"

enum { MAX_ROOT_DEPTH = 3, ROOT_COUNT = 256 };

// The callers of the C library's function that starts a program or a thread. They are the same in
// every stack of one process that gets as far as that function.
struct root {
    int32_t pid;
    uint32_t depth;
    uint64_t starter, callers[MAX_ROOT_DEPTH];
};

struct unwinder {
    enum architecture architecture;
    struct map modules;          // struct module_rules, by the module's pointer
    struct module_rules *recent; // Most callers are in their callee's module
    size_t rule_count;
    struct root roots[ROOT_COUNT]; // By a hash of `pid` and `starter`
};

struct code_place {
    struct module *module;
    uint64_t file_offset;
};

// The rule lasts until the cache is trimmed.
struct rule *cached_rule(struct unwinder *unwinder, struct code_place place);
const struct rule *cached_rule_with_role(struct unwinder *unwinder, struct code_place place);
// Starts afresh if the cache has outgrown its limit.
void cache_trim(struct unwinder *unwinder);
