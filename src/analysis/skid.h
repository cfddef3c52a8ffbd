// The first step: from where a sample landed to the instruction that was slow, or that caused
// the event.
#pragma once

#include "inquiry.h"

// Divides the whole histogram into `inquiry->shares`.
void undo_skid(struct inquiry *inquiry);

// What is slow when this instruction was the last to run: a fused pair counts as its slow half.
uint32_t slow_part(const struct code *code, uint32_t via);
// The load in the same block that a cheap instruction waits for, or NO_INDEX.
uint32_t feeding_load(const struct code *code, uint32_t index);
