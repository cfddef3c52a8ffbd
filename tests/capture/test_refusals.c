// Each cause of a refusal has its own message and remedy. No event here reaches the kernel.
#include "fake_host.h"

#include "capture/cgroup.h"
#include "support/unit.h"

#include "whystall/capture.h"
#include "whystall/doctor.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct error error;

static void expect_words(const char *message, const char *remedy)
{
    assert_contains(error.message, message);
    assert_contains(error.remedy, remedy);
}

static void expect_attach_to_fail(int32_t pid, const char *message, const char *remedy)
{
    struct capture_options options = {.target = {TARGET_PROCESSES, .ids = &pid, .id_count = 1}};
    assert_null(capture_create(&options, &error));
    expect_words(message, remedy);
}

TEST(debians_paranoid_level)
{
    fake_write("/proc/sys/kernel/perf_event_paranoid", "3");
    fake_kernel.refusal = EACCES;
    expect_attach_to_fail(getpid(), "perf_event_paranoid is 3", "perf_event_paranoid=2");
    // A filter that lets the call through is not the cause.
    fake_write("/proc/self/status", "CapEff:\t0000004000000000\nSeccomp:\t2");
    expect_attach_to_fail(getpid(), "perf_event_paranoid is 3", "sudo");
}

TEST(a_seccomp_filter)
{
    fake_write("/proc/sys/kernel/perf_event_paranoid", "3");
    fake_write("/proc/self/status", "CapEff:\t00000000a80425fb\nSeccomp:\t2");
    fake_kernel.refusal = EPERM;
    expect_attach_to_fail(getpid(), "seccomp", "--cap-add PERFMON");
    fake_kernel.refusal = ENOSYS;
    expect_attach_to_fail(getpid(), "seccomp", "--cap-add PERFMON");
}

TEST(a_security_module_or_a_kernel_without_perf)
{
    fake_kernel.refusal = EACCES;
    expect_attach_to_fail(getpid(), "security module", "audit log");
    fake_kernel.refusal = ENOSYS;
    expect_attach_to_fail(getpid(), "no perf_event_open", "CONFIG_PERF_EVENTS");
}

TEST(no_such_process)
{
    expect_attach_to_fail(INT32_MAX, "no running process with PID 2147483647", "Check the PID");
}

TEST(rights_beyond_ones_own_processes)
{
    fake_kernel.without_kernel = true;
    fake_kernel.refusal_for_others = EACCES;
    assert_true(capture_may_sample(RIGHT_PROCESS, 0, &error));
    assert_false(capture_may_sample(RIGHT_KERNEL, 0, &error));
    expect_words("Sampling the kernel", "perf_event_paranoid=1");
    assert_false(capture_may_sample(RIGHT_EVERY_PROCESS, 0, &error));
    expect_words("Sampling every process", "perf_event_paranoid=0");
}

TEST(a_control_group_without_the_controller)
{
    assert_false(cgroup_refuse(-1, ENOENT, &error));
    expect_words("no perf_event controller", "tee /sys/fs/cgroup/cgroup.subtree_control");
    fake_write("/sys/fs/cgroup/unified/cgroup.procs", "1");
    assert_false(cgroup_refuse(-1, ENOENT, &error));
    expect_words("no perf_event controller", "tee /sys/fs/cgroup/unified/cgroup.subtree_control");
    fake_write("/sys/fs/cgroup/perf_event/cgroup.procs", "1");
    assert_false(cgroup_refuse(-1, ENOENT, &error));
    expect_words("its perf_event hierarchy", "under /sys/fs/cgroup/perf_event");
    assert_false(cgroup_refuse(-1, EACCES, &error));
    expect_words("Sampling every process", "perf_event_paranoid=0");
}

TEST(doctor_names_the_setting_and_the_command)
{
    fake_write("/proc/sys/kernel/perf_event_paranoid", "3");
    fake_kernel.refusal = EACCES;
    char *printed = NULL;
    size_t size = 0;
    FILE *output = open_memstream(&printed, &size);
    assert_false(doctor_print_limits(output, 0));
    fclose(output);
    assert_contains(printed, "BLOCKED");
    assert_contains(printed, " sudo sysctl kernel.perf_event_paranoid=2\n");
    free(printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKED(debians_paranoid_level),
        FAKED(a_seccomp_filter),
        FAKED(a_security_module_or_a_kernel_without_perf),
        FAKED(no_such_process),
        FAKED(rights_beyond_ones_own_processes),
        FAKED(a_control_group_without_the_controller),
        FAKED(doctor_names_the_setting_and_the_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
