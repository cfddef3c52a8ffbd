#include "source_text.h"

#include "whystall/system.h"

enum { LARGEST_SOURCE = 64 << 20, KEPT_BYTES = 24 << 20 };

// From libiberty, whose package leaves out the header.
void *md5_buffer(const char *buffer, size_t length, void *sum);

static void destroy_text(struct source_text *text)
{
    text_deinit(&text->contents);
    VECTOR_DEINIT(&text->lines);
    free(text);
}

void source_texts_deinit(struct source_texts *texts)
{
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&texts->by_identity, &position));)
        destroy_text(entry->value.pointer);
    map_deinit(&texts->by_identity);
    *texts = (struct source_texts){0};
}

// Compilers end a line at LF, at CRLF and at a lone CR.
static void split_lines(struct source_text *text)
{
    const char *at = text_string(&text->contents), *end = at + text->contents.length;
    if (text_starts_with(at, "\xef\xbb\xbf"))
        at += 3;
    VECTOR_PUSH(&text->lines, (struct text_line){.bytes = ""});
    while (at < end) {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        VECTOR_PUSH(&text->lines, (struct text_line){start, (size_t)(at - start)});
        if (end - at >= 2 && at[0] == '\r' && at[1] == '\n')
            at++;
        at += at < end;
    }
}

struct source_text *source_texts_read(struct source_texts *texts, int descriptor,
                                      const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                                 (uint64_t)status->st_ctim.tv_sec,
                                 (uint64_t)status->st_ctim.tv_nsec};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    struct source_text *text = map_find_pointer(&texts->by_identity, key);
    if (text || status->st_size > LARGEST_SOURCE)
        return text;
    if (texts->bytes > KEPT_BYTES)
        source_texts_deinit(texts);
    text = memory_allocate(1, sizeof *text);
    if (!system_read_descriptor(descriptor, (size_t)status->st_size, &text->contents)) {
        destroy_text(text);
        return NULL;
    }
    split_lines(text);
    texts->bytes += text->contents.length + text->lines.count * sizeof(struct text_line);
    return map_insert(&texts->by_identity, key, NULL)->pointer = text;
}

bool source_text_has_sum(struct source_text *text, const uint8_t md5[MD5_BYTES])
{
    if (!text->summed)
        md5_buffer(text_string(&text->contents), text->contents.length, text->md5);
    text->summed = true;
    return memcmp(text->md5, md5, MD5_BYTES) == 0;
}
