// While the screen is open, signals arrive through a pipe, and a crash restores the terminal.
#pragma once

#include <stdbool.h>

// Returns the descriptor to poll, or -1. `rescue` must be safe in a signal handler.
int signals_catch(void (*rescue)(void));
void signals_release(void);
// The next signal that has arrived, or 0.
int signals_take(void);
// Whether the signal asks the program to end.
bool signal_ends_program(int number);
// Stops the process as Ctrl-Z would, and returns when it continues.
void signals_suspend(void);
