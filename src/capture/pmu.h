// The machine's performance monitoring units, as sysfs describes them.
#pragma once

#include "host.h"

#include "whystall/arena.h"
#include "whystall/error.h"

// What perf_event_open takes to name an event.
struct encoding {
    uint64_t type;
    uint64_t configs[3];
};

struct pmu {
    char name[48];
    uint32_t type;
    uint8_t max_precision;
    struct cpus cpus;
};

enum { MAX_CORE_TYPES = 4 };

// One for each type of core; none on a machine without counters.
struct core_pmus {
    struct pmu items[MAX_CORE_TYPES];
    size_t count;
};

struct core_pmus pmu_find_cores(void);
bool pmu_find(const char *name, struct pmu *pmu);
bool pmu_has_event(const struct pmu *pmu, const char *name);
bool pmu_has_term(const struct pmu *pmu, const char *name);
// `terms` is what stands between the slashes of "cpu/mem-loads,ldlat=30/".
bool pmu_encode(const struct pmu *pmu, const char *terms, struct encoding *encoding,
                struct error *error);

struct names {
    const char **items;
    size_t count;
};

// Sorted.
struct names pmu_list_events(const struct pmu *pmu, struct arena *arena);
