#include "actions.h"

#include <stdio.h>
#include <string.h>

#define SECTION(title) .section = (title)
#define BIND(label_text, help_text, ...)                                                           \
    .keys = {__VA_ARGS__}, .label = (label_text), .help = (help_text)

static const struct binding bindings[ACTION_COUNT] = {
    [ACTION_UP] = {SECTION("Move"), BIND("Up", "Up", INPUT_UP, 'k')},
    [ACTION_DOWN] = {BIND("Down", "Down", INPUT_DOWN, 'j')},
    [ACTION_PAGE_UP] = {BIND("Page up", "A page up", INPUT_PAGE_UP)},
    [ACTION_PAGE_DOWN] = {BIND("Page down", "A page down", INPUT_PAGE_DOWN)},
    [ACTION_FIRST] = {BIND("First", "The first row", INPUT_HOME, 'g')},
    [ACTION_LAST] = {BIND("Last", "The last row", INPUT_END, 'G')},
    [ACTION_OPEN] = {BIND("Open", "Open a function; follow a call or jump", INPUT_ENTER)},
    [ACTION_RIGHT] = {BIND("Open", "The same; in a tree, unfold", INPUT_RIGHT)},
    [ACTION_LEFT] = {BIND("Back", "Go back; in a tree, fold", INPUT_LEFT)},
    [ACTION_BACK] = {BIND("Back", "Clear the filter, or go back", INPUT_ESCAPE, INPUT_BACKSPACE)},
    [ACTION_CLOSE] = {BIND("Quit", "Go back; on the first screen, quit", 'q')},
    [ACTION_QUIT] = {BIND("Quit", "Quit from any screen", 'Q')},

    [ACTION_HOTTEST] = {SECTION("Find"), BIND("Hottest", "The hottest spot, or the hot path", 'H')},
    [ACTION_NEXT_HOT] = {BIND("Next hot", "The next hottest spot", INPUT_TAB)},
    [ACTION_PREVIOUS_HOT] = {BIND("Hotter", "The previous one", INPUT_BACK_TAB)},
    [ACTION_FIND] = {BIND("Find", "Filter a list; search a listing or tree", '/')},
    [ACTION_NEXT_MATCH] = {BIND("Next", "The next match", 'n')},
    [ACTION_PREVIOUS_MATCH] = {BIND("Previous", "The previous match", 'N')},

    [ACTION_SOURCE_MODE] = {SECTION("Read a function"),
                            BIND("Source", "Source with assembly, source, assembly", 's')},
    [ACTION_FOLLOW_LINK] = {BIND("Link", "Slow load, its consumer, its address", 'l')},
    [ACTION_PANE] = {BIND("Why", "Show or hide the explanation", 'w')},
    [ACTION_DETAILS] = {BIND("More", "The whole explanation and the whole name", 'W')},
    [ACTION_SYNTAX] = {BIND("Syntax", "AT&T or Intel syntax", 'i')},
    [ACTION_SCROLL_LEFT] = {BIND("Left", "Scroll long lines left", '<')},
    [ACTION_SCROLL_RIGHT] = {BIND("Right", "Scroll long lines right", '>')},
    [ACTION_EDIT] = {BIND("Edit", "Open $EDITOR at this line", 'E')},

    [ACTION_TREE] = {SECTION("Screens"), BIND("Tree", "Call tree", 'c')},
    [ACTION_FLAME] = {BIND("Flame", "Flame graph", 'f')},
    [ACTION_DATA] = {BIND("Data", "Stalls by type and member", 'd')},
    [ACTION_THREADS] = {BIND("Threads", "Threads and processes", 'T')},
    [ACTION_COUNTERS] = {BIND("Counters", "Counters", 'C')},
    [ACTION_COMPARE] = {BIND("Baseline", "Compare with this moment from now on", 'b')},
    [ACTION_OUTPUT] = {BIND("Output", "A launched command's output", 'o')},
    [ACTION_RUN] = {BIND("Run", "About this run, and what is missing", 'I')},
    [ACTION_HELP] = {BIND("Help", "This help", '?', 'h', INPUT_F1)},

    [ACTION_FOLD] = {SECTION("Call tree and flame graph"), BIND("Fold", "Fold or unfold", ' ')},
    [ACTION_ROOT] = {BIND("Root", "Make this the root; again to undo", 'r')},
    [ACTION_INVERT] = {BIND("Invert", "Top-down or bottom-up", 'u')},

    [ACTION_EVENTS] = {SECTION("Sample"), BIND("Event", "Switch event, or add a column", 'e')},
    [ACTION_UNIT] = {BIND("Unit", "Percent, samples, event count", 't')},
    [ACTION_WINDOW] = {BIND("Recent", "The last seconds, or the whole run", 'a')},
    [ACTION_PAUSE] = {BIND("Pause", "Pause or resume", 'p')},
    [ACTION_ZERO] = {BIND("Zero", "Zero the counts", 'z')},
    [ACTION_FASTER] = {BIND("Faster", "Double the rate", '+', '=')},
    [ACTION_SLOWER] = {BIND("Slower", "Halve the rate", '-')},
    [ACTION_STACKS] = {BIND("Stacks", "Call stacks on or off", 'K')},
    [ACTION_DROP_BASELINE] = {BIND("Stop comparing", "Stop comparing", 'B')},
    [ACTION_SAVE] = {BIND("Save", "Save a recording", 'S')},
    [ACTION_CANCEL_DOWNLOADS] = {BIND("Cancel", "Cancel downloads", 'x')},
};

const struct binding *action_binding(enum action action)
{
    return &bindings[action];
}

enum action action_for_key(uint32_t key)
{
    for (enum action action = ACTION_NONE; key && action < ACTION_COUNT; action++)
        for (size_t i = 0; i < COUNT_OF(bindings[action].keys); i++)
            if (bindings[action].keys[i] == key)
                return action;
    return ACTION_NONE;
}

static struct short_text key_name(uint32_t key)
{
    static const struct {
        uint32_t key;
        struct short_text name;
    } names[] = {
        {INPUT_TAB, {"Tab"}},      {INPUT_ENTER, {"Enter"}},
        {INPUT_ESCAPE, {"Esc"}},   {INPUT_BACKSPACE, {"Bksp"}},
        {INPUT_UP, {"Up"}},        {INPUT_DOWN, {"Down"}},
        {INPUT_LEFT, {"Left"}},    {INPUT_RIGHT, {"Right"}},
        {INPUT_PAGE_UP, {"PgUp"}}, {INPUT_PAGE_DOWN, {"PgDn"}},
        {INPUT_HOME, {"Home"}},    {INPUT_END, {"End"}},
        {INPUT_F1, {"F1"}},        {INPUT_BACK_TAB, {"Shift-Tab"}},
        {' ', {"Space"}},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].key == key)
            return names[i].name;
    return (struct short_text){{(char)key}};
}

struct short_text action_keys(enum action action, size_t most)
{
    const struct binding *binding = &bindings[action];
    struct short_text names = {0};
    for (size_t i = 0; i < MIN(most, COUNT_OF(binding->keys)) && binding->keys[i]; i++) {
        size_t used = strlen(names.text);
        snprintf(names.text + used, sizeof names.text - used, "%s%.9s", i ? " " : "",
                 key_name(binding->keys[i]).text);
    }
    return names;
}
