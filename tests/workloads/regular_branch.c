// A branch that goes both ways by a simple rule, and so is always predicted.
// expect: verdict=compute
#include "workload.h"

enum { FLAGS = 64, STEPS = 1 << 23 };

KERNEL uint64_t alternate(const uint8_t *flags, uint64_t score, long steps)
{
    while (steps--) {
        if (flags[steps % FLAGS]) {
            score += 5;
            __asm__ volatile("");
        } else {
            score ^= 3;
            __asm__ volatile("nop");
        }
    }
    return score;
}

int main(void)
{
    uint8_t *flags = allocate(FLAGS);
    for (size_t i = 0; i < FLAGS; i++)
        flags[i] = i % 2;
    REPEAT(alternate(flags, sink, STEPS), STEPS);
}
