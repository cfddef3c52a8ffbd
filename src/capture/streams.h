// The events that have been asked for, and the streams of samples behind them.
#pragma once

#include "attachment.h"

struct stream {
    struct plan plan;
    struct attachment attachment; // Closed while no chosen event needs it
    uint64_t sampled_nanoseconds;
};

struct streams {
    struct scope *scope;
    const struct planner *planner;
    struct sampling sampling;
    bool paused;
    uint64_t clock; // The sampled times are counted up to here
    struct stream *items[MAX_STREAMS];
    size_t count;
    struct event events[MAX_EVENTS];
    size_t event_count;
};

void streams_deinit(struct streams *streams);
// On failure nothing changes.
bool streams_select(struct streams *streams, const char *const *names, size_t count,
                    size_t *indices, struct error *error);
bool streams_set_sampling(struct streams *streams, struct sampling sampling, struct error *error);
void streams_set_paused(struct streams *streams, bool paused);
void streams_zero(struct streams *streams);
void streams_describe(struct streams *streams, struct run *run);
// The kernel lowers this by itself when samples take too long.
uint32_t streams_max_frequency(void);
