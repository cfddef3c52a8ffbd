// Built twice, so that there are two static functions called `twin`.
#ifndef FACTOR
#define FACTOR 5
#endif

static __attribute__((noinline)) unsigned long twin(unsigned long value)
{
    for (long i = 0; i < 300000; i++)
        value = value * FACTOR + 1;
    return value;
}

#if FACTOR == 3
unsigned long other(unsigned long value)
{
    return twin(value) + 1;
}
#else
unsigned long other(unsigned long value);

struct settings {
    long unused, turns;
};
struct settings settings = {0, 300000};
volatile int rare = 1;

// gcc passes `turns` in place of the struct, and calls the copy reduced.isra.0.
static __attribute__((noinline)) unsigned long reduced(const struct settings *given,
                                                       unsigned long value)
{
    for (long i = given->turns; i > 0; i--)
        value = value * 7 + 1;
    return value;
}

static __attribute__((cold, noinline)) void complain(void)
{
    rare = 1;
}

static __attribute__((noinline)) unsigned long divided(unsigned long value)
{
    if (rare) {
        complain();
        for (long i = 0; i < 300000; i++)
            value = value * 0x7654321 + 1;
    }
    return value + 1;
}

unsigned long work(unsigned long value)
{
    return divided(reduced(&settings, other(twin(value))));
}
#endif
