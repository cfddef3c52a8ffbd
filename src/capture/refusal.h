// The kernel refuses with a handful of errno values. These find the cause, and all return false.
#pragma once

#include "whystall/error.h"

#include <stdint.h>

// An event on whystall's own thread was refused.
bool refuse_sampling(int cause, struct error *error);
bool refuse_kernel(struct error *error);
bool refuse_system_wide(int cause, struct error *error);
bool refuse_process(int cause, int32_t pid, struct error *error);
bool refuse_rings(int cause, struct error *error);
