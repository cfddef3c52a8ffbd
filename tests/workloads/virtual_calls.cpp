// Virtual calls on scattered objects. The miss is the load of each object's table pointer.
// expect: verdict=load-miss level=L3|DRAM pattern=indexed footprint=268435456 timed=yes
#include "workload.h"

#include <new>
#include <vector>

struct shape {
    virtual uint64_t sides() const = 0;
};
struct triangle : shape {
    uint64_t sides() const override
    {
        return 3;
    }
};
struct square : shape {
    uint64_t sides() const override
    {
        return 4;
    }
};

enum { SHAPES = 1 << 22, ROOM = 64 };

KERNEL uint64_t count_sides(const std::vector<shape *> &shapes)
{
    uint64_t total = 0;
    for (const shape *one : shapes)
        total += one->sides(); // CULPRIT
    return total;
}

int main()
{
    auto *room = static_cast<char *>(allocate(size_t{SHAPES} * ROOM));
    uint32_t *order = random_cycle(SHAPES);
    std::vector<shape *> shapes(SHAPES);
    for (size_t i = 0; i < SHAPES; i++) {
        void *place = room + size_t{order[i]} * ROOM;
        shapes[i] = i % 4096 ? static_cast<shape *>(new (place) triangle) : new (place) square;
    }
    REPEAT(count_sides(shapes), SHAPES);
}
