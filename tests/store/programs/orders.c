// Walks a shuffled list, hashes, and touches fresh pages. Usage: orders MILLISECONDS [PAGES]
// It ends after so much CPU time, however busy the machine. version1.rec is a recording of it.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

struct order {
    struct order *next;
    long price;
    char notes[48];
};

enum { ORDERS = 1 << 12, PAGE_BYTES = 4096 };
static struct order orders[ORDERS];
static volatile long sink;

static inline struct order *follow(const struct order *order)
{
    return order->next;
}

__attribute__((noinline)) long total_price(const struct order *order, long count)
{
    long total = 0;
    for (; count; count--) {
        total += order->price;
        order = follow(order);
    }
    return total;
}

__attribute__((noinline)) long checksum(unsigned long value, long count)
{
    for (; count; count--)
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15U;
    return (long)value;
}

__attribute__((noinline)) void close_day(void)
{
    sink = total_price(orders, 400000 + sink % 2);
    sink = checksum((unsigned long)sink + 1, 200000 + sink % 2);
}

__attribute__((noinline)) void touch_pages(size_t count)
{
    volatile char *pages = mmap(NULL, count * PAGE_BYTES + 1, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        pages[i * PAGE_BYTES] = 1;
}

int main(int count, char **arguments)
{
    for (size_t i = 0; i < ORDERS; i++)
        orders[i].next = &orders[(i * 1237 + 571) % ORDERS];
    touch_pages(count > 2 ? strtoul(arguments[2], NULL, 10) : 0);
    puts("ready");
    fflush(stdout);
    while (count > 1 && clock() / (CLOCKS_PER_SEC / 1000) < strtol(arguments[1], NULL, 10))
        close_day();
}
