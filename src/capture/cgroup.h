// Finds the folder of a control group, and explains why the kernel would not sample it.
#pragma once

#include "whystall/error.h"

// `path` is whole, or as /proc/PID/cgroup shows it. Returns a descriptor, or -1.
int cgroup_open(const char *path, struct error *error);
// Returns false.
bool cgroup_refuse(int descriptor, int cause, struct error *error);
