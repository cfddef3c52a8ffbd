// A file that takes its name only once it is whole, and that only its owner can read.
#pragma once

#include "whystall/error.h"

struct destination {
    char *path;         // As messages name it
    char *partial_path; // NULL for standard output, a pipe or a device, which are written in place
    int descriptor;
    int failure; // The first errno. Later writes do nothing
};

// "-" is standard output.
bool destination_open(struct destination *output, const char *path, struct error *error);
void destination_write(struct destination *output, const void *bytes, size_t size);
// False once any write has failed.
bool destination_check(const struct destination *output, struct error *error);
// Each of these two closes the output. A file that cannot be completed stays under its partial
// name.
bool destination_commit(struct destination *output, struct error *error);
void destination_discard(struct destination *output);
