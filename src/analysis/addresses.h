// Gathers the addresses that a suspect's instructions accessed, and what hardware measured of them.
#pragma once

#include "suspect.h"

// Goes by the shares that belong to suspect `number`.
struct addresses gather_addresses(struct inquiry *inquiry, uint32_t number,
                                  const struct cycle *cycle);
