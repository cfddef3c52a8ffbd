#include "plan.h"

#include "attributes.h"
#include "libpfm.h"
#include "probe.h"
#include "refusal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ALL_MEASURES (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)
#define NO_COUNTERS "no hardware counters"
#define NEEDS_KERNEL "it needs permission to sample the kernel"
#define LIST_REMEDY "`whystall events` lists what can be sampled here."

// Level 3 has one counter to run on, so the events that may be sampled together ask for 2.
enum { SHARED_PRECISION = 2, BEST_PRECISION = 3 };

// One event's planning. The functions that try something return NULL, or why it cannot be had.
struct attempt {
    const struct planner *planner;
    struct plan *plan;
    char name[EVENT_NAME_SIZE]; // Without its modifiers
    uint8_t asked_precision;
};

static int try_timer(bool without_kernel)
{
    struct plan plan = {.without_kernel = without_kernel};
    struct plan_part part = {.encoding = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}},
                             .cpus = host_cpus()};
    return probe_sampling(&plan, &part, 0);
}

bool planner_init(struct planner *planner, struct error *error)
{
    *planner = (struct planner){.cores = pmu_find_cores(), .kernel_allowed = !try_timer(false)};
    if (planner->cores.count)
        planner->processor = processor_identify();
    int cause = planner->kernel_allowed ? 0 : try_timer(true);
    return !cause || refuse_sampling(cause, error);
}

// They follow a colon, as in "cycles:up", or the second slash, as in "cpu/event=0x3c/up".
static void take_modifiers(struct attempt *attempt)
{
    char *slash = strrchr(attempt->name, '/'), *colon = strrchr(attempt->name, ':');
    char *mark = colon && (!slash || colon > slash) ? colon : slash;
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "ukpP")])
        return;
    bool user = strchr(mark, 'u'), kernel = strchr(mark, 'k');
    attempt->plan->without_user = kernel && !user;
    attempt->plan->without_kernel = user && !kernel;
    for (const char *letter = mark; *letter; letter++)
        if (*letter == 'p' && attempt->asked_precision < BEST_PRECISION)
            attempt->asked_precision++;
    if (strchr(mark, 'P'))
        attempt->asked_precision = BEST_PRECISION;
    mark[mark == slash] = '\0';
}

static const char *try_part(struct attempt *attempt, struct plan_part part, uint8_t least_precision)
{
    struct plan *plan = attempt->plan;
    if (part.precision < least_precision)
        return "this machine has no precise sampling";
    int cause = probe_sampling(plan, &part, least_precision);
    if (cause == EACCES || cause == EPERM)
        return "the kernel refuses it to this user";
    if (cause == EMFILE || cause == ENFILE)
        return "too many files are open";
    if (cause == EBUSY)
        return "another program holds the counters";
    if (cause)
        return cause == ENOENT ? "this CPU does not have it" : "this machine cannot sample it";
    plan->event.precision =
        plan->part_count ? MIN(plan->event.precision, part.precision) : part.precision;
    plan->parts[plan->part_count++] = part;
    return NULL;
}

static struct plan_part part_on_core(const struct attempt *attempt, const struct pmu *core,
                                     struct encoding encoding, uint8_t precision)
{
    bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
    if (generic && attempt->planner->cores.count > 1)
        encoding.configs[0] |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    // On AMD, precision means IBS, which marks an instruction as it enters the pipeline. During a
    // stall that is not the slow one, so it is used only on request.
    uint8_t unasked =
        attempt->planner->processor.vendor == VENDOR_AMD ? 0 : MIN(precision, core->max_precision);
    uint8_t asked = host.architecture == ARCHITECTURE_X86_64 ? attempt->asked_precision : 0;
    return (struct plan_part){
        .encoding = encoding, .precision = asked ? asked : unasked, .cpus = core->cpus};
}

// Some virtual machines open a counter that then stays at zero.
static const char *try_counter(struct attempt *attempt, struct plan_part part,
                               struct encoding witness)
{
    const char *reason = try_part(attempt, part, 0);
    if (reason || !probe_never_counts(attempt->plan, witness))
        return reason;
    attempt->plan->part_count--;
    return "its hardware counter never counts";
}

// Nothing is known to cause an arbitrary event, so the cycle counter answers for it.
static const char *try_other_counter(struct attempt *attempt, const struct pmu *core,
                                     struct encoding encoding)
{
    struct plan_part part = part_on_core(attempt, core, encoding, SHARED_PRECISION);
    struct encoding cycles = {PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}};
    return try_counter(attempt, part, part_on_core(attempt, core, cycles, 0).encoding);
}

static void set_name(struct attempt *attempt, const char *name)
{
    text_copy(attempt->plan->event.name, EVENT_NAME_SIZE, name);
}

static const char *try_ibs(struct attempt *attempt, const struct pmu *ibs, const char *terms)
{
    struct plan_part part = {.measures = ALL_MEASURES, .precision = 1, .cpus = ibs->cpus};
    struct plan *plan = attempt->plan;
    // IBS cannot leave out a mode. From Linux 6.14 the kernel can, if asked.
    bool filters = plan->without_kernel || plan->without_user;
    if (filters && !pmu_has_term(ibs, "swfilt"))
        return "before Linux 6.14, IBS needs permission to sample the kernel";
    char all_terms[2 * EVENT_NAME_SIZE];
    snprintf(all_terms, sizeof all_terms, "%s%s", terms, filters ? ",swfilt" : "");
    struct error unused;
    if (!pmu_encode(ibs, all_terms, &part.encoding, &unused))
        return "this kernel's IBS lacks a setting that it needs";
    if (try_part(attempt, part, 1))
        return "the kernel refuses IBS, which needs Linux 6.2 for one process";
    return NULL;
}

static const char *try_load_latency(struct attempt *attempt, const struct pmu *core,
                                    const char *terms)
{
    struct encoding encoding;
    struct error unused;
    if (!pmu_encode(core, terms, &encoding, &unused))
        return "this CPU does not have it";
    struct plan_part part = part_on_core(attempt, core, encoding, SHARED_PRECISION);
    part.measures = ALL_MEASURES;
    if (strstr(terms, "mem-loads") && pmu_has_event(core, "mem-loads-aux"))
        pmu_encode(core, "mem-loads-aux", &part.leader, &unused);
    return try_part(attempt, part, 1);
}

static const char *try_named_on_core(struct attempt *attempt, const struct pmu *core,
                                     const struct named_event *named)
{
    enum event_kind kind = named->kind;
    if (kind == EVENT_MEMORY_ACCESS)
        return try_load_latency(attempt, core, "mem-loads");
    if (kind == EVENT_OTHER)
        return try_other_counter(attempt, core, named->generic);
    const char *reason = "this CPU has no such event";
    const struct core_event *own;
    size_t rank = 0;
    for (; (own = core_event_find(attempt->planner->processor, core, kind, rank)); rank++) {
        struct encoding encoding = {core->type, {own->config}};
        struct plan_part part = part_on_core(attempt, core, encoding, SHARED_PRECISION);
        part.measures = part.precision && kind != EVENT_BRANCH_MISS ? PERF_SAMPLE_ADDR : 0;
        if (!(reason = try_counter(attempt, part, encoding))) {
            if (attempt->plan->part_count == 1)
                set_name(attempt, own->name);
            return NULL;
        }
    }
    if (rank || named->generic.type == PERF_TYPE_RAW)
        return reason;
    uint8_t precision = kind == EVENT_CYCLES ? BEST_PRECISION : SHARED_PRECISION;
    struct plan_part part = part_on_core(attempt, core, named->generic, precision);
    return try_counter(attempt, part, part.encoding);
}

static void note_missing_cores(struct attempt *attempt, const struct pmu *core)
{
    if (attempt->planner->cores.count > 1)
        snprintf(attempt->plan->event.note, sizeof attempt->plan->event.note,
                 "not sampled on the %s cores", core->name);
}

// A counter that proves dead on one type of core is not trusted on those that could not be tried.
static const char *try_named_hardware(struct attempt *attempt, const struct named_event *named)
{
    struct pmu ibs;
    bool wants_ibs = named->kind == EVENT_CYCLES && attempt->asked_precision;
    if ((named->kind == EVENT_MEMORY_ACCESS || wants_ibs) && pmu_find("ibs_op", &ibs)) {
        const char *reason = try_ibs(attempt, &ibs, wants_ibs ? "cnt_ctl=0" : "cnt_ctl=1");
        if (!reason)
            set_name(attempt, "ibs_op");
        if (!reason || !wants_ibs)
            return reason;
    }
    const struct core_pmus *cores = &attempt->planner->cores;
    const char *reason = NO_COUNTERS;
    for (size_t i = 0; i < cores->count; i++) {
        const char *failure = try_named_on_core(attempt, &cores->items[i], named);
        if (!failure)
            continue;
        reason = failure;
        note_missing_cores(attempt, &cores->items[i]);
        // Time that leaves out some cores would mislead, and the timer has them all.
        if (named->kind == EVENT_CYCLES) {
            attempt->plan->part_count = 0;
            break;
        }
    }
    return attempt->plan->part_count ? NULL : reason;
}

static const char *try_software(struct attempt *attempt, const struct named_event *named)
{
    struct event *event = &attempt->plan->event;
    event->source = EVENT_SOFTWARE;
    event->kind = named->kind;
    set_name(attempt, named->name);
    // The scheduler's events happen only in the kernel.
    if (named->kind == EVENT_OTHER && attempt->plan->without_kernel)
        return NEEDS_KERNEL;
    struct plan_part part = {.encoding = named->generic,
                             .measures = named->kind == EVENT_PAGE_FAULTS ? PERF_SAMPLE_ADDR : 0,
                             .cpus = host_cpus()};
    return try_part(attempt, part, 0);
}

static const char *try_named(struct attempt *attempt, const struct named_event *named)
{
    if (named->generic.type == PERF_TYPE_SOFTWARE)
        return try_software(attempt, named);
    struct event *event = &attempt->plan->event;
    event->kind = named->kind;
    set_name(attempt, named->name);
    const char *reason = try_named_hardware(attempt, named);
    bool estimable = named->kind == EVENT_L1_MISS || named->kind == EVENT_LLC_MISS;
    if (!reason || (named->kind != EVENT_CYCLES && !estimable))
        return reason;
    text_copy(event->note, sizeof event->note, reason);
    reason = try_software(attempt, named_event_find("cpu-clock"));
    if (estimable) {
        event->source = EVENT_ESTIMATED;
        event->kind = named->kind;
    }
    return reason;
}

static bool is_memory_event(const char *terms)
{
    return strstr(terms, "mem-loads") || strstr(terms, "mem-stores") || strstr(terms, "ldlat");
}

// A raw or native name for a named event gets that event's analysis.
static void recognize(struct attempt *attempt, const struct pmu *core, struct encoding encoding)
{
    for (const struct named_event *named = named_events; named->name; named++) {
        const struct core_event *own =
            core_event_find(attempt->planner->processor, core, named->kind, 0);
        if (own && own->config == encoding.configs[0])
            attempt->plan->event.kind = named->kind;
    }
}

static const char *try_encoding(struct attempt *attempt, const struct pmu *core,
                                struct encoding encoding)
{
    if (encoding.type == PERF_TYPE_RAW)
        encoding.type = core->type;
    if (encoding.type == core->type)
        recognize(attempt, core, encoding);
    return try_other_counter(attempt, core, encoding);
}

static const char *try_terms(struct attempt *attempt, const struct pmu *pmu, const char *terms,
                             struct encoding encoding)
{
    struct event *event = &attempt->plan->event;
    if (text_starts_with(pmu->name, "ibs_")) {
        event->kind = !strcmp(pmu->name, "ibs_op") ? EVENT_MEMORY_ACCESS : EVENT_OTHER;
        return try_ibs(attempt, pmu, terms);
    }
    if (is_memory_event(terms)) {
        event->kind = EVENT_MEMORY_ACCESS;
        return try_load_latency(attempt, pmu, terms);
    }
    const struct named_event *named = named_event_find(terms);
    if (named && (named->kind == EVENT_CYCLES || named->kind == EVENT_INSTRUCTIONS))
        event->kind = named->kind;
    return try_encoding(attempt, pmu, encoding);
}

// "cpu/event=0xd1,umask=8/". False if that is written wrongly.
static bool try_pmu_syntax(struct attempt *attempt, const char **reason, struct error *error)
{
    char *terms = attempt->name, *pmu_name = strsep(&terms, "/"), *end = strchr(terms, '/');
    if (!end || end[1])
        return error_set_usage(error, "Write it as PMU/TERM=VALUE,.../ with both slashes.",
                               "The event %s is malformed", attempt->plan->event.requested);
    *end = '\0';
    struct pmu pmu;
    struct encoding encoding;
    if (!pmu_find(pmu_name, &pmu)) {
        *reason = attempt->planner->cores.count ? "this machine has no such PMU" : NO_COUNTERS;
        return true;
    }
    if (!pmu_encode(&pmu, terms, &encoding, error))
        return false;
    *reason = try_terms(attempt, &pmu, terms, encoding);
    return true;
}

static bool parse_raw(const char *name, struct encoding *encoding)
{
    const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
    if (*name != 'r' || !*digits || strlen(digits) > 16 ||
        digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    *encoding = (struct encoding){PERF_TYPE_RAW, {strtoull(digits, NULL, 16)}};
    return true;
}

// A name in the cores' sysfs folders. False if none has it.
static bool try_sysfs_name(struct attempt *attempt, const char **reason)
{
    const struct core_pmus *cores = &attempt->planner->cores;
    bool known = false;
    for (size_t i = 0; i < cores->count; i++) {
        const struct pmu *core = &cores->items[i];
        struct encoding encoding;
        struct error unused;
        bool found = pmu_has_event(core, attempt->name) &&
                     pmu_encode(core, attempt->name, &encoding, &unused);
        known |= found;
        if (!found || (*reason = try_terms(attempt, core, attempt->name, encoding)))
            note_missing_cores(attempt, core);
    }
    if (attempt->plan->part_count)
        *reason = NULL;
    return known;
}

static bool try_native(struct attempt *attempt, const char **reason, struct error *error)
{
    const struct core_pmus *cores = &attempt->planner->cores;
    if (strchr(attempt->name, '/'))
        return try_pmu_syntax(attempt, reason, error);
    if (try_sysfs_name(attempt, reason))
        return true;
    struct encoding encoding;
    if (!parse_raw(attempt->name, &encoding) && !libpfm_encode(attempt->name, &encoding))
        return error_set_usage(error, LIST_REMEDY, "There is no event called %s",
                               attempt->plan->event.requested);
    if (encoding.type == PERF_TYPE_SOFTWARE || encoding.type == PERF_TYPE_TRACEPOINT) {
        struct named_event other = {.name = attempt->plan->event.requested, .generic = encoding};
        *reason = try_software(attempt, &other);
        return true;
    }
    // A number means different things to different types of core, so it is for the first alone.
    *reason = cores->count ? try_encoding(attempt, &cores->items[0], encoding) : NO_COUNTERS;
    if (cores->count > 1)
        note_missing_cores(attempt, &cores->items[1]);
    return true;
}

bool plan_event(const struct planner *planner, const char *name, struct plan *plan,
                struct error *error)
{
    memset(plan, 0, sizeof *plan);
    if (strlen(name) >= EVENT_NAME_SIZE)
        return error_set_usage(error, LIST_REMEDY, "There is no event called %.40s...", name);
    struct attempt attempt = {.planner = planner, .plan = plan};
    text_copy(plan->event.requested, EVENT_NAME_SIZE, name);
    text_copy(attempt.name, EVENT_NAME_SIZE, name);
    set_name(&attempt, name);
    take_modifiers(&attempt);
    plan->without_kernel |= !planner->kernel_allowed;
    const struct named_event *named = named_event_find(attempt.name);
    const char *reason = NULL;
    if (plan->without_user && plan->without_kernel)
        reason = NEEDS_KERNEL;
    else if (named)
        reason = try_named(&attempt, named);
    else if (!try_native(&attempt, &reason, error))
        return false;
    if (!reason)
        return true;
    text_copy(plan->event.note, sizeof plan->event.note, reason);
    return error_set(error, LIST_REMEDY, "%s is unavailable: %s", name, reason);
}

bool plans_sample_alike(const struct plan *a, const struct plan *b)
{
    bool alike = a->part_count == b->part_count && a->without_user == b->without_user &&
                 a->without_kernel == b->without_kernel;
    for (size_t i = 0; alike && i < a->part_count; i++)
        alike = !memcmp(&a->parts[i].encoding, &b->parts[i].encoding, sizeof(struct encoding)) &&
                a->parts[i].precision == b->parts[i].precision;
    return alike;
}
