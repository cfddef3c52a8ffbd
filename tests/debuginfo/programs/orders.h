// Types and inline functions, for two units that differ only in what they call.
#pragma once

#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))

struct customer; // Only prices.c defines it

typedef struct {
    short day, month;
} date;

struct order {
    struct order *next;
    const struct customer *customer;
    volatile long price;
    unsigned urgent : 1, quantity : 20;
    date due;
    int sizes[3][5];
    union {
        long whole;
        bool flags[8];
    };
};

long discount(const struct order *order);
long total_cost(const struct order *first, long limit);

INLINE long unit_price(const struct order *order)
{
    return order->price + order->due.month;
}

INLINE long cost(const struct order *order)
{
    return unit_price(order) * order->quantity;
}
