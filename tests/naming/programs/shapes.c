// A line with "field:" must have an access with each of those names, and none with another.
// A line with "says:" must have an access with that expression.
#include <stddef.h>
#include <stdint.h>

#define PROBE __attribute__((noinline, used))

struct node {
    long key;
    struct node *left, *right, *next;
};
struct vector {
    double x, y, z;
};
struct particle {
    int id;
    struct vector position, speed;
    float mass;
};
struct entry {
    uint32_t hash, value;
    const char *name;
    long hits;
};
struct table {
    size_t count;
    struct entry *entries;
    struct node **buckets;
    struct entry recent[8];
    long totals[4];
};
struct string {
    long length;
    long words[];
};
struct link {
    struct link *after;
};
struct task {
    struct link link;
    long priority, deadline;
};
typedef struct {
    int kind;
    union {
        struct node *node;
        short number;
    };
} cell;

struct job {
    struct task base;
    long cost;
};

struct entry registry[1024];
struct table shared_table;
volatile long sink;

PROBE long chase(struct node *node, long steps)
{
    while (steps--)
        node = node->next; // field: node.next says: node->next
    return node->key;      // field: node.key
}

PROBE struct node *search(struct node *node, long key)
{
    while (node && node->key != key)                       // field: node.key
        node = key < node->key ? node->left : node->right; // any: node.key node.left node.right
    return node;
}

PROBE double heights(const struct particle *particles, long count)
{
    double total = 0;
    for (long i = 0; i < count; i++)
        total += particles[i].speed.z; // field: particle.speed
    return total;
}

PROBE double every_third(const struct particle *particles, long count, long step)
{
    double total = 0;
    for (long i = 0; i < count; i += step)
        total += particles[i].mass; // field: particle.mass
    return total;
}

PROBE long indexed(struct table *table, long slot)
{
    return table->entries[slot].hits; // field: table.entries entry.hits
}

PROBE long chained(struct table *table, long slot)
{
    return table->buckets[slot]->left->key; // field: table.buckets node.left node.key
}

PROBE long gathered(const long *values, const uint32_t *indices, long i)
{
    return values[indices[i]]; // says: values[indices[i]]
}

PROBE long inner_array(struct table *table, long i)
{
    sink = table->totals[i];       // field: table.totals says: table->totals[i]
    return table->recent[i].value; // field: entry.value says: table->recent[i].value
}

PROBE long flexible(struct string *string, long i)
{
    return string->words[i]; // field: string.words says: string->words[i]
}

PROBE long globals(long i)
{
    shared_table.count++;    // field: table.count says: shared_table.count
    return registry[i].hits; // field: entry.hits says: registry[i].hits
}

PROBE long global_walk(long count)
{
    long total = 0;
    for (long i = 0; i < count; i++)
        total += registry[i].value; // field: entry.value
    return total;
}

PROBE long spilled(struct node **nodes, long count)
{
    long total = 0;
    for (long i = 0; i < count; i++) {
        struct node *volatile slot = nodes[i];
        total += slot->key; // field: node.key
    }
    return total;
}

static inline __attribute__((always_inline)) struct entry *find(struct table *table, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct entry *entry = &table->entries[at & 1023]; // any: table.entries
        if (entry->hash == hash)                          // field: entry.hash
            return entry;
    }
}

PROBE long through_inlining(struct table *table, uint32_t hash)
{
    struct entry *found = find(table, hash);
    return found->hits; // field: entry.hits
}

PROBE long from_void(void *context)
{
    struct particle *particle = context;
    return particle->id; // field: particle.id
}

PROBE long across_a_call(struct node *node, long (*visit)(long))
{
    long total = 0;
    while (node) {
        total += visit(total);
        node = node->right; // field: node.right
    }
    return total;
}

PROBE long anonymous(cell *cells, long i)
{
    return cells[i].node->key; // field: cell.node node.key
}

PROBE long inherited(struct job *job)
{
    return job->base.deadline; // field: task.deadline says: job->base.deadline
}

static inline __attribute__((always_inline)) long first(const long *number)
{
    return *number;
}

PROBE long neighbour(void *opaque)
{
    long key = first(opaque);
    return key + *(long *)((char *)opaque + 24); // says:
}

PROBE long dispatch(struct node *node, const unsigned char *code)
{
    for (long total = 0;;) {
        switch (*code++) {
        case 0:
            return total;
        case 1:
            node = node->left; // field: node.left
            break;
        case 2:
            total += node->key; // field: node.key
            break;
        case 3:
            total ^= node->next->key; // field: node.next node.key
            break;
        case 4:
            total *= 7;
            break;
        case 5:
            total -= 3;
            break;
        }
    }
}

// The bytes past a struct are not those of its neighbour in an array.
PROBE long beyond(struct link *link)
{
    return ((struct task *)link)->deadline; // any: task.deadline
}

PROBE long unknown_offset(struct node *node, long bytes)
{
    return *(long *)((char *)node + bytes); // any:
}

int main(void)
{
    return (int)shared_table.count;
}
