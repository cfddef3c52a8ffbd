#include "support/unit.h"

#include "whystall/map.h"

#include <string.h>

void check_contains(const char *string, const char *part, const char *file, int line)
{
    if (string && strstr(string, part))
        return;
    print_error("\"%s\" is not in:\n%s\n", part, string ? string : "NULL");
    _fail(file, line);
}

uint64_t next_seeded(uint64_t *state)
{
    return hash_combine(0, ++*state);
}
