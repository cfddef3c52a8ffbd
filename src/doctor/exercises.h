// Small loops in which one known instruction causes an event.
#pragma once

#include "whystall/event.h"

enum { EXERCISE_INSTRUCTION_BYTES = 4 };

struct exercise {
    const char *culprit_name;
    uint64_t start, culprit, end; // After the culprit, every instruction has the same size
    void (*run)(void *memory);    // Never returns
};

struct exercise exercise_for(enum event_kind kind);

// Memory to run them on, with its cache lines linked in a random order.
struct exercise_memory {
    void *start;
    size_t size;
};

// False if there is no room.
bool exercise_memory_init(struct exercise_memory *memory);
void exercise_memory_deinit(struct exercise_memory *memory);
