// The one way to read untrusted little-endian bytes. A read past the end gives zero or NULL and
// sets `failed`, which stays set, so a parser checks once after a group of reads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left) {
        *cursor = (struct cursor){.at = cursor->at, .failed = true};
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return bytes;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size < sizeof value ? size : sizeof value);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

uint64_t cursor_uleb128(struct cursor *cursor);
int64_t cursor_sleb128(struct cursor *cursor);
// A NUL-terminated string in place; "" on failure.
const char *cursor_string(struct cursor *cursor);
// The next `size` bytes as a cursor of their own.
struct cursor cursor_split(struct cursor *cursor, uint64_t size);
// Fails the cursor unless `count` items of `item_size` bytes are left. Ask before allocating.
bool cursor_holds(struct cursor *cursor, uint64_t count, size_t item_size);
