// Binary searches in a sorted array of 256 MiB.
// expect: verdict=load-miss level=L3|DRAM pattern=indexed
#include "workload.h"

enum { VALUES = 1 << 25, SEARCHES = 1 << 14 };

KERNEL size_t lower_bound(const uint64_t *values, size_t count, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (values[middle] < key) // CULPRIT
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t search(const uint64_t *values)
{
    uint64_t total = 0;
    for (int i = 0; i < SEARCHES; i++)
        total += lower_bound(values, VALUES, next_random() % VALUES);
    return total;
}

int main(void)
{
    uint64_t *values = allocate(VALUES * sizeof *values);
    for (size_t i = 0; i < VALUES; i++)
        values[i] = i;
    REPEAT(search(values), SEARCHES);
}
