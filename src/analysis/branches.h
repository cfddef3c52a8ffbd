// Finds mispredicted branches. After a misprediction the pipeline is empty, so the first
// instruction of whichever way was right seems slow, however cheap it is.
#pragma once

#include "suspect.h"

// Takes only shares that no operation explains.
void examine_branches(struct inquiry *inquiry, struct suspects *suspects);
// For an event that counts mispredictions.
void count_branches(struct inquiry *inquiry, struct suspects *suspects);
