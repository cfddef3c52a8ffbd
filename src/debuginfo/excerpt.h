// Chooses the lines of a source file that belong to a function and to its inlined calls.
#pragma once

#include "draft.h"
#include "source_text.h"

void take_excerpt(struct draft *draft, uint32_t file, const struct source_text *text);
