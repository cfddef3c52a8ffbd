// A pen writes along one row of a canvas, and never outside its limit. Whatever it is given is
// made safe first, so no caller can let a target's bytes through.
#pragma once

#include "whystall/view.h"

struct area {
    int left, top, width, height;
};

struct pen {
    struct canvas *canvas;
    int row, column, limit;
    int hidden;  // Columns still to leave out, for sideways scrolling
    int written; // Columns so far, hidden ones included; tab stops count from 0
};

void canvas_clear(struct canvas *canvas, struct area area);
// `row` counts from the area's top. A pen outside the area writes nothing.
struct pen pen_at(struct canvas *canvas, struct area area, int row);
int pen_room(const struct pen *pen);
// Splits off the next `width` columns as a pen of their own.
struct pen pen_take(struct pen *pen, int width);
void pen_skip(struct pen *pen, int width);

// Text that does not fit ends in an ellipsis.
void pen_write(struct pen *pen, enum role role, const char *string);
void pen_write_bytes(struct pen *pen, enum role role, const char *bytes, size_t size);
void pen_format(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3, 4);
// These two fill a column of the given width.
void pen_left(struct pen *pen, int width, enum role role, const char *string);
void pen_right(struct pen *pen, int width, enum role role, const char *string);
// A name wider than `most` loses its template arguments, then its scopes, then its middle.
void pen_name(struct pen *pen, int most, enum role role, const char *name);
void pen_repeat(struct pen *pen, int count, enum role role, const char *character);
// A horizontal bar that fills `share` of the width.
void pen_bar(struct pen *pen, int width, enum role role, double share);

// These restyle what lies between the pen and its limit.
void pen_set_backdrop(struct pen pen, enum role backdrop);
void pen_mark_matches(struct pen pen, const char *wanted);

// "b::c" for "a<x::y>::b::c", or NULL if the name has no scope.
const char *name_without_scope(const char *name);
int string_width(const char *string);
// The length in bytes of the longest start of `string` that fits.
size_t string_fit(const char *string, int width);
// Ignores case. Everything matches "", and NULL nothing else.
bool string_matches(const char *string, const char *wanted);
