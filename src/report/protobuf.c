#include "protobuf.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

void protobuf_varint(struct text *message, uint64_t value)
{
    uint8_t bytes[10];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    text_append_bytes(message, bytes, length);
}

void protobuf_number(struct text *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_varint(message, field << 3 | WIRE_VARINT);
    protobuf_varint(message, value);
}

void protobuf_take(struct text *message, unsigned field, struct text *part)
{
    protobuf_varint(message, field << 3 | WIRE_BYTES);
    protobuf_varint(message, part->length);
    text_append_bytes(message, text_string(part), part->length);
    text_clear(part);
}

void protobuf_write_gzip(FILE *output, const struct text *message)
{
    struct isal_zstream *stream = memory_allocate(1, sizeof *stream);
    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->next_in = (uint8_t *)message->bytes;
    // The profile's caps keep a message far below 4 GiB.
    stream->avail_in = (uint32_t)message->length;
    stream->end_of_stream = 1;
    for (int result = COMP_OK; result == COMP_OK && stream->internal_state.state != ZSTATE_END;) {
        uint8_t packed[1 << 14];
        stream->next_out = packed;
        stream->avail_out = sizeof packed;
        result = isal_deflate(stream);
        fwrite(packed, 1, sizeof packed - stream->avail_out, output);
    }
    free(stream);
}
