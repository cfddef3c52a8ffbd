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
    size_t size;     // Of each
    uint8_t *joined; // For a record that wraps around
};

// Halves the size until the limit on locked memory allows it, down to `least`.
bool rings_init(struct rings *rings, size_t size, size_t least, struct error *error);
void rings_deinit(struct rings *rings);

struct ring_reader {
    // Gets a record in one piece, which lasts for the call, and returns its time or 0.
    uint64_t (*accept)(void *context, const void *bytes, size_t size);
    void *context;
};

#define RINGS_EMPTY UINT64_MAX

// Hands over about `portion` bytes from each ring. Returns a time that no record left in them is
// older than, or RINGS_EMPTY.
uint64_t rings_drain(struct rings *rings, size_t portion, struct ring_reader reader);
