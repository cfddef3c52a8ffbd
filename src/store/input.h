// A whole file in memory, whether it is a regular one or a pipe.
#pragma once

#include "whystall/cursor.h"
#include "whystall/error.h"

#define RECORDING_MAGIC "WHYSTALL"
#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SWAPPED "2ELIFREP"
#define PERF_MAGIC_OLD "PERFFILE"
enum { MAGIC_SIZE = 8 };

struct input {
    const char *name; // For messages
    const uint8_t *bytes;
    size_t size;
    size_t released;
};

// "-" is standard input.
bool input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);
// Lets the pages before `at` leave memory. They come back if they are read again.
void input_release_before(struct input *input, const uint8_t *at);
bool input_starts_with(const struct input *input, const char *magic);
// Says what the file is instead. Returns false.
bool input_refuse(const struct input *input, struct error *error);

// Sets errno when it fails.
bool write_all(int descriptor, const void *bytes, size_t size);
