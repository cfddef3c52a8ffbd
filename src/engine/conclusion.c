#include "conclusion.h"

#include "whystall/shared.h"
#include "whystall/vector.h"

// Below the reports' 1%, since analysis moves the shares of an estimated event.
#define ANALYSED_SHARE 0.005

struct task {
    const struct function *function;
    enum depth depth;
    bool annotated;
};

typedef VECTOR(struct task) task_list;

static const struct summary *summarize(struct resolver *resolver, const struct breakdown *breakdown,
                                       const task_list *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        resolver_prepare(resolver, tasks->items[i].function, tasks->items[i].depth);
    VECTOR(const struct annotation *) annotations = {0};
    struct debug_loans loans = {.resolver = resolver};
    for (size_t i = 0; i < tasks->count; i++) {
        const struct task *task = &tasks->items[i];
        struct function_facts facts = resolver_await(resolver, task->function, task->depth);
        if (task->annotated)
            VECTOR_PUSH(&annotations, annotation_create(breakdown, facts, (struct call_path){0},
                                                        debug_loans_finder(&loans)));
        facts_release(facts);
    }
    const struct summary *summary = summary_create(breakdown, annotations.items, annotations.count);
    for (size_t i = 0; i < annotations.count; i++)
        shared_release(annotations.items[i]);
    VECTOR_DEINIT(&annotations);
    debug_loans_deinit(&loans);
    return summary;
}

static bool shows_estimate(const struct summary *summary)
{
    for (size_t i = 0; i < summary->filter.event_count; i++)
        if (summary->run->events[summary->filter.events[i]].source == EVENT_ESTIMATED)
            return true;
    return false;
}

static void find_heavy(const struct summary *summary, struct map *heavy)
{
    double least = ANALYSED_SHARE * (double)summary->whole[0].weight;
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function_row *row = &summary->functions[i];
        if (row->self[0].weight && (double)row->self[0].weight >= least)
            map_insert(heavy, row->function->id.key, NULL);
    }
}

// An estimated event has weight only in annotated functions, so all of them need at least that.
static void plan(const struct breakdown *breakdown, const struct report_scope *scope,
                 const struct map *heavy, bool estimated, task_list *tasks)
{
    size_t count = 0;
    const struct sampled_function *functions = breakdown_functions(breakdown, &count);
    tasks->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct function *function = functions[i].function;
        uint64_t samples = functions[i].self.samples;
        struct task task = {.function = function,
                            .depth = scope->tree ? DEPTH_LINES : DEPTH_CODE,
                            .annotated = estimated && samples};
        if (map_find(heavy, function->id.key) || (scope->all_functions && samples) ||
            (scope->symbol && scope->symbol_matches(function, scope->symbol))) {
            task.depth = depth_for_samples(samples);
            task.annotated = true;
        }
        if (task.annotated || task.depth > DEPTH_CODE)
            VECTOR_PUSH(tasks, task);
    }
}

const struct summary *conclude(struct resolver *resolver, const struct breakdown *breakdown,
                               const struct report_scope *scope)
{
    const struct summary *summary = summary_create(breakdown, NULL, 0);
    bool estimated = shows_estimate(summary);
    struct report_scope needed = *scope;
    needed.tree = scope->lines || (scope->tree && summary->has_stacks);
    task_list tasks = {0};
    struct map heavy = {0};
    if (estimated) {
        plan(breakdown, &(struct report_scope){0}, &heavy, true, &tasks);
        shared_release(summary);
        summary = summarize(resolver, breakdown, &tasks);
    }
    if (!scope->counts_only)
        find_heavy(summary, &heavy);
    plan(breakdown, &needed, &heavy, estimated, &tasks);
    shared_release(summary);
    summary = summarize(resolver, breakdown, &tasks);
    map_deinit(&heavy);
    VECTOR_DEINIT(&tasks);
    return summary;
}
