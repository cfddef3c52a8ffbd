#pragma once

#include "whystall/arena.h"

// The short name that demangle() gives, without the work for the whole one.
const char *readable_name(const char *symbol, struct arena *arena);
