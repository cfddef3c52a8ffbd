// Independent reads from a table in L1. Each address is loaded, but no turn waits for another.
// expect: verdict=compute
#include "workload.h"

enum { VALUES = 512, READS = 1 << 23 };

KERNEL uint64_t gather(const uint64_t *values, const uint16_t *indices, long count)
{
    uint64_t total = 0;
    for (long i = 0; i < count; i++)
        total += values[indices[i & (VALUES - 1)]];
    return total;
}

int main(void)
{
    uint64_t *values = allocate(VALUES * sizeof *values);
    uint16_t *indices = allocate(VALUES * sizeof *indices);
    for (size_t i = 0; i < VALUES; i++)
        indices[i] = next_random() % VALUES;
    REPEAT(gather(values, indices, READS), READS);
}
