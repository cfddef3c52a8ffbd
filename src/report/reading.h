// What every format asks of a summary.
#pragma once

#include "whystall/report.h"

const struct event *event_in_column(const struct summary *summary, size_t column);
// A run also names events that could be viewed. Those count only if they were asked for.
bool event_is_reported(const struct summary *summary, size_t index);
bool weighs_time(const struct event *event);
double percent_of_whole(struct count part, struct count whole);
struct short_text percent_text(double percent);
struct short_text weight_text(const struct event *event, uint64_t weight);
// For where no module stands beside a name: code that nothing names is "[libfoo.so]".
const char *label_of_function(const struct function *function, struct arena *arena);
const char *label_of_node(const struct tree_node *node, struct arena *arena);
// Whether -s or --all asks for this function's instructions.
bool listing_is_wanted(const struct function_row *row, const struct report_options *options);
// The member or expression that an instruction reads or writes, or NULL.
const char *accessed_name(const struct annotation *annotation, uint32_t instruction);

// Where the function is declared, or NO_INDEX. Accepts NULL.
uint32_t own_file(const struct function_debug *debug);

// A source line, within a function or one of its inlined calls.
struct place {
    const struct function_debug *debug;
    uint32_t file, line, scope;
};

struct place place_at(const struct function_debug *debug, uint64_t address);
struct place place_of_instruction(const struct annotation *annotation, uint32_t instruction);
// These three give NULL where the place has no such thing.
const char *place_path(struct place place);
const char *place_text(struct place place);
const char *place_inlined_name(struct place place);
// Where an inlined function was called.
struct place place_of_call(struct place place);
