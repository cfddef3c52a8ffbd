#include "pen.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { TAB_WIDTH = 4, ELLIPSIS = 0x2026, BYTE_ORDER_MARK = 0xfeff };

static struct glyph *glyph_at(const struct pen *pen, int column)
{
    return &pen->canvas->glyphs[pen->row * pen->canvas->width + column];
}

static int character_width(uint32_t character)
{
    int width = character < 0x7f ? 1 : wcwidth((wchar_t)character);
    return width < 0 ? 1 : width;
}

// Overwriting half of a wide character blanks its other half.
static void set_glyph(const struct pen *pen, int column, uint32_t character, enum role role)
{
    struct glyph *glyph = glyph_at(pen, column);
    if (character && !glyph->character && column > 0)
        glyph[-1].character = ' ';
    if (column + 1 < pen->canvas->width && !glyph[1].character)
        glyph[1].character = ' ';
    *glyph = (struct glyph){character, 0, (uint8_t)role, glyph->backdrop};
}

void canvas_clear(struct canvas *canvas, struct area area)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(canvas, area, row);
        pen_set_backdrop(pen, ROLE_TEXT);
        for (; pen.column < pen.limit; pen.column++)
            set_glyph(&pen, pen.column, ' ', ROLE_TEXT);
    }
}

struct pen pen_at(struct canvas *canvas, struct area area, int row)
{
    if (row < 0 || row >= area.height || area.top + row < 0 || area.top + row >= canvas->height)
        return (struct pen){.canvas = canvas};
    int limit = MAX(MIN(area.left + area.width, canvas->width), 0);
    return (struct pen){.canvas = canvas,
                        .row = area.top + row,
                        .column = MIN(MAX(area.left, 0), limit),
                        .limit = limit};
}

int pen_room(const struct pen *pen)
{
    return pen->limit - pen->column;
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = {.canvas = pen->canvas, .row = pen->row, .column = pen->column};
    pen_skip(pen, width);
    part.limit = pen->column;
    return part;
}

void pen_skip(struct pen *pen, int width)
{
    pen->column += MIN(MAX(width, 0), pen_room(pen));
}

// False once the pen is full.
static bool put(struct pen *pen, enum role role, uint32_t character)
{
    int width = character_width(character);
    if (pen->hidden > 0) {
        pen->hidden -= width;
    } else if (width > pen_room(pen)) {
        if (character != ' ' && (pen->written || pen_room(pen)))
            set_glyph(pen, pen->limit - 1, ELLIPSIS, role);
        pen->column = pen->limit;
        return character == ' ';
    } else if (width) {
        for (int i = 0; i < width; i++)
            set_glyph(pen, pen->column++, i ? 0 : character, role);
    } else if (pen->written && pen->column && character != BYTE_ORDER_MARK) {
        glyph_at(pen, pen->column - 1)->mark = character;
    }
    pen->written += pen->limit ? width : 0;
    return true;
}

// Returns how many bytes one character takes, and fills `shown` with the characters that stand
// for it, ended by 0.
static size_t next_shown(const char *bytes, size_t size, int column, uint32_t shown[static 12])
{
    size_t length = text_decode(bytes, size, &shown[0]), count = 1;
    if (shown[0] == '\t') {
        for (count = 0; (int)count < TAB_WIDTH - column % TAB_WIDTH; count++)
            shown[count] = ' ';
    } else if (shown[0] < ' ' || shown[0] >= 0x7f) {
        struct text safe = {0};
        text_append_safe(&safe, bytes, length);
        count = 0;
        for (size_t at = 0; at < safe.length && count < 11; count++)
            at += text_decode(safe.bytes + at, safe.length - at, &shown[count]);
        text_deinit(&safe);
    }
    shown[count] = 0;
    return length;
}

void pen_write_bytes(struct pen *pen, enum role role, const char *bytes, size_t size)
{
    if (!pen->written && !pen_room(pen))
        return;
    uint32_t shown[12];
    for (size_t at = 0; at < size;) {
        at += next_shown(bytes + at, size - at, pen->written, shown);
        for (const uint32_t *character = shown; *character; character++)
            if (!put(pen, role, *character))
                return;
    }
}

void pen_write(struct pen *pen, enum role role, const char *string)
{
    if (string)
        pen_write_bytes(pen, role, string, strlen(string));
}

void pen_format(struct pen *pen, enum role role, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pen_write(pen, role, line);
}

// Measures characters until the next would pass `most` columns.
static size_t measure(const char *string, int most, int *width)
{
    size_t size = string ? strlen(string) : 0, at = 0;
    uint32_t shown[12];
    for (*width = 0; at < size;) {
        size_t length = next_shown(string + at, size - at, *width, shown);
        int wider = *width;
        for (const uint32_t *character = shown; *character; character++)
            wider += character_width(*character);
        if (wider > most)
            break;
        *width = wider;
        at += length;
    }
    return at;
}

int string_width(const char *string)
{
    int width = 0;
    measure(string, 1 << 24, &width);
    return width;
}

size_t string_fit(const char *string, int width)
{
    int used = 0;
    return measure(string, width, &used);
}

bool string_matches(const char *string, const char *wanted)
{
    return !*wanted || (string && strcasestr(string, wanted));
}

void pen_left(struct pen *pen, int width, enum role role, const char *string)
{
    struct pen column = pen_take(pen, width);
    pen_write(&column, role, string);
}

void pen_right(struct pen *pen, int width, enum role role, const char *string)
{
    struct pen column = pen_take(pen, width);
    pen_skip(&column, width - string_width(string));
    pen_write(&column, role, string);
}

// Template arguments say less than the names around them, so they go first.
static void drop_template_arguments(const char *name, struct text *shorter)
{
    int depth = 0;
    for (const char *at = name; *at; at++) {
        bool opens = *at == '<' && at > name && !strchr("<: ", at[-1]) && at[1] != '<' &&
                     at[1] != '=' && !text_ends_with(text_string(shorter), "operator");
        if (!depth)
            text_append_bytes(shorter, at, 1);
        if (opens || (depth && *at == '<'))
            depth++;
        else if (depth && *at == '>' && --depth == 0)
            text_append(shorter, "…>");
    }
}

const char *name_without_scope(const char *name)
{
    int depth = 0;
    for (const char *at = name; *at && !text_starts_with(at, "operator"); at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (depth == 0 && text_starts_with(at, "::") && at[2])
            return at + 2;
    }
    return NULL;
}

static void write_shortened(struct pen *pen, enum role role, const char *name)
{
    int width = pen_room(pen);
    const char *rest = name, *inner = name_without_scope(name);
    while (string_width(rest) + (rest != name) > width && inner && name_without_scope(inner)) {
        rest = inner;
        inner = name_without_scope(rest);
    }
    if (string_width(rest) + (rest != name) <= width) {
        pen_write(pen, role, rest != name ? "…" : "");
    } else if (inner && string_width(inner) + 3 < width) {
        pen_write(pen, role, "…");
        pen->hidden = string_width(rest) - pen_room(pen);
    } else if (inner) {
        write_shortened(pen, role, inner);
        return;
    } else if (width >= 12) {
        size_t head = string_fit(rest, width / 3);
        pen_write_bytes(pen, role, rest, head);
        pen_write(pen, role, "…");
        rest += head;
        pen->hidden = string_width(rest) - pen_room(pen);
    }
    pen_write(pen, role, rest);
}

void pen_name(struct pen *pen, int most, enum role role, const char *name)
{
    struct pen column = pen_take(pen, most);
    if (string_width(name) <= pen_room(&column)) {
        pen_write(&column, role, name);
    } else {
        struct text shorter = {0};
        drop_template_arguments(name, &shorter);
        write_shortened(&column, role, text_string(&shorter));
        text_deinit(&shorter);
    }
    pen->column = column.column;
}

void pen_repeat(struct pen *pen, int count, enum role role, const char *character)
{
    for (count = MIN(count, pen_room(pen)); count > 0; count--)
        pen_write(pen, role, character);
}

void pen_bar(struct pen *pen, int width, enum role role, double share)
{
    struct pen column = pen_take(pen, width);
    int halves = share > 0 ? (int)(MIN(share, 1) * width * 2 + 0.5) : 0;
    pen_repeat(&column, halves / 2, role, "━");
    pen_repeat(&column, halves % 2, role, "╸");
}

void pen_set_backdrop(struct pen pen, enum role backdrop)
{
    for (int column = pen.column; column < pen.limit; column++)
        glyph_at(&pen, column)->backdrop = (uint8_t)backdrop;
}

// The column after a match that starts at `column`, or 0.
static int match_end(const struct pen *pen, int column, const char *wanted)
{
    for (size_t left = strlen(wanted); left;) {
        uint32_t character = 0;
        size_t length = text_decode(wanted, left, &character);
        if (column >= pen->limit ||
            towlower(glyph_at(pen, column)->character) != towlower(character))
            return 0;
        column += character_width(character);
        wanted += length;
        left -= length;
    }
    return MIN(column, pen->limit);
}

void pen_mark_matches(struct pen pen, const char *wanted)
{
    for (int start = pen.column; *wanted && start < pen.limit; start++)
        for (int end = match_end(&pen, start, wanted); end > start; end--)
            glyph_at(&pen, end - 1)->role = ROLE_MATCH;
}
