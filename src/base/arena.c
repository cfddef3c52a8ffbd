#include "whystall/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Lets ASan see past an item's end. clang ships the header only with its sanitizer runtime.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

enum { SMALLEST_BLOCK = 512, LARGEST_BLOCK = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t wanted)
{
    size_t usual = MIN(MAX(arena->reserved_bytes, SMALLEST_BLOCK), LARGEST_BLOCK);
    size_t size = MAX(wanted, usual);
    struct arena_block *block = memory_allocate(1, sizeof *block + size);
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    arena->reserved_bytes += size;
    // A block for one large item goes second, so that the newest one's room is not lost.
    struct arena_block **link =
        size > usual && arena->newest ? &arena->newest->older : &arena->newest;
    block->older = *link;
    *link = block;
    return block;
}

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!block || start + size > block->size) {
        block = add_block(arena, size);
        start = 0;
    }
    block->used = start + size;
    ASAN_UNPOISON_MEMORY_REGION(block->bytes + start, size);
    return block->bytes + start;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    // An impossible size then ends as exhausted memory.
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        bytes = SIZE_MAX / 4;
    return take(arena, bytes, size == 1 ? 1 : alignof(max_align_t));
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_allocate(arena, count, size);
    if (count)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string) + 1, 1) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *string = take(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void arena_deinit(struct arena *arena)
{
    struct arena_block *block = arena->newest;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}
