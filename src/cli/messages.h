// What whystall says on standard error. Names in it may be untrusted.
#pragma once

#include "whystall/error.h"
#include "whystall/state.h"

void say(const char *format, ...) PRINTF_LIKE(1, 2);
void say_error(const struct error *error);
// A file's warning, and how a launched command ended.
void say_outcome(const struct state *state);
