// Short strings at scattered places. The loop reads in order, yet its first byte is what misses.
// expect: verdict=load-miss level=L3|DRAM footprint=268435456
#include "workload.h"

enum { STRINGS = 1 << 22, ROOM = 64, STEPS = 1 << 18 };

KERNEL uint64_t hash_all(const char *room, uint64_t hash, long steps)
{
    while (steps--) {
        const char *at = room + hash % STRINGS * ROOM;
        for (char letter = 1; letter; at++) {
            letter = *at; // CULPRIT
            hash = hash * 33 + (uint8_t)letter;
        }
        hash += (uint64_t)steps;
    }
    return hash;
}

int main(void)
{
    char *room = allocate((size_t)STRINGS * ROOM);
    for (size_t i = 0; i < STRINGS; i++)
        memcpy(room + i * ROOM, "a name", sizeof "a name");
    REPEAT(hash_all(room, next_random(), STEPS), STEPS);
}
