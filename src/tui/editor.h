// Runs the user's editor on the terminal, which the caller has left.
#pragma once

#include "whystall/error.h"

#include <stdint.h>

// Waits for the editor. `signals` is the descriptor of signals_catch(), and `*ending` becomes true
// if one of them asked the program to end. No shell sees the path.
bool editor_run(const char *path, uint32_t line, int signals, bool *ending, struct error *error);
