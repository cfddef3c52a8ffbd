// Builds protocol buffers, and writes them with gzip.
#pragma once

#include "whystall/text.h"

#include <stdio.h>

// One item of a packed list.
void protobuf_varint(struct text *message, uint64_t value);
// Leaves out 0, which is every field's default.
void protobuf_number(struct text *message, unsigned field, uint64_t value);
// Moves a string, a packed list or a message into `message`, and leaves `part` empty.
void protobuf_take(struct text *message, unsigned field, struct text *part);
void protobuf_write_gzip(FILE *output, const struct text *message);
