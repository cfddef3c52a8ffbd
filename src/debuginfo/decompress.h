// Reads ranges of a compressed section without holding all of it.
#pragma once

#include "section.h"

// A seekable one, which is for zlib only, saves its state every few megabytes to resume from.
// Any other must be read from the start, with no gaps.
struct decompressor *decompressor_create(struct section_extent extent, bool seekable);
void decompressor_destroy(struct decompressor *decompressor);
bool decompressor_read(struct decompressor *decompressor, uint64_t offset, uint8_t *bytes,
                       size_t size);
