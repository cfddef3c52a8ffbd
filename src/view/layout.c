// Divides the canvas among the title, the screen, its panes, the status lines and the key bar.
#include "status.h"

#include <string.h>

enum { LEAST_WIDTH = 40, LEAST_HEIGHT = 8, LEAST_BODY = 6, POPUP_WIDTH = 110, OUTPUT_LINES = 3 };

static struct area take_top(struct area *area, int height)
{
    struct area part = {area->left, area->top, area->width, MAX(MIN(height, area->height), 0)};
    area->top += part.height;
    area->height -= part.height;
    return part;
}

static struct area take_bottom(struct area *area, int height)
{
    height = MAX(MIN(height, area->height), 0);
    area->height -= height;
    return (struct area){area->left, area->top + area->height, area->width, height};
}

static struct area inset(struct area area)
{
    return (struct area){area.left + 1, area.top, area.width - 2, area.height};
}

static int button_width(enum action action)
{
    return string_width(action_key(action).text) + string_width(action_binding(action)->label) + 3;
}

static void draw_button(struct view *view, struct pen *pen, enum action action, const char *label)
{
    int left = pen->column;
    pen_write(pen, ROLE_KEY, action_key(action).text);
    pen_format(pen, ROLE_TEXT, " %s", label ? label : action_binding(action)->label);
    VECTOR_PUSH(&view->buttons, (struct button){left, pen->column, action});
    pen_skip(pen, 2);
}

static void draw_prompt(const struct view *view, struct pen pen)
{
    const struct screen *screen = view_top(view);
    const char *line = view->prompt == PROMPT_SAVE ? view->save_path : screen->query;
    bool replacing = view->prompt == PROMPT_SAVE && view->replacing;
    pen_write(&pen, replacing ? ROLE_ERROR : ROLE_KEY,
              replacing                     ? "It exists. Replace: "
              : view->prompt == PROMPT_SAVE ? "Save a recording as: "
              : screen->type->search        ? "Search: "
                                            : "Filter: ");
    pen.hidden = string_width(line) + 1 - pen_room(&pen);
    pen_write(&pen, ROLE_STRONG, line);
    pen_write(&pen, ROLE_KEY, "▏");
    const char *hint = "Enter accepts, Esc cancels ";
    if (pen_room(&pen) > string_width(hint))
        pen_right(&pen, pen_room(&pen), ROLE_DIM, hint);
}

static bool needs_target(enum action action)
{
    return action == ACTION_PAUSE || action == ACTION_ZERO || action == ACTION_STACKS ||
           action == ACTION_COMPARE || action == ACTION_DROP_BASELINE;
}

// The help and the way out always have their place.
static void draw_key_bar(struct view *view, struct pen pen)
{
    const struct screen_type *type = view_top(view)->type;
    pen_set_backdrop(pen, ROLE_BAR);
    pen_skip(&pen, 1);
    if (view->prompt) {
        draw_prompt(view, pen);
        return;
    }
    if (type == &event_screen) {
        draw_button(view, &pen, ACTION_OPEN, "Switch");
        draw_button(view, &pen, ACTION_NEXT_HOT, "Add or remove a column");
        draw_button(view, &pen, ACTION_BACK, "Cancel");
        return;
    }
    bool inverted = view->selection.wants_tree && view->tree.direction == TREE_BOTTOM_UP;
    enum action way_out = view->screens.count > 1 ? ACTION_BACK : ACTION_CLOSE;
    int kept = button_width(ACTION_HELP) + button_width(way_out) - 2;
    for (const enum action *action = type->bar; action < type->bar + COUNT_OF(type->bar); action++)
        if (*action && (view_is_live(view) || !needs_target(*action)) &&
            button_width(*action) + kept <= pen_room(&pen))
            draw_button(view, &pen, *action,
                        *action == ACTION_INVERT && inverted ? "Callees" : NULL);
    draw_button(view, &pen, ACTION_HELP, NULL);
    draw_button(view, &pen, way_out, NULL);
}

static void draw_status(struct view *view, struct area *area)
{
    struct prose prose = {.width = area->width - 2};
    if (view->message.length)
        prose_add(&prose, view->message_failed ? ROLE_ERROR : ROLE_KEY, view->message.bytes);
    status_explain(view, false, &prose);
    int height = MIN((int)prose.lines.count, MAX(area->height / 4, 1));
    prose_draw(&prose, &view->canvas, inset(take_bottom(area, height)));
    prose_deinit(&prose);
}

// Returns a pen for the rule's title.
static struct pen draw_rule(struct canvas *canvas, struct area area, const char *ending)
{
    struct pen pen = pen_at(canvas, area, 0), title = pen;
    pen_repeat(&pen, area.width - string_width(ending) - 1, ROLE_BORDER, "─");
    title.limit = pen.column;
    pen_write(&pen, ROLE_KEY, ending);
    pen_write(&pen, ROLE_BORDER, "─");
    pen_skip(&title, 1);
    return title;
}

static void draw_output_pane(struct view *view, struct area *area)
{
    struct prose prose = {0};
    status_add_output(view, (size_t)MAX(OUTPUT_LINES, area->height / 8), &prose);
    if (prose.lines.count && area->height > 3 * LEAST_BODY) {
        struct area pane = take_bottom(area, (int)prose.lines.count + 1);
        struct pen title = draw_rule(&view->canvas, take_top(&pane, 1), " o shows all ");
        pen_write(&title, ROLE_DIM, " Output ");
        prose_draw(&prose, &view->canvas, inset(pane));
    }
    prose_deinit(&prose);
}

static void draw_pane(struct view *view, struct screen *screen, struct area *area)
{
    struct prose prose = {.width = area->width - 2};
    screen->type->explain(screen, view, false, &prose);
    screen->pane_height = MAX(screen->pane_height, (int)prose.lines.count);
    int height =
        MIN(screen->pane_height, MIN(view->canvas.height / 3 - 1, area->height - LEAST_BODY));
    if (height > 0 || (height == 0 && screen->type->draw_pane_title && screen_row(screen))) {
        struct area pane = take_bottom(area, height + 1);
        struct pen title = draw_rule(&view->canvas, take_top(&pane, 1),
                                     (int)prose.lines.count > height ? " W shows more " : "");
        if (screen->type->draw_pane_title && screen_row(screen))
            screen->type->draw_pane_title(screen, view, &title);
        prose_shorten(&prose, (size_t)height);
        prose_draw(&prose, &view->canvas, inset(pane));
    }
    prose_deinit(&prose);
}

static void draw_empty(struct view *view, struct screen *screen)
{
    struct area area = inset(inset(screen->body));
    struct prose prose = {.width = area.width};
    if (screen->type->explain_empty)
        screen->type->explain_empty(screen, view, &prose);
    take_top(&area, area.height > (int)prose.lines.count);
    prose_draw(&prose, &view->canvas, area);
    prose_deinit(&prose);
}

static void draw_rows(struct view *view, struct screen *screen)
{
    screen_settle(screen);
    for (int i = 0; i < MIN(screen->body.height, (int)screen->rows.count - screen->top); i++) {
        struct pen pen = pen_at(&view->canvas, screen->body, i);
        const struct row *row = &screen->rows.items[screen->top + i];
        bool selected = row == screen_row(screen) && !screen->type->cursorless;
        if (selected)
            pen_set_backdrop(pen, ROLE_CURSOR);
        pen_left(&pen, 1, ROLE_KEY, selected ? "▌" : "");
        screen->type->draw_row(screen, view, row, pen);
        pen_mark_matches(pen, screen->query);
    }
}

static void draw_screen(struct view *view, struct screen *screen, struct area area)
{
    const struct screen_type *type = screen->type;
    if (type->draw_heading)
        type->draw_heading(screen, view, pen_at(&view->canvas, inset(take_top(&area, 1)), 0));
    if (type == &function_screen && !view->pane_hidden)
        draw_output_pane(view, &area);
    struct pen columns = pen_at(&view->canvas, take_top(&area, type->draw_columns != NULL), 0);
    pen_skip(&columns, 1);
    if (type->draw_columns && screen->rows.count)
        type->draw_columns(screen, view, columns);
    if (type->explain && (!view->pane_hidden || type->popup))
        draw_pane(view, screen, &area);
    screen->body = area;
    if (!screen->rows.count) {
        draw_empty(view, screen);
        return;
    }
    if (type->draw_row)
        draw_rows(view, screen);
    if (type->draw_body)
        type->draw_body(screen, view);
}

static void draw_box(struct canvas *canvas, struct area box)
{
    canvas_clear(canvas, (struct area){box.left - 1, box.top, box.width + 2, box.height});
    for (int row = 0; row < box.height; row++) {
        bool first = row == 0, last = row == box.height - 1;
        struct pen pen = pen_at(canvas, box, row);
        pen_write(&pen, ROLE_BORDER, first ? "╭" : last ? "╰" : "│");
        pen_repeat(&pen, box.width - 2, ROLE_BORDER, first || last ? "─" : " ");
        pen_write(&pen, ROLE_BORDER, first ? "╮" : last ? "╯" : "│");
    }
}

static int popup_width(const struct view *view)
{
    int wanted = view_top(view)->type->popup_width;
    return MIN(view->canvas.width - 2, wanted ? wanted : POPUP_WIDTH);
}

static void draw_popup(struct view *view, struct screen *screen, struct area area)
{
    int width = popup_width(view);
    int wanted =
        screen->type->cursorless ? (int)screen->rows.count + 2 : MAX(area.height * 2 / 3, 19);
    int height = MIN(area.height, MAX(wanted, 3));
    struct area box = {(area.width - width) / 2, area.top + (area.height - height) / 2, width,
                       height};
    draw_box(&view->canvas, box);
    struct pen title = pen_at(&view->canvas, inset(inset(box)), 0);
    pen_format(&title, ROLE_STRONG, " %s ", screen->type->popup);
    draw_screen(view, screen, (struct area){box.left + 1, box.top + 1, width - 2, height - 2});
    if (screen->top + screen->body.height < (int)screen->rows.count) {
        struct pen more = pen_at(&view->canvas, inset(inset(box)), height - 1);
        pen_right(&more, pen_room(&more), ROLE_KEY, " ↓ more ");
    }
}

int popup_text_width(const struct view *view)
{
    return popup_width(view) - 4;
}

const struct canvas *view_draw(struct view *view)
{
    struct canvas *canvas = &view->canvas;
    struct area area = {0, 0, canvas->width, canvas->height};
    canvas_clear(canvas, area);
    view->buttons.count = 0;
    if (area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT) {
        struct pen pen = pen_at(canvas, area, 0);
        pen_format(&pen, ROLE_WARNING, "Too small: need %dx%d", LEAST_WIDTH, LEAST_HEIGHT);
        return canvas;
    }
    status_draw_title(view, pen_at(canvas, take_top(&area, 1), 0));
    draw_key_bar(view, pen_at(canvas, take_bottom(&area, 1), 0));
    draw_status(view, &area);
    struct screen *base = view_base(view), *top = view_top(view);
    if (view->summary || base->type->needs_no_state)
        draw_screen(view, base, area);
    if (top != base)
        draw_popup(view, top, area);
    return canvas;
}
