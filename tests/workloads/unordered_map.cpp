// Random lookups in a std::unordered_map of four million entries.
// expect: verdict=load-miss level=L3|DRAM
#include "workload.h"

#include <unordered_map>

#ifndef ENTRIES
#define ENTRIES (1 << 22)
#endif
enum { LOOKUPS = 1 << 16 };

KERNEL uint64_t look_up(const std::unordered_map<uint64_t, uint64_t> &map)
{
    uint64_t total = 0;
    for (int i = 0; i < LOOKUPS; i++)
        total += map.find(next_random() % ENTRIES)->second;
    return total;
}

int main()
{
    std::unordered_map<uint64_t, uint64_t> map(ENTRIES);
    for (uint64_t key = 0; key < ENTRIES; key++)
        map[key] = key;
    REPEAT(look_up(map), LOOKUPS);
}
