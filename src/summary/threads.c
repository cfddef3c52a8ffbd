// Each thread's share of the event, and of its own life that it spent on a CPU.
#include "estimate.h"
#include "whole_summary.h"

#include "whystall/map.h"
#include "whystall/shared.h"

#include <stdlib.h>

// Hidden kernel time is known only for the whole target. More than this cannot be shared out.
#define NEGLIGIBLE_HIDDEN_SHARE 0.05

struct entry {
    struct thread_row row;
    struct count clock; // Its samples of the event that tells CPU time
    struct remainder remainder;
    uint64_t process_weight;
};

// The timer tells CPU time exactly. So, nearly, do cycles sampled at a frequency.
static const struct event *find_clock(const struct breakdown *breakdown)
{
    const struct event *best = NULL;
    for (size_t i = 0; i < breakdown->run.event_count; i++) {
        const struct event *event = &breakdown->run.events[i];
        bool tells = event->kind == EVENT_TIME || is_estimated(event) ||
                     (event->kind == EVENT_CYCLES && breakdown->run.frequency);
        if (tells && (!best || (event->active != best->active
                                    ? event->active
                                    : event->sampled_nanoseconds > best->sampled_nanoseconds)))
            best = event;
    }
    return best;
}

// The part of the window during which the clock was sampled, or 0 if that is unknown.
static double sampled_part(const struct summary *summary, const struct event *clock)
{
    const struct run *run = summary->run;
    if (summary->filter.window != WINDOW_ALL)
        return run->status == TARGET_RECORDED || run->status == TARGET_EXITED ||
               (clock->active && !run->paused);
    if (!clock->sampled_nanoseconds || !summary->nanoseconds)
        return 1;
    return MIN((double)clock->sampled_nanoseconds / (double)summary->nanoseconds, 1);
}

static void share_time(struct entry *entry, const struct whole_summary *whole,
                       const struct event *clock)
{
    const struct summary *summary = &whole->summary;
    const struct thread *thread = entry->row.thread;
    uint64_t start = MAX(thread->started, whole->breakdown->window_start);
    uint64_t end = MIN(thread->ended ? thread->ended : UINT64_MAX, summary->snapshot->ended);
    entry->row.cpu_share = entry->row.off_cpu_share = -1;
    if (!clock || !thread->tid || end <= start)
        return;
    double life = (double)(end - start) * sampled_part(summary, clock);
    if (life <= 0)
        return;
    double busy = clock->kind == EVENT_CYCLES
                      ? (double)entry->clock.samples * 1e9 / summary->run->frequency
                      : (double)entry->clock.weight;
    double hidden = summary->run->hidden_kernel_share;
    bool known = hidden <= NEGLIGIBLE_HIDDEN_SHARE ||
                 (summary->snapshot->thread_count == 1 && hidden < 1 - NEGLIGIBLE_HIDDEN_SHARE);
    entry->row.cpu_share = MIN(busy / (known ? 1 - hidden : 1) / life, 1);
    if (known)
        entry->row.off_cpu_share = 1 - entry->row.cpu_share;
}

static void count_cells(struct entry *entries, const struct whole_summary *whole,
                        const struct event *clock)
{
    const struct breakdown *breakdown = whole->breakdown;
    const struct snapshot *snapshot = breakdown->snapshot;
    const struct event *event = breakdown_event(breakdown, 0);
    for (size_t i = 0; i < snapshot->cell_count; i++) {
        const struct cell *cell = &snapshot->cells[i];
        struct entry *entry = &entries[cell->thread];
        struct count count = cell_in_window(cell, breakdown->filter.window);
        if (clock && cell->stream == clock->stream)
            count_add(&entry->clock, count);
        if (cell->stream != event->stream)
            continue;
        if (is_estimated(event))
            count = count_scale(count,
                                count_share(whole->rollups[0]->self[cell->frame],
                                            breakdown->rollups[0]->self[cell->frame]),
                                &entry->remainder);
        count_add(&entry->row.count, count);
    }
}

static void weigh_processes(struct entry *entries, size_t count)
{
    struct map weights = {0};
    for (size_t i = 0; i < count; i++)
        map_insert(&weights, (uint32_t)entries[i].row.thread->pid, NULL)->number +=
            entries[i].row.count.weight;
    for (size_t i = 0; i < count; i++)
        entries[i].process_weight =
            map_insert(&weights, (uint32_t)entries[i].row.thread->pid, NULL)->number;
    map_deinit(&weights);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    const struct thread *first = a->row.thread, *second = b->row.thread;
    if (a->process_weight != b->process_weight)
        return COMPARE(b->process_weight, a->process_weight);
    if (first->pid != second->pid)
        return COMPARE(first->pid, second->pid);
    int order = count_compare(a->row.count, b->row.count);
    return order                       ? order
           : first->tid != second->tid ? COMPARE(first->tid, second->tid)
                                       : COMPARE(first->started, second->started);
}

void list_threads(struct whole_summary *whole)
{
    const struct snapshot *snapshot = whole->summary.snapshot;
    size_t count = snapshot->thread_count;
    const struct event *clock = find_clock(whole->breakdown);
    struct entry *entries = memory_allocate(count, sizeof *entries);
    count_cells(entries, whole, clock);
    for (size_t i = 0; i < count; i++) {
        entries[i].row.thread = &snapshot->threads[i];
        share_time(&entries[i], whole, clock);
    }
    weigh_processes(entries, count);
    memory_sort(entries, count, sizeof *entries, compare_entries);
    struct thread_row *rows = ARENA_NEW(shared_arena(whole), struct thread_row, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = entries[i].row;
    free(entries);
    whole->summary.threads = rows;
    whole->summary.thread_count = count;
}
