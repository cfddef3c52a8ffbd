// A growable array of any type. A zeroed vector is empty. Growing moves the items.
#pragma once

#include "whystall/arena.h"

#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

#define VECTOR_RESERVE(vector, wanted)                                                             \
    ((vector)->items =                                                                             \
         vector_grow((vector)->items, &(vector)->capacity, wanted, VECTOR_ITEM_SIZE(vector)))

// The item must not be computed from the vector's count, which changes in the same expression.
#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, (vector)->count + 1),                                                  \
     (void)((vector)->items[(vector)->count++] = __VA_ARGS__))

#define VECTOR_SORT(vector, compare)                                                               \
    memory_sort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare)

#define VECTOR_COPY_TO_ARENA(vector, arena)                                                        \
    arena_copy(arena, (vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector))

#define VECTOR_DEINIT(vector)                                                                      \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))
