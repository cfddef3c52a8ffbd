// stacks SHAPE spins for ever under a call stack of that shape.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Each function keeps its frame: it is not inlined, and counts after each call.
#define FRAME __attribute__((noinline))

volatile unsigned long counter;
volatile int running = 1;

FRAME void leaf(int count)
{
    for (int i = 0; i < count; i++)
        counter++;
}

FRAME void heavy(void)
{
    leaf(30000);
    counter++;
}

FRAME void light(void)
{
    leaf(10000);
    counter++;
}

FRAME void split(void)
{
    while (running) {
        heavy();
        light();
    }
}

FRAME void through_plt(void)
{
    const char *volatile text = "";
    while (running)
        counter += strlen(text);
}

FRAME void through_vdso(void)
{
    struct timespec now;
    while (running)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME void through_kernel(void)
{
    while (running)
        syscall(SYS_getppid);
}

FRAME void handler(int number)
{
    while (running)
        leaf(10000 + number);
}

FRAME void interrupted(void)
{
    struct sigaction action = {.sa_handler = handler};
    sigaction(SIGALRM, &action, NULL);
    ualarm(10000, 0);
    while (running)
        counter++;
}

FRAME void recurse(int depth, size_t frame_bytes)
{
    volatile unsigned char frame[frame_bytes];
    frame[0] = 1;
    if (depth)
        recurse(depth - 1, frame_bytes);
    else
        split();
    counter += frame[0];
}

FRAME void shallow(void)
{
    recurse(10, 8);
    counter++;
}

// More frames than a stack may have.
FRAME void deep(void)
{
    recurse(1000, 8);
    counter++;
}

// More bytes than a sample copies.
FRAME void large(void)
{
    recurse(2, 100000);
    counter++;
}

FRAME void realigned(void)
{
    _Alignas(64) volatile unsigned char aligned[64];
    volatile unsigned char variable[running];
    aligned[0] = variable[0] = 1;
    split();
    counter += aligned[0] == variable[0];
}

FRAME void *worker(void *argument)
{
    split();
    counter++;
    return argument;
}

FRAME void threaded(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, worker, NULL) == 0)
        pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"split", split},         {"plt", through_plt},
        {"vdso", through_vdso},   {"kernel", through_kernel},
        {"signal", interrupted},  {"shallow", shallow},
        {"deep", deep},           {"large", large},
        {"realigned", realigned}, {"thread", threaded},
    };
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; argc == 2 && i < sizeof shapes / sizeof shapes[0]; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    }
    return 2;
}
