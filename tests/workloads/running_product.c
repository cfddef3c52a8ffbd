// Each multiplication waits for the one before. It has a memory operand, which is not to blame.
// expect: verdict=compute
#include "workload.h"

enum { VALUES = 1 << 16 };

KERNEL float multiply(const float *factors, long count, float product)
{
    for (long i = 0; i < count; i++)
        product *= factors[i];
    return product;
}

int main(void)
{
    float *factors = allocate(VALUES * sizeof *factors);
    for (size_t i = 0; i < VALUES; i++)
        factors[i] = 1;
    REPEAT(multiply(factors, VALUES, (float)sink), VALUES);
}
