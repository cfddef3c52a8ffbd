#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

static void print_lines(const char *prefix, const char *lines)
{
    struct text safe = {0};
    text_append(&safe, prefix);
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        text_append_safe(&safe, lines, length);
        text_append(&safe, "\n");
        lines += length + (lines[length] == '\n');
    }
    fputs(text_string(&safe), stderr);
    text_deinit(&safe);
}

void say(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_lines("whystall: ", message);
}

void say_error(const struct error *error)
{
    say("%s.", error->message);
    print_lines("", error->remedy);
}

void say_outcome(const struct state *state)
{
    const struct run *run = state->summary->run;
    if (state->warning)
        say("Warning: %s.", state->warning);
    if (!run->launched || run->status != TARGET_EXITED)
        return;
    if (WIFSIGNALED(run->wait_status))
        say("%s was ended by signal %d (%s).", run->name, WTERMSIG(run->wait_status),
            strsignal(WTERMSIG(run->wait_status)));
    else
        say("%s exited with status %d.", run->name, WEXITSTATUS(run->wait_status));
}
