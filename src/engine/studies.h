// Keeps annotations of the hottest functions fresh at little cost: each is redone only when its
// samples or facts have changed enough to matter.
#pragma once

#include "exchange.h"
#include "resolver.h"

struct study {
    uint64_t key, epoch;
    struct count self;   // The function's, when it was last made
    uint64_t whole;      // All functions' weight then
    uint64_t time, cost; // When it was last made, and in how much CPU time
    const struct annotation *annotation;
    const struct fetch_plan *plan;
};

struct studies {
    struct resolver *resolver;
    bool plans_fetches, covers_all;
    uint64_t epoch, epoch_time, next_round;
    VECTOR(struct study) list; // Hottest first
};

enum progress {
    PROGRESS_NONE,
    PROGRESS_ROUTINE,
    PROGRESS_NEWS, // Should not wait for the next refresh
    PROGRESS_ABANDONED,
};

enum progress studies_update(struct studies *studies, const struct material *material,
                             bool (*may_continue)(void *context), void *context);
// Lent, or NULL.
const struct annotation *studies_find(const struct studies *studies, uint64_t function_key,
                                      uint64_t epoch);
// A new shared value.
struct analysis *studies_publish(const struct studies *studies);
void studies_deinit(struct studies *studies);
