// An arena hands out zeroed memory that is all released at once. A zeroed arena is ready to use.
#pragma once

#include "whystall/memory.h"

struct arena {
    struct arena_block *newest;
    size_t reserved_bytes;
};

void *arena_allocate(struct arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
// NULL stays NULL.
char *arena_string(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_deinit(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))
