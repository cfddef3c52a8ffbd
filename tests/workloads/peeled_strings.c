// The compiler peels the first turn off the inner loop, and only that copy misses.
// expect: verdict=load-miss level=L3|DRAM timed=maybe
#include "workload.h"

enum { STRINGS = 1 << 22, ROOM = 64 };

KERNEL uint64_t add_letters(char *const *strings, long count)
{
    uint64_t total = 0;
    for (long i = 0; i < count; i++)
        for (const char *at = strings[i]; *at; at++) // CULPRIT
            total += (uint8_t)*at;
    return total;
}

int main(void)
{
    char *room = allocate((size_t)STRINGS * ROOM), **strings = allocate(STRINGS * sizeof *strings);
    uint32_t *order = random_cycle(STRINGS);
    for (size_t i = 0; i < STRINGS; i++)
        strings[i] = memcpy(room + (size_t)order[i] * ROOM, "a string", sizeof "a string");
    REPEAT(add_letters(strings, STRINGS), STRINGS);
}
