// Chooses the samples that are kept whole. They are kept in bursts, and a burst's fate follows from
// its first sample alone, so that thinning a recording again drops nothing that it would have kept.
#pragma once

#include "whystall/map.h"
#include "whystall/snapshot.h"
#include "whystall/vector.h"

struct burst {
    const struct evidence_block *block;
    uint64_t lot; // Decides how long it survives thinning
    bool taken;   // By a segment
};

struct stream_evidence {
    VECTOR(struct burst) bursts;
    VECTOR(struct kept_sample) open;
    unsigned sparseness; // One burst in 2^sparseness is kept for the whole run
    size_t to_skip;
    uint64_t last_burst_time;
    struct map sequences; // The last of each thread, while no sample has been missed
};

struct evidence_keeper {
    bool keeps_latest; // So that code which only now runs has evidence at once
    uint64_t chain_count;
    struct stream_evidence streams[MAX_STREAMS];
};

void evidence_clear(struct evidence_keeper *keeper);
// The samples before and after now are not neighbours.
void evidence_note_gap(struct evidence_keeper *keeper);
// NULL if the sample is not kept. The caller adds its location.
struct kept_sample *evidence_offer(struct evidence_keeper *keeper, const struct record *record);
void evidence_add_block(struct evidence_keeper *keeper, const struct evidence_block *block);

// Both set the snapshot's evidence: all of it, or what no segment has had.
void evidence_share(struct evidence_keeper *keeper, struct snapshot *snapshot);
void evidence_take_new(struct evidence_keeper *keeper, struct snapshot *segment);
