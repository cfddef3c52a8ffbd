#include "cgroup.h"

#include "host.h"
#include "refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOUNTS "/sys/fs/cgroup"
#define PATH_REMEDY "Give its path under " MOUNTS ", as /proc/PID/cgroup shows it."

static bool is_on(int descriptor, long file_system)
{
    struct statfs status;
    return fstatfs(descriptor, &status) == 0 && status.f_type == file_system;
}

int cgroup_open(const char *path, struct error *error)
{
    static const char *const roots[] = {MOUNTS "/perf_event/", MOUNTS "/unified/", MOUNTS "/", ""};
    const char *reason = NULL;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char whole[2 * PATH_MAX];
        snprintf(whole, sizeof whole, "%s%s", roots[i], path);
        int descriptor = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0) {
            reason = reason || errno == ENOENT ? reason : strerror(errno);
            continue;
        }
        if (is_on(descriptor, CGROUP2_SUPER_MAGIC) || is_on(descriptor, CGROUP_SUPER_MAGIC))
            return descriptor;
        close(descriptor);
        reason = "it is an ordinary folder";
    }
    error_set(error, PATH_REMEDY, "Cannot open the control group %s: %s", path,
              reason ? reason : strerror(ENOENT));
    return -1;
}

// ENOENT means that the group lacks the perf_event controller.
bool cgroup_refuse(int descriptor, int cause, struct error *error)
{
    if (cause != ENOENT)
        return refuse_system_wide(cause, error);
    if (host_read(MOUNTS "/perf_event/cgroup.procs").found)
        return error_set(error, "Name a group under " MOUNTS "/perf_event.",
                         "This machine samples only the groups of its perf_event hierarchy");
    if (is_on(descriptor, CGROUP_SUPER_MAGIC))
        return error_set(error, "Name the group on the 0:: line of /proc/PID/cgroup.",
                         "That control group is in a version 1 hierarchy without perf_event");
    // cgroup2 gives it to every group by itself, but only once any other has been handed down.
    error_set(error, "", "That control group has no perf_event controller yet");
    const char *root = host_read(MOUNTS "/unified/cgroup.procs").found ? MOUNTS "/unified" : MOUNTS;
    return error_set_remedy(error,
                            "Enable any of the root's cgroup.controllers, as with: "
                            "echo +pids | sudo tee %s/cgroup.subtree_control",
                            root);
}
