// Source files, split into lines and kept for the next function: one file may hold a whole library.
#pragma once

#include "lines.h"
#include "whystall/text.h"

struct text_line {
    const char *bytes;
    size_t length;
};

struct source_text {
    struct text contents;
    VECTOR(struct text_line) lines; // Item 0 is empty, so that an index is a line number
    bool summed;
    uint32_t md5[MD5_BYTES / sizeof(uint32_t)];
};

// A zeroed one is empty.
struct source_texts {
    struct map by_identity;
    size_t bytes;
};

void source_texts_deinit(struct source_texts *texts);
// The file as it is now, until the next call. NULL if it is unreadable or too large.
struct source_text *source_texts_read(struct source_texts *texts, int descriptor,
                                      const struct stat *status);
bool source_text_has_sum(struct source_text *text, const uint8_t md5[MD5_BYTES]);
