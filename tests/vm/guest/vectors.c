// Built for SVE and the LSE atomics, neither of which capstone 4 decodes.
#include <stdatomic.h>
#include <stdio.h>

enum { COUNT = 100 };

atomic_long rounds;
int values[COUNT], order[COUNT];

__attribute__((noinline)) int gather(int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[order[i]];
    atomic_fetch_add(&rounds, sum + 1);
    return sum;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (volatile int count = COUNT;;)
        gather(count);
}
