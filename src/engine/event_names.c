#include "whystall/engine.h"

#include "whystall/vector.h"

#include <ctype.h>

static char *trimmed_copy(const char *start, const char *end, struct arena *arena)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return arena_format(arena, "%.*s", (int)(end - start), start);
}

struct event_names split_event_names(const char *list, struct arena *arena)
{
    VECTOR(const char *) names = {0};
    bool in_terms = false;
    for (const char *start = list, *at = list;; at++) {
        in_terms ^= *at == '/';
        if (*at && (*at != ',' || in_terms))
            continue;
        const char *name = trimmed_copy(start, at, arena);
        if (*name)
            VECTOR_PUSH(&names, name);
        if (!*at)
            break;
        start = at + 1;
    }
    struct event_names result = {.items = VECTOR_COPY_TO_ARENA(&names, arena),
                                 .count = names.count};
    VECTOR_DEINIT(&names);
    return result;
}
