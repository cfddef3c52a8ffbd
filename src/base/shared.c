#include "whystall/shared.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

struct held {
    struct held *next;
    const void *value;
};

struct header {
    atomic_size_t references;
    struct arena arena;
    struct held *held;
    void (*deinit)(void *value);
    alignas(max_align_t) char value[];
};

static struct header *header_of(const void *value)
{
    return (struct header *)((const char *)value - offsetof(struct header, value));
}

void *shared_create(size_t size)
{
    struct header *header = memory_allocate(1, sizeof *header + size);
    atomic_init(&header->references, 1);
    return header->value;
}

struct arena *shared_arena(void *value)
{
    return &header_of(value)->arena;
}

const void *shared_hold(void *value, const void *other)
{
    if (other) {
        struct header *header = header_of(value);
        struct held *held = ARENA_NEW(&header->arena, struct held, 1);
        *held = (struct held){.next = header->held, .value = shared_retain(other)};
        header->held = held;
    }
    return other;
}

void shared_on_release(void *value, void (*deinit)(void *value))
{
    header_of(value)->deinit = deinit;
}

void *shared_retain(const void *value)
{
    if (value)
        atomic_fetch_add_explicit(&header_of(value)->references, 1, memory_order_relaxed);
    return (void *)value;
}

void shared_release(const void *value)
{
    if (!value)
        return;
    struct header *header = header_of(value);
    if (atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1)
        return;
    if (header->deinit)
        header->deinit(header->value);
    for (struct held *held = header->held; held; held = held->next)
        shared_release(held->value);
    arena_deinit(&header->arena);
    free(header);
}

size_t shared_bytes(const void *value)
{
    return value ? header_of(value)->arena.reserved_bytes : 0;
}
