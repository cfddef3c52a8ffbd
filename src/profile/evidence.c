#include "evidence.h"

#include "whystall/shared.h"
#include "whystall/system.h"

// A live sample that is kept is also replayed, and the target's memory read for it. So bursts that
// are kept only for being the latest come just often enough to cover the recent seconds.
#define LEAST_BURST_SPACING (80 * NANOSECONDS_PER_MILLISECOND)

enum {
    BURST_SAMPLES = 64,
    MAX_SPREAD_BURSTS = 384,
    MAX_LATEST_BURSTS = 64,
    MAX_CHAINS = 4096,
    CHAIN_BITS = 24,
};

typedef VECTOR(const struct evidence_block *) block_list;

void evidence_clear(struct evidence_keeper *keeper)
{
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        struct stream_evidence *stream = &keeper->streams[i];
        for (size_t j = 0; j < stream->bursts.count; j++)
            shared_release(stream->bursts.items[j].block);
        free(stream->bursts.items);
        free(stream->open.items);
        map_deinit(&stream->sequences);
        *stream = (struct stream_evidence){0};
    }
}

void evidence_note_gap(struct evidence_keeper *keeper)
{
    for (size_t i = 0; i < MAX_STREAMS; i++)
        map_clear(&keeper->streams[i].sequences);
}

static uint64_t draw_lot(uint64_t time, uint64_t ip)
{
    return hash_combine(time, ip);
}

static bool is_spread(const struct stream_evidence *stream, uint64_t lot)
{
    return (lot & ((UINT64_C(1) << stream->sparseness) - 1)) == 0;
}

static size_t count_spread(const struct stream_evidence *stream)
{
    size_t count = 0;
    for (size_t i = 0; i < stream->bursts.count; i++)
        count += is_spread(stream, stream->bursts.items[i].lot);
    return count;
}

// Takes over the reference.
static void add_burst(const struct evidence_keeper *keeper, struct stream_evidence *stream,
                      const struct evidence_block *block)
{
    uint64_t lot = draw_lot(block->samples->time, block->samples->ip);
    VECTOR_PUSH(&stream->bursts, (struct burst){.block = block, .lot = lot});
    while (stream->sparseness < 63 && count_spread(stream) > MAX_SPREAD_BURSTS)
        stream->sparseness++;
    size_t latest = keeper->keeps_latest ? MAX_LATEST_BURSTS : 0;
    size_t kept = 0;
    for (size_t i = 0; i < stream->bursts.count; i++) {
        if (is_spread(stream, stream->bursts.items[i].lot) || i + latest >= stream->bursts.count)
            stream->bursts.items[kept++] = stream->bursts.items[i];
        else
            shared_release(stream->bursts.items[i].block);
    }
    stream->bursts.count = kept;
}

static const struct evidence_block *copy_open(const struct stream_evidence *stream)
{
    struct evidence_block *block = SHARED_NEW(struct evidence_block);
    block->samples = VECTOR_COPY_TO_ARENA(&stream->open, shared_arena(block));
    block->count = stream->open.count;
    block->of_one_process = true;
    for (size_t i = 1; i < block->count; i++)
        block->of_one_process &= block->samples[i].pid == block->samples->pid;
    return block;
}

static void close_burst(const struct evidence_keeper *keeper, struct stream_evidence *stream)
{
    if (stream->open.count)
        add_burst(keeper, stream, copy_open(stream));
    stream->open.count = 0;
}

static uint64_t next_sequence(struct evidence_keeper *keeper, struct stream_evidence *stream,
                              int32_t tid)
{
    if (stream->sequences.count > MAX_CHAINS)
        map_clear(&stream->sequences);
    uint64_t *last = &map_insert(&stream->sequences, (uint32_t)tid, NULL)->number;
    // Each chain has a range of numbers to itself, and ends before it would leave that.
    if (!*last || *last >> (CHAIN_BITS - 1) & 1)
        *last = ++keeper->chain_count << CHAIN_BITS;
    return ++*last;
}

static bool wants_burst(const struct evidence_keeper *keeper, const struct stream_evidence *stream,
                        const struct record *record)
{
    if (is_spread(stream, draw_lot(record->time, record->sample.ip)))
        return true;
    return keeper->keeps_latest && record->time - stream->last_burst_time >= LEAST_BURST_SPACING;
}

struct kept_sample *evidence_offer(struct evidence_keeper *keeper, const struct record *record)
{
    const struct sample *sample = &record->sample;
    struct stream_evidence *stream = &keeper->streams[sample->stream];
    bool tells = sample->registers.known || sample->measured.address ||
                 sample->measured.data_source || sample->measured.latency_cycles;
    if (stream->open.count == BURST_SAMPLES)
        close_burst(keeper, stream);
    if (!stream->open.count && !stream->to_skip && !wants_burst(keeper, stream, record))
        stream->to_skip = BURST_SAMPLES;
    if (stream->to_skip || !tells) {
        stream->to_skip -= MIN(stream->to_skip, 1);
        map_clear(&stream->sequences);
        return NULL;
    }
    if (!stream->open.count)
        stream->last_burst_time = record->time;
    uint64_t sequence = next_sequence(keeper, stream, record->tid);
    VECTOR_PUSH(&stream->open, (struct kept_sample){.pid = record->pid,
                                                    .tid = record->tid,
                                                    .stream = sample->stream,
                                                    .exact = sample->exact,
                                                    .sequence = sequence,
                                                    .time = record->time,
                                                    .period = sample->period,
                                                    .ip = sample->ip,
                                                    .registers = sample->registers,
                                                    .measured = sample->measured});
    return &stream->open.items[stream->open.count - 1];
}

void evidence_add_block(struct evidence_keeper *keeper, const struct evidence_block *block)
{
    if (block->count)
        add_burst(keeper, &keeper->streams[block->samples->stream], shared_retain(block));
}

static int compare_age(const void *left, const void *right)
{
    const struct kept_sample *a = (*(const struct evidence_block *const *)left)->samples;
    const struct kept_sample *b = (*(const struct evidence_block *const *)right)->samples;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

static void hand_over(block_list *blocks, struct snapshot *snapshot)
{
    VECTOR_SORT(blocks, compare_age);
    snapshot->evidence = VECTOR_COPY_TO_ARENA(blocks, shared_arena(snapshot));
    snapshot->evidence_count = blocks->count;
    VECTOR_DEINIT(blocks);
}

void evidence_share(struct evidence_keeper *keeper, struct snapshot *snapshot)
{
    block_list blocks = {0};
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        const struct stream_evidence *stream = &keeper->streams[i];
        for (size_t j = 0; j < stream->bursts.count; j++)
            VECTOR_PUSH(&blocks, shared_hold(snapshot, stream->bursts.items[j].block));
        if (stream->open.count) {
            const struct evidence_block *block = copy_open(stream);
            VECTOR_PUSH(&blocks, shared_hold(snapshot, block));
            shared_release(block);
        }
    }
    hand_over(&blocks, snapshot);
}

void evidence_take_new(struct evidence_keeper *keeper, struct snapshot *segment)
{
    block_list blocks = {0};
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        struct stream_evidence *stream = &keeper->streams[i];
        close_burst(keeper, stream);
        for (size_t j = 0; j < stream->bursts.count; j++) {
            struct burst *burst = &stream->bursts.items[j];
            if (!burst->taken && is_spread(stream, burst->lot))
                VECTOR_PUSH(&blocks, shared_hold(segment, burst->block));
            burst->taken = true;
        }
    }
    hand_over(&blocks, segment);
}
