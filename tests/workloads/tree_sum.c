// A recursive walk of a tree whose nodes lie in random order.
// expect: verdict=load-miss level=L3|DRAM field=tree.value|tree.left|tree.right
#include "workload.h"

struct tree {
    struct tree *left, *right;
    uint64_t value, spare;
};

enum { NODES = 1 << 22 };

KERNEL uint64_t sum(const struct tree *tree)
{
    if (!tree)
        return 0;
    return tree->value + sum(tree->left) + sum(tree->right); // CULPRIT
}

int main(void)
{
    struct tree *nodes = allocate(NODES * sizeof *nodes);
    uint32_t *order = random_cycle(NODES);
    for (size_t i = 1; i < NODES; i++) {
        struct tree *parent = &nodes[order[(i - 1) / 2]];
        *(i % 2 ? &parent->left : &parent->right) = &nodes[order[i]];
    }
    REPEAT(sum(&nodes[order[0]]), NODES);
}
