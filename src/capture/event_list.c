#include "libpfm.h"
#include "plan.h"

#include "whystall/capture.h"
#include "whystall/vector.h"

struct listing {
    struct planner planner;
    bool permitted;
    struct event cycles;
    struct arena *arena;
    VECTOR(struct event_choice) choices;
};

static void add_probed(struct listing *listing, const struct named_event *named)
{
    struct plan plan = {0};
    struct error unused;
    bool available =
        listing->permitted && plan_event(&listing->planner, named->name, &plan, &unused);
    if (!listing->permitted) {
        text_copy(plan.event.requested, EVENT_NAME_SIZE, named->name);
        text_copy(plan.event.name, EVENT_NAME_SIZE, named->name);
        text_copy(plan.event.note, sizeof plan.event.note, "sampling is not allowed");
    }
    if (named->kind == EVENT_CYCLES)
        listing->cycles = plan.event;
    struct event_choice choice = {plan.event, available, named->description};
    VECTOR_PUSH(&listing->choices, choice);
}

// There are hundreds, so each is tried only when it is chosen.
static void add_unprobed(void *context, const char *name, const char *description)
{
    struct listing *listing = context;
    struct event_choice choice = {.available = true,
                                  .description = arena_string(listing->arena, description)};
    text_copy(choice.event.requested, EVENT_NAME_SIZE, name);
    text_copy(choice.event.name, EVENT_NAME_SIZE, name);
    VECTOR_PUSH(&listing->choices, choice);
}

static void add_native(struct listing *listing)
{
    const struct core_pmus *cores = &listing->planner.cores;
    for (size_t i = 0; i < cores->count; i++) {
        const char *pmu = cores->items[i].name;
        struct names names = pmu_list_events(&cores->items[i], listing->arena);
        for (size_t j = 0; j < names.count; j++)
            add_unprobed(listing, arena_format(listing->arena, "%s/%s/", pmu, names.items[j]),
                         "Named by the kernel");
    }
    libpfm_list(add_unprobed, listing);
}

struct event_choices capture_list_events(bool native, struct arena *arena)
{
    struct listing listing = {.arena = arena};
    struct error unused;
    listing.permitted = planner_init(&listing.planner, &unused);
    for (const struct named_event *named = named_events; named->name; named++)
        if (named->description)
            add_probed(&listing, named);
    size_t probed_count = listing.choices.count;
    if (native && listing.permitted && listing.cycles.source == EVENT_HARDWARE)
        add_native(&listing);
    struct event_choices choices = {VECTOR_COPY_TO_ARENA(&listing.choices, arena),
                                    listing.choices.count, probed_count};
    VECTOR_DEINIT(&listing.choices);
    return choices;
}
