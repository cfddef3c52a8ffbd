// Arithmetic on the 256 colours of a terminal.
#pragma once

#include "whystall/theme.h"

int16_t color_nearest(uint32_t rgb);
// The style of a role on a backdrop, for a terminal with this many colours, at least 8.
struct style style_resolve(const struct theme *theme, enum role role, enum role backdrop,
                           int color_count);
