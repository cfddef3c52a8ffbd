// The annotated view's columns: counts, links, address, jumps, code, and a note on the code.
#include "annotated.h"

#include "highlight.h"

#include <stdio.h>
#include <string.h>

enum { LINK_WIDTH = 4, NOTE_COLUMN = 28, WIDE_NOTE_COLUMN = 48, WIDEST_NUMBER = 6 };

struct note {
    enum role role;
    bool yields; // To the code, where both do not fit
    struct text text;
};

static struct short_text format_address(const struct annotated *annotated, uint64_t address)
{
    struct short_text digits, end;
    int length = snprintf(digits.text, sizeof digits.text, "%llx", (unsigned long long)address);
    text_copy(end.text, sizeof end.text, digits.text + MAX(length - annotated->number_width, 0));
    return end;
}

// Narrow screens show only the low digits of long addresses.
static int number_width(const struct annotated *annotated, const struct view *view)
{
    const struct listing *listing = annotated->annotation->facts.listing;
    int digits = snprintf(NULL, 0, "%llx",
                          (unsigned long long)listing->instructions[listing->count - 1].address);
    if (annotated->sheet.mode == MODE_SOURCE)
        return 5;
    return MAX(view->canvas.width < 120 ? MIN(digits, WIDEST_NUMBER) : digits, 4);
}

static int jumps_width(const struct annotated *annotated)
{
    return annotated->sheet.lane_count ? annotated->sheet.lane_count + 2 : 1;
}

static void find_dataflow(struct annotated *annotated)
{
    const struct sheet_line *line = annotated_line(annotated);
    const struct listing *listing = annotated->annotation->facts.listing;
    annotated->producers.count = annotated->users.count = 0;
    if (!line || line->kind != LINE_INSTRUCTION)
        return;
    const struct instruction *selected = &listing->instructions[line->instruction];
    annotated->producers = listing_producers(listing, line->instruction, selected->reads);
    annotated->users = listing_users(listing, line->instruction, selected->writes);
}

void annotated_draw_columns(struct screen *screen, const struct view *view, struct pen pen)
{
    static const char *const modes[] = {"source with assembly", "source only", "assembly only"};
    struct annotated *annotated = (struct annotated *)screen;
    find_dataflow(annotated);
    pen_right(&pen, AMOUNT_WIDTH, ROLE_DIM, "sampled");
    pen_right(&pen, AMOUNT_WIDTH, ROLE_DIM, "blamed");
    if (annotated->sheet.has_beneath)
        pen_right(&pen, AMOUNT_WIDTH + 1, ROLE_DIM, "beneath");
    draw_extra_titles(&pen, view, &annotated->annotation->filter);
    annotated->number_width = number_width(annotated, view);
    annotated->links_column = pen.column + 1;
    pen_skip(&pen, LINK_WIDTH + 1 + annotated->number_width);
    annotated->jumps_column = pen.column + 1;
    pen_skip(&pen, jumps_width(annotated) + 1);
    pen_write(&pen, ROLE_DIM, modes[annotated->sheet.mode]);
    if (!annotated->annotation->facts.debug)
        pen_write(&pen, ROLE_DIM, ", reading source…");
    else if (annotated->sheet.mode != annotated->asked_mode)
        pen_write(&pen, ROLE_DIM, ", no lines known");
}

static void draw_counts(const struct annotated *annotated, const struct view *view,
                        const struct annotated_instruction *counts, struct pen *pen)
{
    const struct annotation *annotation = annotated->annotation;
    const struct event *event = column_event(view, &annotation->filter, 0);
    draw_amount(pen, view, (struct measure){event, annotation->self[0]}, counts->landed[0]);
    draw_amount(pen, view, (struct measure){event, annotation->self[0]}, counts->blamed);
    if (annotated->sheet.has_beneath) {
        pen_skip(pen, 1);
        draw_amount(pen, view, (struct measure){event, annotation->whole[0]}, counts->beneath);
    }
    draw_extra_amounts(pen, view, &annotation->filter, counts->landed, annotation->self);
}

static const char *access_name(const struct annotation *annotation, uint32_t instruction)
{
    const struct access_names *names = annotation->facts.names;
    if (!names || instruction >= names->count)
        return NULL;
    const struct access_name *name = &names->items[instruction];
    return name->field ? name->field : name->expression;
}

static struct short_text register_name(const struct annotated *annotated, const struct view *view,
                                       uint8_t number)
{
    return isa_register_name(annotated->annotation->facts.listing->code->architecture, number,
                             view->syntax);
}

static void note_mark(const struct annotated *annotated, const struct view *view,
                      const struct sheet_line *line, struct note *note)
{
    struct mark mark = line->mark;
    bool assembly = line->kind == LINE_INSTRUCTION;
    const char *name = assembly ? access_name(annotated->annotation, line->instruction) : NULL;
    if (mark.part == PART_CULPRIT) {
        note->role = finding_role(mark.finding);
        text_format(&note->text, "◀ %s", mark.finding->flag);
    } else if (mark.part == PART_CONSUMER) {
        note->role = ROLE_CONSUMER;
        text_format(&note->text, "  waits for %s",
                    assembly && mark.site->awaited != REGISTER_NONE
                        ? register_name(annotated, view, mark.site->awaited).text
                        : "its value");
    } else {
        note->role = ROLE_CHAIN;
        note->yields = true;
        text_format(&note->text, "  %s%s", name ? "address from " : "loads its address",
                    name ? name : "");
    }
}

static bool links_hold(const struct links *links, uint32_t instruction)
{
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i] == instruction)
            return true;
    return false;
}

// ROLE_DIM unless the instruction feeds the selected one or is fed by it.
static enum role dataflow_role(const struct annotated *annotated, uint32_t instruction)
{
    return links_hold(&annotated->producers, instruction) ? ROLE_PRODUCER
           : links_hold(&annotated->users, instruction)   ? ROLE_USER
                                                          : ROLE_DIM;
}

static void note_instruction(const struct annotated *annotated, const struct view *view,
                             uint32_t instruction, struct note *note)
{
    const char *name = access_name(annotated->annotation, instruction);
    note->role = dataflow_role(annotated, instruction);
    note->yields = true;
    if (note->role == ROLE_DIM) {
        if (name)
            text_format(&note->text, "  %s", name);
        return;
    }
    const struct instruction *all = annotated->annotation->facts.listing->instructions;
    const struct instruction *selected = &all[annotated_line(annotated)->instruction];
    bool produces = note->role == ROLE_PRODUCER;
    register_set passed = produces ? all[instruction].writes & selected->reads
                                   : all[instruction].reads & selected->writes;
    text_append(&note->text, produces ? "  sets" : "  uses");
    for (uint8_t number = 0, shown = 0; number < REGISTER_COUNT && shown < 3; number++) {
        if (passed & REGISTER_BIT(number)) {
            text_format(&note->text, " %s", register_name(annotated, view, number).text);
            shown++;
        }
    }
}

static void note_origin(const struct function_debug *debug, const struct sheet_line *line,
                        bool has_text, struct note *note)
{
    const char *file = text_base_name(debug->files[line->file].path);
    bool inlined = line->scope && line->scope < debug->scope_count;
    note->role = ROLE_DIM;
    if (inlined)
        text_format(&note->text, "↳ %s", debug->scopes[line->scope].name);
    if (has_text && debug->scope_count && line->file != debug->scopes[0].file)
        text_format(&note->text, "%s%s", inlined ? ", " : "  ", file);
}

// Notes line up where the code allows. One that must show takes up to half of the room.
static struct pen leave_room(struct pen pen, const struct note *note)
{
    if (note->text.length && !note->yields)
        pen.limit -= MIN(string_width(note->text.bytes) + 1,
                         pen_room(&pen) * (note->role == ROLE_DIM ? 2 : 3) / 6);
    return pen;
}

static void draw_note(struct pen pen, int code_end, struct note *note)
{
    int width = string_width(text_string(&note->text));
    int aligned = pen.column + (pen_room(&pen) >= 90 ? WIDE_NOTE_COLUMN : NOTE_COLUMN);
    pen_skip(&pen, MAX(MIN(aligned, pen.limit - width), code_end + 1) - pen.column);
    if (!note->yields || pen_room(&pen) >= MIN(width, 12))
        pen_write(&pen, note->role, text_string(&note->text));
    text_deinit(&note->text);
}

static void draw_instruction(const struct annotated *annotated, const struct view *view,
                             const struct sheet_line *line, struct pen pen)
{
    const struct listing *listing = annotated->annotation->facts.listing;
    pen_right(&pen, annotated->number_width, dataflow_role(annotated, line->instruction),
              format_address(annotated, listing->instructions[line->instruction].address).text);
    pen_skip(&pen, jumps_width(annotated) + 1 + (annotated->sheet.mode == MODE_BOTH ? 2 : 0));
    struct note note = {0};
    if (line->mark.part)
        note_mark(annotated, view, line, &note);
    else
        note_instruction(annotated, view, line->instruction, &note);
    struct text text = {0};
    listing_format(listing, line->instruction, view->syntax, &text);
    struct pen code = leave_room(pen, &note);
    code.hidden = annotated->screen.sideways;
    highlight_assembly(&code, text_string(&text));
    text_deinit(&text);
    draw_note(pen, code.column, &note);
}

static void draw_source(const struct annotated *annotated, const struct view *view,
                        const struct sheet_line *line, struct pen pen)
{
    const struct function_debug *debug = annotated->annotation->facts.debug;
    const struct source_file *file = &debug->files[line->file];
    const char *source = function_source_text(debug, line->file, line->number);
    struct short_text number;
    snprintf(number.text, sizeof number.text, "%u", line->number);
    pen_right(&pen, annotated->number_width, line->instruction == NO_INDEX ? ROLE_DIM : ROLE_SOURCE,
              source ? number.text : "");
    pen_left(&pen, jumps_width(annotated) + 1, ROLE_WARNING,
             source && file->status == SOURCE_EDITED ? "*" : "");
    struct note note = {0};
    if (line->mark.part)
        note_mark(annotated, view, line, &note);
    else if (annotated->sheet.mode == MODE_BOTH)
        note_origin(debug, line, source != NULL, &note);
    struct pen code = leave_room(pen, &note);
    if (source) {
        code.hidden = MAX(line->indent, 0) + annotated->screen.sideways;
        highlight_source(&code, source);
    } else {
        pen_format(&code, ROLE_SOURCE, "%s:%u", text_base_name(file->path), line->number);
    }
    draw_note(pen, code.column, &note);
}

void annotated_draw_row(struct screen *screen, const struct view *view, const struct row *row,
                        struct pen pen)
{
    const struct annotated *annotated = (const struct annotated *)screen;
    const struct sheet_line *line = row->item;
    // Among the assembly, a source line's counts would repeat those of a single instruction.
    bool repeats = line->kind == LINE_SOURCE && annotated->sheet.mode == MODE_BOTH &&
                   !line->counts.beneath.weight &&
                   (line + 2 == annotated->sheet.lines.items + annotated->sheet.lines.count ||
                    line[2].kind != LINE_INSTRUCTION);
    draw_counts(annotated, view, repeats ? &(struct annotated_instruction){0} : &line->counts,
                &pen);
    pen_skip(&pen, LINK_WIDTH + 1);
    if (line->kind == LINE_INSTRUCTION) {
        draw_instruction(annotated, view, line, pen);
    } else if (line->kind == LINE_SOURCE) {
        draw_source(annotated, view, line, pen);
    } else if (line->kind == LINE_GAP) {
        pen_right(&pen, annotated->number_width, ROLE_DIM, "⋯");
    } else {
        const char *path = annotated->annotation->facts.debug->files[line->file].path;
        pen_write(&pen, ROLE_BORDER, "── ");
        pen_name(&pen, pen_room(&pen), ROLE_SYMBOL, path);
    }
}
