// One ring for each CPU, which all events on that CPU write to.
#pragma once

#include "host.h"

#include "whystall/error.h"

struct ring {
    int cpu, descriptor;
    struct perf_event_mmap_page *control;
    const uint8_t *bytes;
};

struct rings {
    struct ring *items;
    size_t count;
    size_t size; // Of each
};

// Halves the size until the limit on locked memory allows it, down to `least`.
bool rings_init(struct rings *rings, size_t size, size_t least, struct error *error);
void rings_deinit(struct rings *rings);
// Hands over each new record in one piece. The bytes last for the call.
void rings_drain(struct rings *rings, void (*accept)(void *context, const void *bytes, size_t size),
                 void *context);
