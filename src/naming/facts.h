// Works out what each value points to.
#pragma once

#include "path.h"
#include "values.h"

enum fact_kind {
    FACT_NONE, // Not reached yet
    FACT_NUMBER,
    FACT_POINTER,
    FACT_CONFLICT, // It points to different things on different paths
};

// A part of an offset that varies: `node`, whose first value is `first`, times `scale`.
struct term {
    uint32_t node;
    uint64_t scale;
    int64_t first;
};

// What a position is counted from: a variable, or else the pointer that a load gave.
struct origin {
    struct variable_part variable;
    uint32_t load; // A node, or NODE_ZERO
};

enum { MOST_TERMS = 2 };

// A number has only the offset and the stride of `position`; an unknown one has stride 1.
struct fact {
    enum fact_kind kind;
    struct position position;
    int64_t alternative; // Unless 0, the offset is sometimes greater by this
    struct origin origin;
    struct term terms[MOST_TERMS];
    bool drifts; // The terms do not account for all that varies
};

struct facts {
    const struct values *values;
    const struct function_debug *debug;
    struct fact *of_nodes;
    uint64_t *steps;      // By node: how far a loop moves it each time, or 0
    uint32_t *sole_heirs; // By type: the one class derived from it, or NO_INDEX
};

struct site {
    uint32_t block, instruction;
};

struct access {
    struct fact fact;
    struct path path;
};

void facts_init(struct facts *facts, const struct values *values, struct arena *arena);
// False if nothing is known of these bytes.
bool facts_access(const struct facts *facts, struct value address, struct site site, uint64_t size,
                  struct access *access);
// The best that is known of a value there.
struct fact facts_at(const struct facts *facts, struct value value, struct site site);
// The path to the other bytes that an access with an alternative may touch.
bool facts_other_path(const struct facts *facts, const struct fact *fact, uint64_t size,
                      struct path *path);
struct fact fact_in_variable(struct variable_part variable);
uint64_t common_stride(uint64_t left, uint64_t right);
uint64_t magnitude(uint64_t difference);

static inline struct fact fact_number(uint64_t offset, uint64_t stride)
{
    return (struct fact){.kind = FACT_NUMBER,
                         .position = {NO_INDEX, false, (int64_t)offset, stride}};
}

static inline struct fact fact_plus(struct fact fact, uint64_t offset)
{
    fact.position.offset = (int64_t)((uint64_t)fact.position.offset + offset);
    return fact;
}
