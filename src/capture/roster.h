// The threads and processes that are being followed. The kernel reports only changes, so one that
// was there before is announced from /proc, ahead of its first record.
#pragma once

#include "whystall/map.h"
#include "whystall/record.h"

struct task {
    int32_t pid, tid;
    bool announced;
    uint64_t exit_time;    // 0 while it lives
    struct map sample_ids; // For each stream and CPU, the one event whose samples count
};

struct roster {
    struct map threads;   // Each TID's task
    struct map processes; // How many announced threads each PID has
    uint64_t next_sweep, next_refresh;
    bool stale; // Records were lost, so every process is to be announced again
};

void roster_deinit(struct roster *roster);
struct task *roster_add(struct roster *roster, int32_t pid, int32_t tid);
// Announces the threads that were added and have had no record yet.
void roster_announce(struct roster *roster, uint64_t time, struct record_sink sink);
// Follows a record. False if it repeats another: a thread that is born during attach can have an
// event twice. `first_id` is the lowest ID that a sample's stream has open now.
bool roster_note(struct roster *roster, const struct record *record, uint64_t first_id,
                 struct record_sink sink);
