// The first screen when no target is given: the processes, busiest first.
#include "amounts.h"

#include <stdio.h>

enum { PID_WIDTH = 8, USER_WIDTH = 10, NAME_WIDTH = 17 };

static struct short_text format_number(long number)
{
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%ld", number);
    return digits;
}

static void build(struct screen *screen, struct view *view)
{
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct process *process = &view->processes.items[i];
        if (string_matches(process->name, screen->query) ||
            string_matches(process->command_line, screen->query) ||
            string_matches(process->user, screen->query) ||
            string_matches(format_number(process->pid).text, screen->query))
            screen_add(screen, (struct row){.key = (uint64_t)process->pid, .item = process});
    }
}

static void draw_heading(struct screen *screen, const struct view *view, struct pen pen)
{
    (void)view;
    pen_write(&pen, ROLE_STRONG, "Pick a process to profile");
    if (screen->query[0]) {
        draw_heading_part(&pen, ROLE_KEY, "/");
        pen_write(&pen, ROLE_KEY, screen->query);
    }
}

static void draw_columns(struct screen *screen, const struct view *view, struct pen pen)
{
    (void)screen;
    (void)view;
    pen_right(&pen, AMOUNT_WIDTH, ROLE_DIM, "CPU");
    pen_right(&pen, PID_WIDTH, ROLE_DIM, "PID");
    pen_right(&pen, PID_WIDTH, ROLE_DIM, "threads");
    pen_skip(&pen, 2);
    pen_left(&pen, USER_WIDTH, ROLE_DIM, "user");
    pen_left(&pen, NAME_WIDTH, ROLE_DIM, "name");
    pen_write(&pen, ROLE_DIM, "command");
}

static void draw_row(struct screen *screen, const struct view *view, const struct row *row,
                     struct pen pen)
{
    (void)screen;
    (void)view;
    const struct process *process = row->item;
    enum role role = process->permitted ? ROLE_TEXT : ROLE_DIM;
    pen_right(&pen, AMOUNT_WIDTH, heat_role(process->cpu_share),
              format_share(process->cpu_share).text);
    pen_right(&pen, PID_WIDTH, role, format_number(process->pid).text);
    pen_right(&pen, PID_WIDTH, ROLE_DIM, format_number(process->thread_count).text);
    pen_skip(&pen, 2);
    pen_left(&pen, USER_WIDTH - 1, ROLE_DIM, process->user);
    pen_skip(&pen, 1);
    pen_left(&pen, NAME_WIDTH, process->permitted ? ROLE_STRONG : ROLE_DIM, process->name);
    pen_write(&pen, role, process->command_line);
}

static void explain_empty(const struct screen *screen, const struct view *view, struct prose *prose)
{
    (void)view;
    prose_add(prose, ROLE_DIM,
              screen->query[0] ? "No process matches. Esc clears the filter." : "No processes.");
}

static bool act(struct screen *screen, struct view *view, enum action action)
{
    const struct process *process = screen_item(screen);
    if (action != ACTION_OPEN || !process)
        return false;
    if (process->permitted) {
        view->picked_pid = process->pid;
        view->finished = true;
    } else {
        view_say(view, "Process %d belongs to %s. Run whystall as that user or with sudo.",
                 process->pid, process->user);
        view->message_failed = true;
    }
    return true;
}

const struct screen_type process_screen = {
    .size = sizeof(struct screen),
    .needs_no_state = true,
    .query = QUERY_FILTERS,
    .bar = {ACTION_OPEN, ACTION_FIND},
    .build = build,
    .act = act,
    .draw_heading = draw_heading,
    .draw_columns = draw_columns,
    .draw_row = draw_row,
    .explain_empty = explain_empty,
};
