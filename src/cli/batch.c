#include "batch.h"

#include "messages.h"

#include "whystall/shared.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    (void)number;
    interrupted = 1;
}

static void handle_stop_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, before;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &before);
        // nohup means it.
        if (stop_signals[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

static void await_end(struct engine *engine)
{
    sigset_t blocked, usual;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&blocked, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &usual);
    struct pollfd news = {.fd = engine_descriptor(engine), .events = POLLIN};
    while (!interrupted && !engine_sampling_ended(engine)) {
        ppoll(&news, 1, NULL, &usual);
        shared_release(engine_take_state(engine));
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static bool keep_waiting(const struct download_progress *progress)
{
    static char announced[sizeof progress->name];
    if (strcmp(announced, progress->name) != 0) {
        text_copy(announced, sizeof announced, progress->name);
        say("Asking debuginfod for %s. Ctrl-C goes on without it.", announced);
    }
    return !interrupted;
}

const struct state *batch_run(struct subject *subject, struct options *options,
                              struct report_scope scope, struct engine **engine,
                              struct error *error)
{
    // A failed write is then an error with a message.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    subject->engine.counts_only = scope.counts_only;
    bool live = !subject->engine.file;
    if (live)
        handle_stop_signals(note_interrupt);
    *engine = subject_start(subject, options, error);
    if (!*engine)
        return NULL;
    if (live && !options->launch && !(options->duration_seconds > 0) && isatty(STDERR_FILENO))
        say("Sampling until the target ends. Ctrl-C stops sooner.");
    await_end(*engine);

    interrupted = 0;
    handle_stop_signals(note_interrupt);
    scope.keep_waiting = keep_waiting;
    const struct state *state = engine_finish(*engine, &scope, error);
    handle_stop_signals(SIG_DFL);
    if (state) {
        say_outcome(state);
    } else {
        engine_destroy(*engine);
        *engine = NULL;
    }
    return state;
}
