#include "studies.h"

#include "whystall/shared.h"
#include "whystall/system.h"

enum {
    STUDIED_FUNCTIONS = 64,
    ESTIMATED_FUNCTIONS = 1024, // An estimated event has weight only where there is an annotation
    HEADLINE_FUNCTIONS = 4,
    PREPARED_PER_MILLE = 5, // From this share on, debug information is read ahead of need
    REPEAT_DUTY = 250, // Restudies take this fraction of the time, which functions share by weight
    LONGEST_REST_SECONDS = 60,
    AMPLE_SAMPLES = 4096, // More samples than this rarely change a diagnosis
};

static void study_deinit(struct study *study)
{
    shared_release(study->annotation);
    shared_release(study->plan);
    *study = (struct study){0};
}

void studies_deinit(struct studies *studies)
{
    for (size_t i = 0; i < studies->list.count; i++)
        study_deinit(&studies->list.items[i]);
    VECTOR_DEINIT(&studies->list);
}

static bool is_stale(const struct study *study, uint64_t samples, double share,
                     const struct material *material)
{
    if (material->settled || samples == study->samples)
        return samples != study->samples;
    uint64_t fewer = MIN(samples, study->samples), more = MAX(samples, study->samples);
    if (fewer < AMPLE_SAMPLES && more >= fewer * (share >= 0.1 ? 2 : 4))
        return true;
    double rest = MAX((double)study->cost * REPEAT_DUTY / share, 1e9);
    return (double)(system_now() - study->time) >= MIN(rest, LONGEST_REST_SECONDS * 1e9);
}

static void restudy(struct studies *studies, struct study *study, const struct material *material,
                    struct function_facts facts)
{
    uint64_t started = system_thread_time();
    struct debug_loans loans = {.resolver = studies->resolver};
    REPLACE_SHARED(study->annotation,
                   annotation_create(material->breakdown, facts, (struct call_path){0},
                                     debug_loans_finder(&loans)));
    debug_loans_deinit(&loans);
    if (studies->plans_fetches && !material->settled)
        REPLACE_SHARED(study->plan, fetch_plan_create(facts.listing, study->annotation->histogram));
    study->cost = system_thread_time() - started;
    study->time = system_now();
    study->epoch = material->epoch;
}

static enum progress update_study(struct studies *studies, struct study *study,
                                  const struct sampled_function *sampled, double share,
                                  const struct material *material, enum depth depth)
{
    struct function_facts facts = resolver_ask(studies->resolver, sampled->function, depth, false);
    enum progress progress = PROGRESS_NONE;
    if (!study->annotation || study->epoch != material->epoch ||
        !facts_equal(study->annotation->facts, facts))
        progress = PROGRESS_NEWS;
    else if (is_stale(study, sampled->self.samples, share, material))
        progress = PROGRESS_ROUTINE;
    if (progress != PROGRESS_NONE) {
        restudy(studies, study, material, facts);
        study->samples = sampled->self.samples;
    }
    facts_release(facts);
    return progress;
}

// Puts the studies in the order of `functions`, and drops those that are no longer among them.
static void reorder(struct studies *studies, const struct sampled_function *functions, size_t count)
{
    struct studies old = *studies;
    struct map old_by_key = {0};
    for (size_t i = 0; i < old.list.count; i++)
        map_insert(&old_by_key, old.list.items[i].key, NULL)->pointer = &old.list.items[i];
    studies->list.items = NULL;
    VECTOR_DEINIT(&studies->list);
    for (size_t i = 0; i < count; i++) {
        struct study study = {.key = functions[i].function->id.key};
        struct study *known = map_find_pointer(&old_by_key, study.key);
        if (known && known->key) {
            study = *known;
            *known = (struct study){0};
        }
        VECTOR_PUSH(&studies->list, study);
    }
    map_deinit(&old_by_key);
    studies_deinit(&old);
}

enum progress studies_update(struct studies *studies, const struct material *material,
                             bool (*may_continue)(void *context), void *context)
{
    size_t count = 0;
    const struct sampled_function *functions = breakdown_functions(material->breakdown, &count);
    while (count && !functions[count - 1].self.samples)
        count--;
    uint64_t whole = 0;
    for (size_t i = 0; i < count; i++)
        whole += functions[i].self.weight;
    if (!studies->covers_all)
        count = MIN(count, material->estimated ? ESTIMATED_FUNCTIONS : STUDIED_FUNCTIONS);
    reorder(studies, functions, count);

    enum progress progress = studies->epoch == material->epoch ? PROGRESS_NONE : PROGRESS_NEWS;
    for (size_t i = 0; i < count; i++) {
        struct count self = functions[i].self;
        // The first few samples say little about what is hot.
        bool hot = self.weight >= whole / 1000 * PREPARED_PER_MILLE &&
                   (self.samples >= 4 || material->settled);
        enum depth depth = hot                   ? DEPTH_TYPES
                           : studies->covers_all ? depth_for_samples(self.samples)
                                                 : DEPTH_CODE;
        double share = (double)MAX(self.weight, 1) / (double)MAX(whole, 1);
        enum progress step =
            update_study(studies, &studies->list.items[i], &functions[i], share, material, depth);
        if (step == PROGRESS_NONE)
            continue;
        bool noticed = material->settled || (step == PROGRESS_NEWS && i < HEADLINE_FUNCTIONS);
        progress = MAX(progress, noticed ? PROGRESS_NEWS : PROGRESS_ROUTINE);
        if (!may_continue(context))
            return PROGRESS_ABANDONED;
    }
    studies->epoch = material->epoch;
    return progress;
}

const struct annotation *studies_find(const struct studies *studies, uint64_t function_key,
                                      uint64_t epoch)
{
    for (size_t i = 0; i < studies->list.count; i++)
        if (studies->list.items[i].key == function_key && studies->list.items[i].epoch == epoch)
            return studies->list.items[i].annotation;
    return NULL;
}

struct analysis *studies_publish(const struct studies *studies)
{
    size_t count = studies->list.count;
    struct analysis *analysis = SHARED_NEW(struct analysis);
    struct fetch_plans *plans = SHARED_NEW(struct fetch_plans);
    const struct annotation **annotations =
        ARENA_NEW(shared_arena(analysis), const struct annotation *, count);
    struct planned_function *planned =
        ARENA_NEW(shared_arena(plans), struct planned_function, count);
    for (size_t i = 0; i < count; i++) {
        const struct study *study = &studies->list.items[i];
        annotations[i] = shared_hold(analysis, study->annotation);
        if (study->plan)
            planned[plans->count++] = (struct planned_function){
                .code = shared_hold(plans, study->annotation->facts.listing->code),
                .plan = shared_hold(plans, study->plan)};
    }
    plans->items = planned;
    analysis->epoch = studies->epoch;
    analysis->annotations = annotations;
    analysis->annotation_count = count;
    analysis->plans = shared_hold(analysis, plans);
    shared_release(plans);
    return analysis;
}
