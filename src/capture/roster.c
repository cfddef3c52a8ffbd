#include "roster.h"

#include "proc.h"

#include "whystall/system.h"

// A thread is still sampled for a moment after its exit has been reported.
#define AFTERLIFE NANOSECONDS_PER_SECOND

static void destroy_task(struct task *task)
{
    map_deinit(&task->sample_ids);
    free(task);
}

void roster_deinit(struct roster *roster)
{
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&roster->threads, &position));)
        destroy_task(entry->value.pointer);
    map_deinit(&roster->threads);
    map_deinit(&roster->processes);
}

static struct task *find(const struct roster *roster, int32_t tid)
{
    return map_find_pointer(&roster->threads, (uint64_t)tid);
}

static void remove_task(struct roster *roster, struct task *task)
{
    union map_value *threads = map_find(&roster->processes, (uint64_t)task->pid);
    if (task->announced && threads && --threads->number == 0)
        map_remove(&roster->processes, (uint64_t)task->pid);
    map_remove(&roster->threads, (uint64_t)task->tid);
    destroy_task(task);
}

struct task *roster_add(struct roster *roster, int32_t pid, int32_t tid)
{
    struct task *task = find(roster, tid);
    if (task && task->pid == pid)
        return task;
    if (task)
        remove_task(roster, task);
    task = memory_allocate(1, sizeof *task);
    *task = (struct task){.pid = pid, .tid = tid};
    map_insert(&roster->threads, (uint64_t)tid, NULL)->pointer = task;
    return task;
}

// True if it is the first of its process.
static bool count_in(struct roster *roster, struct task *task)
{
    if (task->announced)
        return false;
    task->announced = true;
    return map_insert(&roster->processes, (uint64_t)task->pid, NULL)->number++ == 0;
}

static void announce_name(int32_t pid, int32_t tid, uint64_t time, struct record_sink sink)
{
    // PID 0 is a CPU's idle task, which /proc does not show.
    struct task_stat stat = {.name = "swapper"};
    if (pid && !proc_read_stat(pid, tid, &stat))
        return;
    struct record record = {
        .type = RECORD_NAME, .pid = pid, .tid = tid, .time = time, .name = {.text = stat.name}};
    sink.accept(sink.context, &record);
}

static void announce(struct roster *roster, struct task *task, uint64_t time,
                     struct record_sink sink)
{
    if (task->announced)
        return;
    bool first = count_in(roster, task);
    // The main thread gives the process its name.
    if (first && task->tid != task->pid)
        announce_name(task->pid, task->pid, time, sink);
    announce_name(task->pid, task->tid, time, sink);
    if (first)
        proc_read_mappings(task->pid, time, sink);
}

void roster_announce(struct roster *roster, uint64_t time, struct record_sink sink)
{
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&roster->threads, &position));)
        announce(roster, entry->value.pointer, time, sink);
}

static void sweep(struct roster *roster, uint64_t time)
{
    VECTOR(struct task *) gone = {0};
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&roster->threads, &position));) {
        struct task *task = entry->value.pointer;
        if (task->exit_time && task->exit_time + AFTERLIFE < time)
            VECTOR_PUSH(&gone, task);
    }
    for (size_t i = 0; i < gone.count; i++)
        remove_task(roster, gone.items[i]);
    VECTOR_DEINIT(&gone);
    roster->next_sweep = time + AFTERLIFE;
}

// The lost records may have told of new code. This waits while losses go on, as it adds to the
// load.
static void refresh_if_stale(struct roster *roster, uint64_t time)
{
    if (!roster->stale || time < roster->next_refresh)
        return;
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&roster->threads, &position));)
        ((struct task *)entry->value.pointer)->announced = false;
    map_clear(&roster->processes);
    roster->stale = false;
    roster->next_refresh = time + NANOSECONDS_PER_SECOND;
}

static bool note_fork(struct roster *roster, const struct record *record, struct record_sink sink)
{
    announce(roster, roster_add(roster, record->parent.pid, record->parent.tid), record->time,
             sink);
    struct task *known = find(roster, record->tid);
    if (known && !known->exit_time && known->pid == record->pid && record->pid != record->tid)
        return false;
    if (known)
        remove_task(roster, known);
    count_in(roster, roster_add(roster, record->pid, record->tid));
    return true;
}

static bool note_exit(struct roster *roster, const struct record *record)
{
    if (record->time >= roster->next_sweep)
        sweep(roster, record->time);
    struct task *task = find(roster, record->tid);
    if (!task || task->exit_time)
        return false;
    task->exit_time = record->time;
    return true;
}

static bool is_chosen_event(struct task *task, const struct sample *sample, uint64_t first_id)
{
    uint64_t key = (uint64_t)sample->cpu << 8 | sample->stream;
    uint64_t *chosen = &map_insert(&task->sample_ids, key, NULL)->number;
    // IDs only grow, so a lower one is from before the stream was opened again.
    if (sample->event_id < first_id)
        return true;
    if (!*chosen || *chosen < first_id)
        *chosen = sample->event_id;
    return *chosen == sample->event_id;
}

bool roster_note(struct roster *roster, const struct record *record, uint64_t first_id,
                 struct record_sink sink)
{
    refresh_if_stale(roster, record->time);
    if (record->type == RECORD_FORK)
        return note_fork(roster, record, sink);
    if (record->type == RECORD_EXIT)
        return note_exit(roster, record);
    struct task *task = roster_add(roster, record->pid, record->tid);
    if (record->type == RECORD_NAME && record->name.exec) {
        // A thread that calls exec takes the place of the main thread, which has just exited.
        task->exit_time = 0;
        map_clear(&task->sample_ids);
        count_in(roster, task);
    }
    announce(roster, task, record->time, sink);
    return record->type != RECORD_SAMPLE || is_chosen_event(task, &record->sample, first_id);
}
