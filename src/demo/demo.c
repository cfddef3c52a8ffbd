// whystall's demo: three loops that are slow for three different reasons.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

struct order {
    struct order *next;
    uint64_t cents;
    char customer[48];
};

enum { ORDERS = 1 << 22, SIDE = 4096, TURN_NANOSECONDS = 10000000 };

static volatile uint64_t total;
static volatile long side = SIDE;

// Each order lies far from the one before, so each step waits for memory.
SEPARATE struct order *skip_orders(struct order *order, long count)
{
    while (count--)
        order = order->next;
    return order;
}

// The image is stored by rows and read by columns: a new cache line for each pixel.
SEPARATE uint64_t sum_columns(const uint32_t *pixels, long width, long first, long count)
{
    uint64_t sum = 0;
    for (long x = first; x < first + count; x++)
        for (long y = 0; y < width; y++)
            sum += pixels[y * width + x];
    return sum;
}

// Only arithmetic: there is no load to blame.
SEPARATE uint64_t stretch_key(uint64_t key, long rounds)
{
    while (rounds--) {
        key ^= key >> 29;
        key *= 0xbf58476d1ce4e5b9U;
        key ^= key << 11;
    }
    return key;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

// A full-period generator links all orders into one scattered ring, in one quick pass.
static void link_orders(struct order *orders)
{
    for (size_t i = 0; i < ORDERS; i++)
        orders[i] =
            (struct order){.next = &orders[(i * 1664525 + 1013904223) % ORDERS], .cents = i};
}

int main(void)
{
    struct order *orders = aligned_alloc(sizeof *orders, ORDERS * sizeof *orders);
    uint32_t *pixels = malloc(sizeof *pixels * SIDE * SIDE);
    if (!orders || !pixels) {
        fputs("The demo needs 320 MiB of memory.\n", stderr);
        free(orders);
        free(pixels);
        return EXIT_FAILURE;
    }
    link_orders(orders);
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        pixels[i] = i;
    puts("Running three slow loops, until whystall ends.");
    fflush(stdout);

    struct order *order = orders;
    for (long column = 0;;) {
        for (int64_t end = now() + 5 * TURN_NANOSECONDS; now() < end;)
            order = skip_orders(order, side * 16);
        total += order->cents;
        for (int64_t end = now() + 3 * TURN_NANOSECONDS; now() < end; column = (column + 64) % SIDE)
            total += sum_columns(pixels, side, column, side / 64);
        for (int64_t end = now() + 2 * TURN_NANOSECONDS; now() < end;)
            total += stretch_key(total | 1, side * 128);
    }
}
