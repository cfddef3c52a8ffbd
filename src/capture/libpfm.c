#include "libpfm.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

// Its own copy of the kernel's header would clash with the real one.
#include <perfmon/pfmlib.h>

// pfm_perf_encode_arg_t, which only the clashing header declares.
struct encode_request {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

static bool initialized;

static void initialize(void)
{
    initialized = pfm_initialize() == PFM_SUCCESS;
}

static bool is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
    return initialized;
}

bool libpfm_encode(const char *name, struct encoding *encoding)
{
    struct perf_event_attr attributes = {.size = sizeof attributes};
    struct encode_request request = {.attributes = &attributes, .size = sizeof request};
    if (!is_ready() || pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                                 &request) != PFM_SUCCESS)
        return false;
    *encoding = (struct encoding){attributes.type,
                                  {attributes.config, attributes.config1, attributes.config2}};
    return true;
}

struct visitor {
    void (*visit)(void *context, const char *name, const char *description);
    void *context;
};

static void offer(struct visitor visitor, const char *event, const char *mask,
                  const char *description)
{
    char name[256];
    snprintf(name, sizeof name, "%s%s%s", event, *mask ? "." : "", mask);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    visitor.visit(visitor.context, name, description ? description : "");
}

static void list_event(struct visitor visitor, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK) {
            offer(visitor, event.name, attribute.name, attribute.desc);
            has_masks = true;
        }
    }
    if (!has_masks)
        offer(visitor, event.name, "", event.desc);
}

void libpfm_list(void (*visit)(void *context, const char *name, const char *description),
                 void *context)
{
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX && is_ready(); id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            list_event((struct visitor){visit, context}, index);
    }
}
