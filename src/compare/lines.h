// Matches the source lines of one function across a rebuild.
#pragma once

#include "match.h"

#include "whystall/comparison.h"

struct line_pairs {
    struct line_change *items; // Those with samples. Of each change, only the counts are set
    size_t count;
};

// An annotation is NULL where its side lacks the function.
struct line_pairs pair_lines(const struct annotation *const annotations[SIDES],
                             struct arena *arena);
// The same for the same text, however it is spaced. 0 where there is no text.
uint64_t source_text_key(const char *text);
