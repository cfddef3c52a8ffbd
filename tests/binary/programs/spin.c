#ifndef SPIN
#define SPIN spin
#endif
#ifndef FACTOR
#define FACTOR 0x1234567
#endif

// Hidden from the dynamic symbols, so that stripping takes its name.
__attribute__((noinline, visibility("hidden"))) unsigned long SPIN(unsigned long value)
{
    for (long i = 0; i < 1000000; i++) // HOT
        value = value * FACTOR + 1;    // HOT
    return value;
}

unsigned long work(unsigned long value)
{
    return SPIN(value) + 1;
}
