// A theme gives each role on the screen its colours. The files in themes/ are compiled in.
#pragma once

#include "whystall/error.h"

#include <stdint.h>

enum role {
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_STRONG,
    ROLE_BORDER,
    ROLE_BAR,
    ROLE_CURSOR,
    ROLE_KEY,
    ROLE_MATCH,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_ERROR,
    ROLE_ESTIMATE,
    ROLE_HEAT_LOW,
    ROLE_HEAT_MEDIUM,
    ROLE_HEAT_HIGH,
    ROLE_TREND,
    ROLE_KERNEL,
    ROLE_SOURCE,
    ROLE_KEYWORD,
    ROLE_STRING,
    ROLE_NUMBER,
    ROLE_COMMENT,
    ROLE_ASSEMBLY,
    ROLE_MNEMONIC,
    ROLE_REGISTER,
    ROLE_SYMBOL,
    ROLE_JUMP,
    ROLE_CULPRIT,
    ROLE_CONSUMER,
    ROLE_CHAIN,
    ROLE_PRODUCER,
    ROLE_USER,
    ROLE_FLAME_1,
    ROLE_FLAME_2,
    ROLE_FLAME_3,
    ROLE_FLAME_4,
    ROLE_FLAME_KERNEL,
    ROLE_FLAME_CURSOR,
    ROLE_COUNT,
};

enum { COLOR_DEFAULT = -1 };
enum { STYLE_BOLD = 1, STYLE_DIM = 2, STYLE_ITALIC = 4, STYLE_UNDERLINE = 8, STYLE_REVERSE = 16 };

struct style {
    int16_t foreground, background; // Of the 256 terminal colours, or COLOR_DEFAULT
    uint8_t attributes;
};

struct theme {
    struct style styles[ROLE_COUNT];
    bool guessed; // Nobody chose it, so the terminal's background may overrule it
};

// A built-in name, a file in the configuration's themes folder, or a path. NULL picks the default
// for this terminal. The caller frees the result; NULL on failure.
struct theme *theme_load(const char *name_or_path, struct error *error);
// `name` is one of those in themes/.
struct theme theme_built_in(const char *name);
