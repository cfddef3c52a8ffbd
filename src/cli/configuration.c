// Reads $XDG_CONFIG_HOME/whystall/config.ini.
#include "values.h"

#include "whystall/system.h"

#include <errno.h>
#include <ini.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define KEYS                                                                                       \
    "theme, syntax, mouse, event, frequency, call-graph, source-dir, source-map and debug-dir"

enum { LONGEST_FILE = 1 << 20 };

struct reading {
    struct options *options;
    const char *path;
    const char *rest, *end;
    int line, failed_line;
    struct error *error;
};

static const char *origin(const struct reading *reading)
{
    return arena_format(&reading->options->arena, "%s, line %d", reading->path, reading->line);
}

// No shell has seen these values, so quotes and a leading ~ are dealt with here.
static const char *plain_value(const char *value, struct arena *arena)
{
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0]) {
        value++;
        length -= 2;
    }
    const char *home = getenv("HOME");
    if (home && text_starts_with(value, "~/"))
        return arena_format(arena, "%s%.*s", home, (int)length - 1, value + 1);
    return arena_format(arena, "%.*s", (int)length, value);
}

static bool is_key(const char *key, const char *known)
{
    char spelling[32];
    text_copy(spelling, sizeof spelling, key);
    for (char *underscore; (underscore = strchr(spelling, '_'));)
        *underscore = '-';
    return strcasecmp(spelling, known) == 0;
}

static bool set_key(struct reading *reading, const char *key, const char *value)
{
    struct options *options = reading->options;
    struct error *error = reading->error;
    if (is_key(key, "syntax"))
        return parse_syntax(key, value, &options->syntax, error);
    if (is_key(key, "mouse"))
        return parse_switch(key, value, &options->mouse, error);
    if (is_key(key, "frequency"))
        return parse_frequency(key, value, &options->frequency, error);
    if (is_key(key, "call-graph"))
        return parse_stack_method(key, value, &options->stacks, error);
    if (is_key(key, "theme")) {
        options->theme = value;
        options->theme_origin = origin(reading);
    } else if (is_key(key, "event")) {
        options->default_events = value;
        options->default_events_origin = origin(reading);
    } else if (is_key(key, "source-dir")) {
        VECTOR_PUSH(&options->source_dirs, value);
    } else if (is_key(key, "debug-dir")) {
        VECTOR_PUSH(&options->debug_dirs, value);
    } else if (is_key(key, "source-map")) {
        VECTOR_PUSH(&options->source_maps, value);
        return check_source_map(key, value, error);
    } else {
        return error_set(error, "The keys are " KEYS ".", "There is no key \"%s\"", key);
    }
    return *value || error_set(error, "Give it one, or remove the line.", "%s has no value", key);
}

static int accept_pair(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    if (reading->failed_line)
        return true;
    bool accepted = *section && strcasecmp(section, "whystall") != 0
                        ? error_set(reading->error, "Remove that heading: the keys need none.",
                                    "There is no section [%s]", section)
                        : set_key(reading, key, plain_value(value, &reading->options->arena));
    if (!accepted)
        reading->failed_line = reading->line;
    return accepted;
}

// inih would take an indented line for more of the value before it, and knows only `;` after one.
static char *read_line(char *line, int size, void *context)
{
    struct reading *reading = context;
    if (reading->failed_line || reading->rest == reading->end)
        return NULL;
    reading->line++;
    if (!text_take_typed_line(&reading->rest, line, (size_t)size) ||
        (!*reading->rest && reading->rest != reading->end)) {
        reading->failed_line = reading->line;
        error_set(reading->error, "Save the file as UTF-8 text, with shorter lines.",
                  "The line is too long, or is not text");
        return NULL;
    }
    for (char *hash = line; (hash = strchr(hash, '#')); hash++)
        if (hash > line && strchr(" \t", hash[-1]))
            *hash = ';';
    return line;
}

static const char *configuration_path(struct arena *arena)
{
    const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (folder && *folder)
        return arena_format(arena, "%s/whystall/config.ini", folder);
    return home ? arena_format(arena, "%s/.config/whystall/config.ini", home) : NULL;
}

bool options_read_configuration(struct options *options, struct error *error)
{
    struct reading reading = {
        .options = options, .path = configuration_path(&options->arena), .error = error};
    // Under sudo or setpriv the home may be another user's, which then holds nothing of ours.
    if (!reading.path || access(reading.path, F_OK))
        return true;
    struct text contents = {0};
    int cause = system_read_file(reading.path, LONGEST_FILE, &contents) ? 0 : errno;
    reading.rest = text_string(&contents);
    reading.end = reading.rest + contents.length;
    ini_max_line = 4096;
    int bad_line = cause ? 0 : ini_parse_stream(read_line, &reading, accept_pair, &reading);
    text_deinit(&contents);
    if (cause)
        return error_set(error, "Make it a readable file, or remove it.", "Cannot read %s: %s",
                         reading.path, strerror(cause));
    if (bad_line > 0 && bad_line != reading.failed_line) {
        reading.failed_line = bad_line;
        error_set(error, "Write KEY = VALUE, or start a comment with #.", "This is not a setting");
    }
    return !reading.failed_line ||
           error_set_usage(error, error->remedy, "%s, line %d: %s", reading.path,
                           reading.failed_line, error->message);
}
