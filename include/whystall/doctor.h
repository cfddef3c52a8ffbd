// Tells what can be sampled on this machine, what limits that, and whether it works.
#pragma once

#include "whystall/error.h"

#include <stdint.h>
#include <stdio.h>

// `whystall events`. With `native`, also the CPU's own names.
void doctor_print_events(FILE *output, bool native, bool json);
// `whystall doctor [PID]`, with 0 for no PID. False if sampling is not possible.
bool doctor_print_limits(FILE *output, int32_t pid);
// `whystall doctor --self-test`. False if the samples of an offered event land wrongly.
bool doctor_self_test(FILE *output);
