// Passes once through each kind of frame, between two stops.
#include <signal.h>
#include <stdlib.h>
#include <time.h>

// Each function keeps its frame: it is not inlined, and counts after each call.
#define FRAME __attribute__((noinline))

volatile int counter = 1;

FRAME void leaf(void)
{
    counter++;
}

FRAME int compare(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

FRAME void called_back(void)
{
    char letters[] = "cab";
    qsort(letters, 3, 1, compare);
    counter += letters[0];
}

FRAME void through_vdso(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    counter++;
}

FRAME void handler(int number)
{
    leaf();
    counter += number;
}

FRAME void interrupted(void)
{
    raise(SIGUSR1);
    counter++;
}

FRAME void realigned(void)
{
    _Alignas(64) volatile char aligned[64];
    volatile char variable[counter];
    aligned[0] = variable[0] = 1;
    leaf();
    counter += aligned[0] + variable[0];
}

FRAME void tour(void)
{
    raise(SIGSTOP);
    called_back();
    through_vdso();
    interrupted();
    realigned();
    raise(SIGSTOP);
    counter++;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    tour();
    return counter;
}
