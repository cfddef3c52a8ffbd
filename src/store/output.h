// A file that takes its name only once it is whole, and that only its owner can read.
#pragma once

#include "whystall/error.h"

struct output {
    char *path;         // As messages name it
    char *partial_path; // NULL for standard output, a pipe or a device, which are written in place
    int descriptor;
    int failure; // The first errno. Later writes do nothing
};

// "-" is standard output.
bool output_open(struct output *output, const char *path, struct error *error);
void output_write(struct output *output, const void *bytes, size_t size);
// False once any write has failed.
bool output_check(const struct output *output, struct error *error);
// Each of these two closes the output. A file that cannot be completed stays under its partial name.
bool output_commit(struct output *output, struct error *error);
void output_discard(struct output *output);
