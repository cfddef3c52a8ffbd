// A branch on the loop's counter, with a multiplication at the start of one way.
// expect: verdict=compute
#include "workload.h"

enum { STEPS = 1 << 22 };

KERNEL uint64_t take_turns(uint64_t value, uint64_t factor, long steps)
{
    while (steps--) {
        if (steps & 1) {
            value *= factor;
            __asm__ volatile("");
        } else {
            value ^= value >> 7;
            __asm__ volatile("nop");
        }
    }
    return value;
}

int main(void)
{
    REPEAT(take_turns(sink | 1, next_random() | 1, STEPS), STEPS);
}
