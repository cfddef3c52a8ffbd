#include "perf_event.h"

#include "whystall/system.h"

#include <inttypes.h>
#include <stdio.h>

struct generic_event {
    const char *name;
    enum event_kind kind;
};

// By config.
static const struct generic_event hardware_events[] = {
    {"cycles", EVENT_CYCLES},
    {"instructions", EVENT_INSTRUCTIONS},
    {"cache-references", EVENT_OTHER},
    {"cache-misses", EVENT_LLC_MISS},
    {"branches", EVENT_OTHER},
    {"branch-misses", EVENT_BRANCH_MISS},
    {"bus-cycles", EVENT_CYCLES},
    {"stalled-cycles-frontend", EVENT_OTHER},
    {"stalled-cycles-backend", EVENT_OTHER},
    {"ref-cycles", EVENT_CYCLES},
};
static const struct generic_event software_events[] = {
    {"cpu-clock", EVENT_TIME},           {"task-clock", EVENT_TIME},
    {"page-faults", EVENT_PAGE_FAULTS},  {"context-switches", EVENT_OTHER},
    {"cpu-migrations", EVENT_OTHER},     {"minor-faults", EVENT_PAGE_FAULTS},
    {"major-faults", EVENT_PAGE_FAULTS}, {"alignment-faults", EVENT_OTHER},
    {"emulation-faults", EVENT_OTHER},   {"dummy", EVENT_OTHER},
};
// By the config's low byte. The kind is that of a miss.
static const struct generic_event caches[] = {
    {"L1-dcache", EVENT_L1_MISS}, {"L1-icache", EVENT_OTHER}, {"LLC", EVENT_LLC_MISS},
    {"dTLB", EVENT_DTLB_MISS},    {"iTLB", EVENT_OTHER},      {"branch", EVENT_BRANCH_MISS},
    {"node", EVENT_OTHER},
};
// A CPU's own events are known only by their names, of which these are parts.
static const struct generic_event native_events[] = {
    {"retired.l1_miss", EVENT_L1_MISS},
    {"l1d_cache_refill", EVENT_L1_MISS},
    {"ls_dmnd_fills_from_sys.all", EVENT_L1_MISS},
    {"retired.l2_miss", EVENT_L2_MISS},
    {"l2d_cache_refill", EVENT_L2_MISS},
    {"retired.l3_miss", EVENT_LLC_MISS},
    {"ll_cache_miss", EVENT_LLC_MISS},
    {"stlb_miss_loads", EVENT_DTLB_MISS},
    {"dtlb_walk", EVENT_DTLB_MISS},
    {"ls_l1_d_tlb_miss", EVENT_DTLB_MISS},
    {"br_misp_retired", EVENT_BRANCH_MISS},
    {"br_mis_pred", EVENT_BRANCH_MISS},
    {"ex_ret_brn_misp", EVENT_BRANCH_MISS},
    {"mem-loads", EVENT_MEMORY_ACCESS},
    {"mem-stores", EVENT_MEMORY_ACCESS},
    {"load_latency", EVENT_MEMORY_ACCESS},
    {"inst_retired.any", EVENT_INSTRUCTIONS},
    {"/instructions", EVENT_INSTRUCTIONS},
    {"cpu_clk_unhalted", EVENT_CYCLES},
    {"cpu_cycles", EVENT_CYCLES},
    {"cpu-cycles", EVENT_CYCLES},
    {"/cycles", EVENT_CYCLES},
    {"ibs_op", EVENT_CYCLES},
};

static enum event_kind native_kind(const struct perf_event *event)
{
    for (size_t i = 0; i < COUNT_OF(native_events); i++)
        if (strcasestr(event->name, native_events[i].name))
            return native_events[i].kind;
    return EVENT_OTHER;
}

static enum event_kind identify(const struct perf_event *event, struct text *name)
{
    static const char *const accesses[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint32_t type = event->attributes.type;
    // On a hybrid CPU the upper half names the type of core.
    uint32_t config = (uint32_t)event->attributes.config;
    uint8_t cache = (uint8_t)config, access = (uint8_t)(config >> 8);
    uint32_t missed = config >> 16;
    const struct generic_event *generic = NULL;
    if (type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware_events))
        generic = &hardware_events[config];
    if (type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software_events))
        generic = &software_events[config];
    if (generic) {
        text_append(name, generic->name);
        return generic->kind;
    }
    if (type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) && access < COUNT_OF(accesses) &&
        missed <= 1) {
        text_format(name, "%s-%s", caches[cache].name, accesses[access][missed]);
        return missed ? caches[cache].kind : EVENT_OTHER;
    }
    if (type == PERF_TYPE_RAW)
        text_append(name, "raw");
    else
        text_format(name, "type %u config", type);
    text_format(name, " 0x%" PRIx64, (uint64_t)event->attributes.config);
    return native_kind(event);
}

static void append_modifiers(const struct perf_event_attr *attributes, struct text *name)
{
    bool excludes =
        attributes->exclude_kernel || attributes->exclude_user || attributes->exclude_hv;
    if (excludes || attributes->precise_ip)
        text_append(name, ":");
    if (excludes)
        text_format(name, "%s%s%s", attributes->exclude_kernel ? "" : "k",
                    attributes->exclude_user ? "" : "u", attributes->exclude_hv ? "" : "h");
    text_format(name, "%.*s", (int)attributes->precise_ip, "ppp");
}

struct event perf_event_describe(const struct perf_event *event)
{
    uint32_t type = event->attributes.type;
    bool software = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT;
    struct text name = {0};
    struct event described = {
        .source = software ? EVENT_SOFTWARE : EVENT_HARDWARE,
        .kind = identify(event, &name),
        // The kernel grants any precision to a software event, and gives none.
        .precision = software ? 0 : (uint8_t)event->attributes.precise_ip,
    };
    append_modifiers(&event->attributes, &name);
    text_copy(described.name, EVENT_NAME_SIZE, *event->name ? event->name : text_string(&name));
    text_copy(described.requested, EVENT_NAME_SIZE, described.name);
    text_deinit(&name);
    return described;
}

bool perf_event_is_auxiliary(const struct perf_event *event)
{
    return (event->attributes.type == PERF_TYPE_SOFTWARE &&
            event->attributes.config == PERF_COUNT_SW_DUMMY) ||
           strstr(event->name, "mem-loads-aux");
}

bool perf_event_common_name(const char *name, char common[EVENT_NAME_SIZE])
{
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    if (first == last || (!text_starts_with(name, "cpu_") && !text_starts_with(name, "armv") &&
                          !text_starts_with(name, "apple_")))
        return false;
    snprintf(common, EVENT_NAME_SIZE, "%.*s%s%s", (int)(last - first - 1), first + 1,
             last[1] ? ":" : "", last + 1);
    return true;
}

struct record_format perf_event_format(const struct perf_event *event,
                                       enum architecture architecture)
{
    const struct perf_event_attr *attributes = &event->attributes;
    uint64_t period = attributes->sample_period;
    if (attributes->freq && period && perf_event_describe(event).kind == EVENT_TIME)
        period = NANOSECONDS_PER_SECOND / period;
    return (struct record_format){
        .sample_type = attributes->sample_type,
        .read_format = attributes->read_format,
        .branch_sample_type = attributes->branch_sample_type,
        .user_register_mask = attributes->sample_regs_user,
        .interrupt_register_mask = attributes->sample_regs_intr,
        .fixed_period = period,
        .sample_id_all = attributes->sample_id_all,
        .architecture = architecture,
    };
}
