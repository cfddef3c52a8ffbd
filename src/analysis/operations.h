// Examines the instructions that can be slow by themselves: accesses, divisions, atomics and
// system calls.
#pragma once

#include "suspect.h"

// Makes a suspect of each such operation that has weight, with all its copies.
void examine_operations(struct inquiry *inquiry, struct suspects *suspects);
