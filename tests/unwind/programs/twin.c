// Builds with different FRAME_BYTES have their code at the same addresses, but not the same rules.
#include <stdio.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 1024
#endif

static volatile int running = 1;

__attribute__((noinline)) static void spin(void)
{
    volatile char frame[FRAME_BYTES];
    for (frame[FRAME_BYTES / 2] = 0; running;)
        frame[FRAME_BYTES / 2]++;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    spin();
    return 0;
}
