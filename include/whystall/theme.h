// A theme gives each role on the screen its colours. The files in themes/ are compiled in.
#pragma once

#include "whystall/error.h"

struct theme;

// A built-in name, a file in the configuration's themes folder, or a path. NULL picks the default
// for this terminal. The caller frees the result; NULL on failure.
struct theme *theme_load(const char *name_or_path, struct error *error);
