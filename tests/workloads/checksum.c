// A hash of 64 MiB, a byte at a time. The data is far beyond the caches, and is never waited for.
// expect: verdict=compute
#include "workload.h"

enum { BYTES = 1 << 26 };

KERNEL uint64_t checksum(const uint8_t *bytes, long count, uint64_t hash)
{
    for (long i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

int main(void)
{
    uint8_t *bytes = allocate(BYTES);
    REPEAT(checksum(bytes, BYTES, sink), BYTES);
}
