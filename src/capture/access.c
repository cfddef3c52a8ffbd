// Finds what this user may sample by trying it, with an event that is never enabled.
#include "attributes.h"
#include "proc.h"
#include "refusal.h"

#include "whystall/capture.h"

#include <errno.h>
#include <unistd.h>

static int try_open(int32_t tid, int cpu)
{
    struct perf_event_attr attributes = attributes_of_dummy();
    attributes.disabled = true;
    int descriptor = host.open_event(&attributes, tid, cpu, -1, 0);
    if (descriptor < 0)
        return errno;
    close(descriptor);
    return 0;
}

// The main thread may have exited.
static int try_process(int32_t pid)
{
    id_list threads = {0};
    proc_list(pid, &threads);
    int cause = ESRCH;
    for (size_t i = 0; i < threads.count && cause == ESRCH; i++)
        cause = try_open(threads.items[i], -1);
    VECTOR_DEINIT(&threads);
    return cause;
}

bool capture_may_sample(enum sampling_right right, int32_t pid, struct error *error)
{
    struct planner planner;
    if (!planner_init(&planner, error))
        return false;
    if (right == RIGHT_KERNEL)
        return planner.kernel_allowed || refuse_kernel(error);
    if (right == RIGHT_EVERY_PROCESS) {
        struct cpus cpus = host_cpus();
        int cause = try_open(-1, cpus_next(&cpus, 0));
        return !cause || refuse_system_wide(cause, error);
    }
    int cause = pid ? try_process(pid) : 0;
    return !cause || refuse_process(cause, pid, error);
}
