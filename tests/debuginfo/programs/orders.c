#include "orders.h"

#include <stdlib.h>

struct totals {
    long calls, largest;
} totals;

__attribute__((noinline)) long total_cost(const struct order *first, long limit)
{
    long total = 0;
    for (const struct order *order = first; order; order = order->next) {
        // A comment between two statements.
        total += cost(order) - discount(order);
        if (__builtin_expect(total > limit, 0))
            abort();
    }
    totals.calls++;
    return total;
}

int main(int argc, char **argv)
{
    struct order order = {.price = argc, .whole = argv[0][0]};
    return (int)total_cost(&order, 1000L * argc);
}
