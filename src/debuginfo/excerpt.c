#include "excerpt.h"

#include <ctype.h>
#include <strings.h>

enum {
    LONGEST_LINE = 16384,
    LONGEST_FUNCTION = 20000,
    LONGEST_WHOLE_CALLEE = 40, // Of a longer inlined function, only the lines with code are kept
    WIDEST_FILLED_GAP = 4,
};

struct choice {
    const struct text_line *items;
    size_t count;
    bool *wanted;       // For each item
    size_t first, last; // Of those wanted
};

static size_t indent_of(const struct text_line *line)
{
    size_t indent = 0;
    while (indent < line->length && isspace((unsigned char)line->bytes[indent]))
        indent++;
    return indent;
}

static char last_mark(const struct text_line *line)
{
    for (size_t i = line->length; i-- > 0;)
        if (!isspace((unsigned char)line->bytes[i]))
            return line->bytes[i];
    return '\0';
}

// A closing brace, or Fortran's "end".
static bool closes_block(const struct text_line *line, size_t indent)
{
    size_t at = indent_of(line);
    const char *word = line->bytes + at;
    if (at > indent || at == line->length)
        return false;
    if (*word == '}')
        return true;
    bool ends = line->length - at >= 3 && strncasecmp(word, "end", 3) == 0;
    if (!ends || line->length - at == 3)
        return ends;
    return strncasecmp(word + 3, " function", 9) == 0 || strncasecmp(word + 3, " sub", 4) == 0 ||
           strncasecmp(word + 3, " program", 8) == 0;
}

// A return type or a template's parameters on a line of their own.
static bool leads_declaration(const struct text_line *line)
{
    char last = last_mark(line);
    if (!isalnum((unsigned char)last) && last != '*' && last != '&' && last != '>')
        return false;
    const char *first = line->bytes + indent_of(line);
    return (isalpha((unsigned char)*first) || *first == '_') && !closes_block(line, SIZE_MAX);
}

static void want_line(struct choice *lines, size_t number)
{
    if (!number || number >= lines->count)
        return;
    lines->wanted[number] = true;
    lines->first = MIN(lines->first, number);
    lines->last = MAX(lines->last, number);
}

// DWARF does not say where a function ends, but its layout does.
static void want_function(struct choice *lines, size_t first, size_t longest)
{
    if (!first || first >= lines->count)
        return;
    const struct text_line *items = lines->items;
    size_t indent = indent_of(&items[first]), last = first;
    if (last_mark(&items[first]) != '}') {
        size_t limit = MIN(first + longest, lines->count);
        for (last++; last < limit && !closes_block(&items[last], indent);)
            last++;
        if (last >= limit)
            last = first;
    }
    for (size_t i = first - leads_declaration(&items[first - 1]); i <= last; i++)
        want_line(lines, i);
}

static void choose_lines(const struct draft *draft, uint32_t file, struct choice *lines)
{
    for (size_t i = 0; i < draft->scopes.count; i++) {
        const struct scope *scope = &draft->scopes.items[i];
        if (scope->file == file)
            want_function(lines, scope->line, i ? LONGEST_WHOLE_CALLEE : LONGEST_FUNCTION);
        if (scope->call_file == file)
            want_line(lines, scope->call_line);
    }
    for (size_t i = 0; i < draft->rows.count; i++)
        if (draft->rows.items[i].file == file)
            want_line(lines, draft->rows.items[i].line);
    for (size_t number = lines->first, previous = 0; number <= lines->last; number++) {
        if (!lines->wanted[number])
            continue;
        if (previous && number - previous - 1 <= WIDEST_FILLED_GAP)
            while (++previous < number)
                lines->wanted[previous] = true;
        previous = number;
    }
}

static const char *copy_line(const struct text_line *line, struct arena *arena)
{
    size_t length = MIN(line->length, (size_t)LONGEST_LINE);
    char *text = arena_allocate(arena, length + 1, 1);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(line->bytes[i] ? line->bytes[i] : ' ');
    return text;
}

void take_excerpt(struct draft *draft, uint32_t file, const struct source_text *text)
{
    struct choice lines = {.items = text->lines.items,
                           .count = text->lines.count,
                           .wanted = memory_allocate(text->lines.count, sizeof(bool)),
                           .first = UINT32_MAX};
    VECTOR(struct source_line) kept = {0};
    choose_lines(draft, file, &lines);
    for (uint32_t number = (uint32_t)lines.first; number <= lines.last; number++)
        if (lines.wanted[number])
            VECTOR_PUSH(
                &kept, (struct source_line){number, copy_line(&lines.items[number], draft->arena)});
    draft->files.items[file].source.lines = VECTOR_COPY_TO_ARENA(&kept, draft->arena);
    draft->files.items[file].source.line_count = kept.count;
    VECTOR_DEINIT(&kept);
    free(lines.wanted);
}
