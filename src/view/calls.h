// Where a call leads, for Enter to follow.
#pragma once

#include "whystall/summary.h"

// The name of what an instruction calls or jumps out to, or NULL.
const struct label *call_label(const struct listing *listing, uint32_t instruction);
// The sampled function that a "name@plt" or "name@got" label stands for, judged by name. NULL for
// other labels, and unless exactly one fits.
const struct function_row *call_behind_stub(const struct summary *summary,
                                            const struct label *label);
