// A machine made of a folder of settings and a perf_event_open that answers by rules.
#pragma once

#include "capture/host.h"

enum { FAKE_CORE = 4, FAKE_ATOM = 10, FAKE_IBS = 11, FAKE_ARM = 8 };

struct fake_kernel {
    int refusal;             // For every event
    int refusal_for_others;  // For any target but the caller
    bool without_kernel;     // As at perf_event_paranoid 2
    unsigned max_precision;  // Whatever sysfs says
    bool needs_load_leader;  // As Sapphire Rapids does for mem-loads
    bool refuses_ibs;        // As Linux does for one process before 6.2
    bool counters_are_dead;  // They open and stay at zero
    bool counters_never_run; // As on the other type of core
    uint64_t dead_config, refused_config;
};

extern struct fake_kernel fake_kernel;

// These two suit cmocka's setup and teardown. The machine starts with two CPUs and no counters.
int fake_host_start(void **state);
int fake_host_stop(void **state);
#define FAKED(test) cmocka_unit_test_setup_teardown(test, fake_host_start, fake_host_stop)

void fake_write(const char *path, const char *contents);
void fake_pmu_file(const char *pmu, const char *name, const char *contents);
// `cpus` is NULL for the one PMU of an x86 whose cores are all alike.
void fake_pmu(const char *name, int type, const char *cpus, int max_precision);
void fake_processor(const char *vendor, int family, int model);
void fake_intel(int model);
// CPU 0 is a big core, and CPU 1 a small one.
void fake_hybrid_intel(int model);
void fake_amd(int family, int model);
void fake_neoverse(void);
