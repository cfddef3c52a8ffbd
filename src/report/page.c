#include "page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { TAB_WIDTH = 4 };
static const char ellipsis[] = "...";
enum { ELLIPSIS_WIDTH = sizeof ellipsis - 1 };

void page_init(struct page *page, FILE *output)
{
    // A report is UTF-8 whatever the user's locale, so that it is the same everywhere.
    *page = (struct page){.output = output, .widths = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    page->callers_locale = uselocale(page->widths);
}

void page_deinit(struct page *page)
{
    uselocale(page->callers_locale);
    if (page->widths)
        freelocale(page->widths);
    text_deinit(&page->line);
    text_deinit(&page->scratch);
}

struct span {
    size_t length;
    int width;
};

// The longest start of safe text that fits.
static struct span fit(const char *safe, size_t length, int most)
{
    struct span span = {0};
    while (span.length < length) {
        uint32_t character = 0;
        size_t size = text_decode(safe + span.length, length - span.length, &character);
        int width = character < 0x80 ? 1 : wcwidth((wchar_t)character);
        width = width < 0 ? 1 : width;
        if (width > most - span.width)
            break;
        span = (struct span){span.length + size, span.width + width};
    }
    return span;
}

static struct span whole(const char *safe)
{
    return fit(safe, strlen(safe), INT32_MAX);
}

// The result lasts until the next call.
static const char *made_safe(struct page *page, const char *string)
{
    text_clear(&page->scratch);
    if (string)
        text_append_safe(&page->scratch, string, strlen(string));
    return text_string(&page->scratch);
}

static void put(struct page *page, const char *safe, struct span span)
{
    text_append_bytes(&page->line, safe, span.length);
    page->column += span.width;
}

static void put_all(struct page *page, const char *safe)
{
    put(page, safe, whole(safe));
}

int page_measure(struct page *page, const char *string)
{
    return whole(made_safe(page, string)).width;
}

void page_write(struct page *page, const char *string)
{
    put_all(page, made_safe(page, string));
}

static char *formatted(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
static char *formatted(const char *format, va_list arguments)
{
    char *string = NULL;
    return vasprintf(&string, format, arguments) < 0 ? NULL : string;
}

void page_format(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = formatted(format, arguments);
    va_end(arguments);
    page_write(page, string);
    free(string);
}

void page_name(struct page *page, int width, const char *name)
{
    const char *safe = made_safe(page, name);
    struct span all = whole(safe);
    if (all.width <= width) {
        put(page, safe, all);
        return;
    }
    int kept = MAX(width - ELLIPSIS_WIDTH, 2);
    struct span head = fit(safe, all.length, kept / 3);
    put(page, safe, head);
    put_all(page, ellipsis);
    // A wide character may straddle the cut.
    struct span skipped = fit(safe, all.length, all.width - (kept - head.width));
    if (all.width - skipped.width > kept - head.width)
        skipped = fit(safe, all.length, skipped.width + 2);
    put_all(page, safe + skipped.length);
}

void page_source(struct page *page, int width, const char *source)
{
    struct text *safe = &page->scratch;
    text_clear(safe);
    for (int column = 0; *source && column <= width;) {
        size_t start = safe->length, length = strcspn(source, "\t");
        if (length)
            text_append_safe(safe, source, length);
        else
            text_format(safe, "%*s", TAB_WIDTH - column % TAB_WIDTH, "");
        source += MAX(length, 1);
        column += whole(safe->bytes + start).width;
    }
    bool fits = !*source && whole(text_string(safe)).width <= width;
    put(page, text_string(safe),
        fit(text_string(safe), safe->length, fits ? width : width - ELLIPSIS_WIDTH));
    put_all(page, fits ? "" : ellipsis);
}

void page_move_to(struct page *page, int column)
{
    if (column <= page->column)
        return;
    text_format(&page->line, "%*s", column - page->column, "");
    page->column = column;
}

void page_end_line(struct page *page)
{
    size_t length = page->line.length;
    while (length && page->line.bytes[length - 1] == ' ')
        length--;
    fwrite(text_string(&page->line), 1, length, page->output);
    fputc('\n', page->output);
    text_clear(&page->line);
    page->column = 0;
    page->after_blank = !length;
}

void page_gap(struct page *page)
{
    if (!page->after_blank)
        page_end_line(page);
}

void page_paragraph(struct page *page, int indent, const char *paragraph)
{
    const char *rest = made_safe(page, paragraph);
    while (*rest) {
        page_move_to(page, indent);
        size_t length = fit(rest, strlen(rest), PAGE_WIDTH - page->column).length;
        while (length && rest[length] && rest[length] != ' ')
            length--;
        // A word longer than a line is a path or a name, which must stay whole to be of use.
        if (!length && page->column == indent)
            length = 1 + strcspn(rest + 1, " ");
        put(page, rest, fit(rest, length, INT32_MAX));
        page_end_line(page);
        rest += length + strspn(rest + length, " ");
    }
    if (page->column)
        page_end_line(page);
}

void page_sentence(struct page *page, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = formatted(format, arguments);
    va_end(arguments);
    page_paragraph(page, indent, string);
    free(string);
}
