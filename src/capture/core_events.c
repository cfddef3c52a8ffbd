// The encodings are those of tools/perf/pmu-events in Linux. Each table ends with a zeroed entry.
#include "core_events.h"

#include <string.h>

// Skylake and every big core since.
static const struct core_event intel_core[] = {
    {EVENT_L1_MISS, 0x08d1, "mem_load_retired.l1_miss"},
    {EVENT_L2_MISS, 0x10d1, "mem_load_retired.l2_miss"},
    {EVENT_LLC_MISS, 0x20d1, "mem_load_retired.l3_miss"},
    {EVENT_DTLB_MISS, 0x11d0, "mem_inst_retired.stlb_miss_loads"},
    {EVENT_BRANCH_MISS, 0x00c5, "br_misp_retired.all_branches"},
    {0},
};

static const struct core_event gracemont[] = {
    {EVENT_L1_MISS, 0x08d1, "mem_load_uops_retired.l1_miss"},
    {EVENT_L2_MISS, 0x10d1, "mem_load_uops_retired.l2_miss"},
    {EVENT_LLC_MISS, 0x80d1, "mem_load_uops_retired.dram_hit"},
    {EVENT_DTLB_MISS, 0x11d0, "mem_uops_retired.dtlb_miss_loads"},
    {EVENT_BRANCH_MISS, 0x00c5, "br_misp_retired.all_branches"},
    {0},
};

static const struct core_event crestmont[] = {
    {EVENT_L1_MISS, 0x40d1, "mem_load_uops_retired.l1_miss"},
    {EVENT_L2_MISS, 0x80d1, "mem_load_uops_retired.l2_miss"},
    {EVENT_DTLB_MISS, 0x11d0, "mem_uops_retired.stlb_miss_loads"},
    {EVENT_BRANCH_MISS, 0x00c5, "br_misp_retired.all_branches"},
    {0},
};

static const struct core_event zen2[] = {
    {EVENT_L1_MISS, 0x5b43, "ls_refills_from_sys.all"},
    {EVENT_L2_MISS, 0x5a43, "ls_refills_from_sys.beyond_l2"},
    {EVENT_LLC_MISS, 0x4843, "ls_refills_from_sys.dram"},
    {EVENT_DTLB_MISS, 0xf045, "ls_l1_d_tlb_miss.all_l2_miss"},
    {EVENT_BRANCH_MISS, 0x00c3, "ex_ret_brn_misp"},
    {0},
};

static const struct core_event zen3[] = {
    {EVENT_L1_MISS, 0x5f43, "ls_dmnd_fills_from_sys.all"},
    {EVENT_L2_MISS, 0x5e43, "ls_dmnd_fills_from_sys.beyond_l2"},
    {EVENT_LLC_MISS, 0x4843, "ls_dmnd_fills_from_sys.dram"},
    {EVENT_DTLB_MISS, 0xf045, "ls_l1_d_tlb_miss.all_l2_miss"},
    {EVENT_BRANCH_MISS, 0x00c3, "ex_ret_brn_misp"},
    {0},
};

// Zen 4 and 5 add a source: memory on an expansion card.
static const struct core_event zen4[] = {
    {EVENT_L1_MISS, 0xff43, "ls_dmnd_fills_from_sys.all"},
    {EVENT_L2_MISS, 0xde43, "ls_dmnd_fills_from_sys.beyond_l2"},
    {EVENT_LLC_MISS, 0x4843, "ls_dmnd_fills_from_sys.dram"},
    {EVENT_DTLB_MISS, 0xf045, "ls_l1_d_tlb_miss.all_l2_miss"},
    {EVENT_BRANCH_MISS, 0x00c3, "ex_ret_brn_misp"},
    {0},
};

// The architecture fixes these numbers. A core that lacks an event leaves its counter at zero.
static const struct core_event arm[] = {
    {EVENT_L1_MISS, 0x42, "l1d_cache_refill_rd"},     {EVENT_L1_MISS, 0x03, "l1d_cache_refill"},
    {EVENT_L2_MISS, 0x52, "l2d_cache_refill_rd"},     {EVENT_L2_MISS, 0x17, "l2d_cache_refill"},
    {EVENT_LLC_MISS, 0x37, "ll_cache_miss_rd"},       {EVENT_DTLB_MISS, 0x34, "dtlb_walk"},
    {EVENT_BRANCH_MISS, 0x22, "br_mis_pred_retired"}, {0},
};

static const struct {
    uint8_t model;
    const struct core_event *big, *small;
} intel_models[] = {
    {0x4e, intel_core, NULL},      {0x5e, intel_core, NULL},      // Skylake
    {0x55, intel_core, NULL},                                     // Skylake-SP, Cascade Lake
    {0x8e, intel_core, NULL},      {0x9e, intel_core, NULL},      // Kaby and Coffee Lake
    {0xa5, intel_core, NULL},      {0xa6, intel_core, NULL},      // Comet Lake
    {0x66, intel_core, NULL},                                     // Cannon Lake
    {0x7d, intel_core, NULL},      {0x7e, intel_core, NULL},      // Ice Lake
    {0x6a, intel_core, NULL},      {0x6c, intel_core, NULL},      // Ice Lake-SP
    {0x8c, intel_core, NULL},      {0x8d, intel_core, NULL},      // Tiger Lake
    {0xa7, intel_core, NULL},                                     // Rocket Lake
    {0x8f, intel_core, NULL},      {0xcf, intel_core, NULL},      // Sapphire and Emerald Rapids
    {0xad, intel_core, NULL},      {0xae, intel_core, NULL},      // Granite Rapids
    {0x97, intel_core, gracemont}, {0x9a, intel_core, gracemont}, // Alder Lake
    {0xb7, intel_core, gracemont}, {0xba, intel_core, gracemont}, // Raptor Lake
    {0xbf, intel_core, gracemont}, {0xbe, NULL, gracemont},       // and Alder Lake-N
    {0xaa, intel_core, crestmont}, {0xac, intel_core, crestmont}, // Meteor Lake
    {0xb5, intel_core, crestmont}, {0xaf, NULL, crestmont},       // and Sierra Forest
    {0xbd, intel_core, crestmont},                                // Lunar Lake
    {0xc5, intel_core, crestmont}, {0xc6, intel_core, crestmont}, // Arrow Lake
};

struct processor processor_identify(void)
{
    struct setting vendor = host_read_field("/proc/cpuinfo", "vendor_id");
    return (struct processor){
        .vendor = !strcmp(vendor.text, "GenuineIntel")   ? VENDOR_INTEL
                  : !strcmp(vendor.text, "AuthenticAMD") ? VENDOR_AMD
                                                         : VENDOR_OTHER,
        .family = (unsigned)setting_number(host_read_field("/proc/cpuinfo", "cpu family"), 0),
        .model = (unsigned)setting_number(host_read_field("/proc/cpuinfo", "model"), 0),
    };
}

static const struct core_event *intel_table(struct processor processor, const struct pmu *pmu)
{
    bool small = !strcmp(pmu->name, "cpu_atom") || !strcmp(pmu->name, "cpu_lowpower");
    for (size_t i = 0; i < COUNT_OF(intel_models) && processor.family == 6; i++)
        if (intel_models[i].model == processor.model)
            return small || !intel_models[i].big ? intel_models[i].small : intel_models[i].big;
    return NULL;
}

static const struct core_event *amd_table(struct processor processor)
{
    unsigned model = processor.model;
    if (processor.family == 0x17)
        return model >= 0x30 ? zen2 : NULL;
    if (processor.family == 0x19)
        return model < 0x10 || (model >= 0x20 && model < 0x60) ? zen3 : zen4;
    return processor.family == 0x1a ? zen4 : NULL;
}

static const struct core_event *table_of(struct processor processor, const struct pmu *pmu)
{
    if (text_starts_with(pmu->name, "armv8") || text_starts_with(pmu->name, "armv9"))
        return arm;
    if (processor.vendor == VENDOR_INTEL)
        return intel_table(processor, pmu);
    return processor.vendor == VENDOR_AMD ? amd_table(processor) : NULL;
}

const struct core_event *core_event_find(struct processor processor, const struct pmu *pmu,
                                         enum event_kind kind, size_t rank)
{
    for (const struct core_event *event = table_of(processor, pmu); event && event->name; event++)
        if (event->kind == kind && rank-- == 0)
            return event;
    return NULL;
}
