#include "batch.h"
#include "commands.h"
#include "destination.h"
#include "messages.h"

#include "whystall/shared.h"

#include <string.h>
#include <unistd.h>

static const struct summary *read_side(struct options *options, const char *path,
                                       struct error *error)
{
    struct subject subject;
    subject_of_file(&subject, options, path);
    struct engine *engine = NULL;
    const struct state *state =
        batch_run(&subject, options, (struct report_scope){.all_functions = true}, &engine, error);
    if (!state)
        return NULL;
    const struct summary *summary = shared_retain(state->summary);
    shared_release(state);
    engine_destroy(engine);
    return summary;
}

static const struct event *leading_event(const struct summary *summary)
{
    return &summary->run->events[summary->filter.events[0]];
}

// Nanoseconds cannot be set against cycles, nor an estimate against a count.
static bool check_comparable(const struct summary *before, const struct summary *after,
                             struct error *error)
{
    const struct event *a = leading_event(before), *b = leading_event(after);
    if (a->kind == b->kind && a->source == b->source &&
        (a->kind != EVENT_OTHER || strcmp(a->name, b->name) == 0))
        return true;
    return error_set(error, "Record both with the same event, or choose a common one with -e.",
                     "The files measure different things: %s (%s) and %s (%s)", a->requested,
                     a->name, b->requested, b->name);
}

static enum status print_comparison(const struct options *options, const struct summary *before,
                                    const struct summary *after, struct error *error)
{
    struct destination output;
    if (!destination_open(&output, options->output, error))
        return STATUS_ERROR;
    const struct comparison *comparison = comparison_create(before, after);
    report_comparison(output.stream, comparison, options->format);
    enum status status = destination_commit(&output, error) ? STATUS_DONE : STATUS_ERROR;
    if (status == STATUS_DONE && options->has_fail_above &&
        comparison_grew_beyond(comparison, options->fail_above)) {
        say("The run grew by more than %g%%, beyond sampling noise.", options->fail_above);
        status = STATUS_GREW;
    }
    shared_release(comparison);
    return status;
}

static enum status compare(struct options *options, const struct summary *before,
                           const struct summary *after, struct error *error)
{
    if (options->has_format || options->output || options->has_fail_above ||
        !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
        return print_comparison(options, before, after, error);
    struct subject subject;
    subject_of_file(&subject, options, options->words.items[1]);
    subject.engine.before = before;
    return show_on_terminal(&subject, options, error);
}

enum status command_diff(struct options *options, struct error *error)
{
    if (!expect_words(options, 2, 2, error) ||
        !destination_spares_input(options->output, options->words.items[0], error) ||
        !destination_spares_input(options->output, options->words.items[1], error))
        return STATUS_ERROR;
    const struct summary *before = read_side(options, options->words.items[0], error);
    const struct summary *after =
        before ? read_side(options, options->words.items[1], error) : NULL;
    enum status status = after && check_comparable(before, after, error)
                             ? compare(options, before, after, error)
                             : STATUS_ERROR;
    shared_release(before);
    shared_release(after);
    return status;
}
