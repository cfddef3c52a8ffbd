#include "orders.h"

struct customer {
    long number, rebate;
};

// The linker discards it, which leaves its lines at address 0.
long unused_price(const struct order *order);
long unused_price(const struct order *order)
{
    return cost(order) + cost(order->next);
}

long discount(const struct order *order)
{
    return order->customer ? cost(order) / order->customer->rebate : 0;
}
