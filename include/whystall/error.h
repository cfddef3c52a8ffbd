// An error says what failed and why, and what the user can do about it.
#pragma once

#include "whystall/memory.h"

#include <stdbool.h>

struct error {
    char message[1024]; // One sentence with no full stop
    char remedy[1024];  // Whole sentences
    bool wrong_usage;   // Exit status 2 rather than 1
};

// Both return false, so that a failing function can end with `return error_set(...)`.
bool error_set(struct error *error, const char *remedy, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_set_usage(struct error *error, const char *remedy, const char *format, ...)
    PRINTF_LIKE(3, 4);
// Replaces the remedy with a formatted one. Returns false.
bool error_set_remedy(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
