#include "match.h"

#include "whystall/map.h"
#include "whystall/memory.h"

#include <stdlib.h>

void match(struct likeness *before, size_t before_count, struct likeness *after, size_t after_count)
{
    for (size_t i = 0; i < before_count; i++)
        before[i].partner = NO_INDEX;
    for (size_t i = 0; i < after_count; i++)
        after[i].partner = NO_INDEX;
    // For each key, a list of the free items of `before` that have it.
    struct map first = {0};
    uint32_t *next = memory_allocate(before_count, sizeof *next);
    for (size_t round = 0; round < MATCH_ROUNDS; round++) {
        map_clear(&first);
        for (size_t i = before_count; i-- > 0;) {
            if (before[i].partner != NO_INDEX || !before[i].keys[round])
                continue;
            bool added = false;
            union map_value *head = map_insert(&first, before[i].keys[round], &added);
            next[i] = added ? NO_INDEX : (uint32_t)head->number;
            head->number = i;
        }
        for (uint32_t i = 0; i < after_count; i++) {
            union map_value *head = map_find(&first, after[i].keys[round]);
            if (after[i].partner != NO_INDEX || !head || head->number == NO_INDEX)
                continue;
            after[i].partner = (uint32_t)head->number;
            before[head->number].partner = i;
            head->number = next[head->number];
        }
    }
    map_deinit(&first);
    free(next);
}
