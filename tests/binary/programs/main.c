#include <stdio.h>
#include <unistd.h>

unsigned long work(unsigned long value);
volatile unsigned long sink;

int main(void)
{
    alarm(120);
    puts("ready");
    fflush(stdout);
    for (;;)
        sink = work(sink);
}
