// Node 20 writes each line's file name from memory that it has freed. The name keeps its length,
// but its first bytes are the allocator's, zeros among them.
#include "jit_formats.h"

#include "whystall/text.h"

enum { SPOILED_BYTES = 16, FIXED_BYTES = 16, ADDRESS_SLACK = 0x40 };

// The path in "JS:*name /path/file.js:3:14", or an empty cursor.
static struct cursor script_of(const struct jit_symbol *function)
{
    const char *name = function->name, *end = name + function->name_length;
    for (int i = 0; i < 2 && end; i++)
        end = memrchr(name, ':', (size_t)(end - name));
    if (!end)
        return (struct cursor){0};
    const char *space = memmem(name, (size_t)(end - name), " /", 2);
    if (!space)
        space = memrchr(name, ' ', (size_t)(end - name));
    return space ? cursor_over(space + 1, (size_t)(end - space - 1)) : (struct cursor){0};
}

// Whether a name of this length would be followed by another entry, or by the record's padding.
static bool ends_after(struct cursor rest, size_t length, const struct jit_symbol *function)
{
    cursor_bytes(&rest, length);
    if (cursor_u8(&rest) || rest.failed)
        return false;
    return rest.left < 8 || cursor_u64(&rest) - function->address <= function->size + ADDRESS_SLACK;
}

static bool is_text(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] < ' ')
            return false;
    return true;
}

// Takes a name. Gives the real one, or an empty cursor if that is lost.
static struct cursor take_name(struct cursor *rest, struct cursor script,
                               const struct jit_symbol *function)
{
    size_t kept = script.left - MIN(script.left, SPOILED_BYTES), length = 0;
    bool is_own = script.left && ends_after(*rest, script.left, function) &&
                  memcmp(rest->at + script.left - kept, script.at + script.left - kept, kept) == 0;
    if (is_own)
        length = script.left;
    while (!is_own && length < rest->left && !ends_after(*rest, length, function))
        length++;
    struct cursor name = cursor_split(rest, length);
    cursor_u8(rest);
    if (is_text(name.at, name.left))
        return name;
    return is_own ? script : (struct cursor){0};
}

struct cursor jitdump_repair_v8_lines(struct cursor body, const struct jit_symbol *function,
                                      struct arena *arena)
{
    struct cursor script = script_of(function);
    struct text repaired = {0};
    uint64_t claimed = cursor_u64(&body), count = 0;
    text_append_bytes(&repaired, &count, sizeof count);
    for (; count < claimed && body.left > FIXED_BYTES; count++) {
        uint8_t fixed[FIXED_BYTES];
        memcpy(fixed, cursor_bytes(&body, sizeof fixed), sizeof fixed);
        struct cursor name = take_name(&body, script, function);
        // A line of an unknown file is no line.
        if (!name.left)
            memset(fixed + sizeof(uint64_t), 0, sizeof(uint32_t));
        text_append_bytes(&repaired, fixed, sizeof fixed);
        if (name.left)
            text_append_bytes(&repaired, name.at, name.left);
        text_append_bytes(&repaired, "", 1);
    }
    memcpy(repaired.bytes, &count, sizeof count);
    struct cursor result =
        cursor_over(arena_copy(arena, repaired.bytes, repaired.length, 1), repaired.length);
    text_deinit(&repaired);
    return result;
}
