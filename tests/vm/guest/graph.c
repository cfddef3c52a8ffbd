// Visits objects in an order that no cache follows. The tests know its load and who waits for it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { OBJECT_COUNT = 1 << 17, ODD_STEP = 40503 };

struct object {
    uint64_t payload[5];
    uint64_t header;
    uint64_t rest[2];
};

__attribute__((noinline)) size_t sum_headers(struct object *const *references, size_t count)
{
    size_t sum = 0, unrelated = 1;
    for (size_t i = 0; i < count; i++) {
        sum += references[i]->header;
        unrelated = (unrelated ^ i) * ODD_STEP;
    }
    return sum + unrelated;
}

int main(void)
{
    static struct object objects[OBJECT_COUNT];
    static struct object *references[OBJECT_COUNT];
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        objects[i].header = i;
        references[i] = &objects[i * ODD_STEP % OBJECT_COUNT];
    }
    puts("ready");
    fflush(stdout);
    for (volatile size_t count = OBJECT_COUNT;;)
        objects[0].header = sum_headers(references, count);
}
