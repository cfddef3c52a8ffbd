// Spends three quarters of its time in `leaf` through `major`, and one quarter through `minor`.
// A second thread only sleeps.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile uint64_t sink;
static sem_t started;

APART static void leaf(uint64_t rounds)
{
    for (uint64_t i = 0; i < rounds; i++)
        sink = sink * 6364136223846793005U + i;
}

// Each does something after its call, or the call would become a jump.
APART static void major(uint64_t rounds)
{
    leaf(3 * rounds);
    sink++;
}

APART static void minor(uint64_t rounds)
{
    leaf(rounds);
    sink--;
}

static void *sleeper(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    sem_post(&started);
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    sem_init(&started, 0, 0);
    pthread_create(&thread, NULL, sleeper, NULL);
    sem_wait(&started);
    puts("ready");
    fflush(stdout);
    // Rounds vary, so that the timer cannot fall in step with them.
    for (;;) {
        uint64_t rounds = 20000 + sink % 20011;
        major(rounds);
        minor(rounds);
    }
}
