// The terminal: reads keys and paints. Each function leaves the terminal as it found it.
#pragma once

#include "whystall/engine.h"
#include "whystall/theme.h"

struct tui_options {
    const struct theme *theme;
    enum syntax syntax;
    bool mouse;
};

// Whether there is a usable terminal. Ask before attaching or launching.
bool tui_check_terminal(struct error *error);

// Lists the processes, or only those called `name`. `*pid` is 0 if the user quit.
bool tui_pick_process(const struct tui_options *options, const char *name, int32_t *pid,
                      struct error *error);

// Returns when the user quits, the terminal hangs up, or SIGINT or SIGTERM arrives. `*last` gets
// the last state shown or NULL, which the caller releases.
bool tui_run(struct engine *engine, const struct tui_options *options, const struct state **last,
             struct error *error);
