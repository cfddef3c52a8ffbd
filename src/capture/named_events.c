#include "plan.h"

#include <string.h>
#include <strings.h>

#define HARDWARE(name)                                                                             \
    {                                                                                              \
        PERF_TYPE_HARDWARE,                                                                        \
        {                                                                                          \
            PERF_COUNT_HW_##name                                                                   \
        }                                                                                          \
    }
#define SOFTWARE(name)                                                                             \
    {                                                                                              \
        PERF_TYPE_SOFTWARE,                                                                        \
        {                                                                                          \
            PERF_COUNT_SW_##name                                                                   \
        }                                                                                          \
    }
#define LOADS(cache, result)                                                                       \
    {                                                                                              \
        PERF_TYPE_HW_CACHE,                                                                        \
        {                                                                                          \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16                \
        }                                                                                          \
    }
#define ONLY_NATIVE                                                                                \
    {                                                                                              \
        PERF_TYPE_RAW,                                                                             \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

const struct named_event named_events[] = {
    {"cycles", EVENT_CYCLES, HARDWARE(CPU_CYCLES), "Where the time goes", " cpu-cycles "},
    {"instructions", EVENT_INSTRUCTIONS, HARDWARE(INSTRUCTIONS), "Instructions completed", ""},
    {"l1_miss", EVENT_L1_MISS, LOADS(L1D, MISS), "Loads that miss the L1 cache",
     " L1-dcache-load-misses L1-dcache-misses "},
    {"l2_miss", EVENT_L2_MISS, ONLY_NATIVE, "Loads that miss the L2 cache", ""},
    {"llc_miss", EVENT_LLC_MISS, LOADS(LL, MISS), "Loads that miss every cache",
     " LLC-load-misses LLC-misses cache-misses "},
    {"dtlb_miss", EVENT_DTLB_MISS, LOADS(DTLB, MISS), "Loads that need a page walk",
     " dTLB-load-misses dTLB-misses "},
    {"branch_miss", EVENT_BRANCH_MISS, HARDWARE(BRANCH_MISSES), "Mispredicted branches",
     " branch-misses "},
    {"mem-loads", EVENT_MEMORY_ACCESS, ONLY_NATIVE, "Loads with their address, source and latency",
     ""},
    {"cpu-clock", EVENT_TIME, SOFTWARE(CPU_CLOCK), "CPU time, by a timer", " task-clock "},
    {"page-faults", EVENT_PAGE_FAULTS, SOFTWARE(PAGE_FAULTS), "Page faults, with their address",
     " faults "},
    {"minor-faults", EVENT_PAGE_FAULTS, SOFTWARE(PAGE_FAULTS_MIN), NULL, ""},
    {"major-faults", EVENT_PAGE_FAULTS, SOFTWARE(PAGE_FAULTS_MAJ), NULL, ""},
    {"context-switches", EVENT_OTHER, SOFTWARE(CONTEXT_SWITCHES), NULL, " cs "},
    {"cpu-migrations", EVENT_OTHER, SOFTWARE(CPU_MIGRATIONS), NULL, " migrations "},
    {"branches", EVENT_OTHER, HARDWARE(BRANCH_INSTRUCTIONS), NULL, " branch-instructions "},
    {"cache-references", EVENT_OTHER, HARDWARE(CACHE_REFERENCES), NULL, ""},
    {"ref-cycles", EVENT_OTHER, HARDWARE(REF_CPU_CYCLES), NULL, ""},
    {"stalled-cycles-frontend", EVENT_OTHER, HARDWARE(STALLED_CYCLES_FRONTEND), NULL, ""},
    {"stalled-cycles-backend", EVENT_OTHER, HARDWARE(STALLED_CYCLES_BACKEND), NULL, ""},
    {"L1-dcache-loads", EVENT_OTHER, LOADS(L1D, ACCESS), NULL, ""},
    {"L1-icache-load-misses", EVENT_OTHER, LOADS(L1I, MISS), NULL, ""},
    {"LLC-loads", EVENT_OTHER, LOADS(LL, ACCESS), NULL, ""},
    {"iTLB-load-misses", EVENT_OTHER, LOADS(ITLB, MISS), NULL, ""},
    {0},
};

// Case does not matter, and neither does a hyphen for an underscore.
static bool is_spelled(const char *name, const char *spelling, size_t length)
{
    if (strlen(name) != length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (strncasecmp(&name[i], &spelling[i], 1) != 0 &&
            !(strchr("-_", name[i]) && strchr("-_", spelling[i])))
            return false;
    return true;
}

const struct named_event *named_event_find(const char *name)
{
    for (const struct named_event *event = named_events; event->name; event++) {
        if (is_spelled(name, event->name, strlen(event->name)))
            return event;
        for (const char *space = event->spellings; *space && space[1];
             space = strchr(space + 1, ' '))
            if (is_spelled(name, space + 1, strcspn(space + 1, " ")))
                return event;
    }
    return NULL;
}
