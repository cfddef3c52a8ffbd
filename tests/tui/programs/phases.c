// Spins in two threads. Each line of input ends one, and then it sleeps until its input ends.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int phase;

__attribute__((noinline)) static void *spin_first(void *unused)
{
    while (atomic_load(&phase) < 1)
        continue;
    return unused;
}

__attribute__((noinline)) static void *spin_second(void *unused)
{
    while (atomic_load(&phase) < 2)
        continue;
    return unused;
}

int main(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, spin_first, NULL);
    pthread_create(&second, NULL, spin_second, NULL);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        phase++;
    return 0;
}
