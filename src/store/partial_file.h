// A file that takes its name only once it is whole, and that only its owner can read.
#pragma once

#include "whystall/error.h"

struct partial_file {
    char *path;         // As messages name it
    char *partial_path; // NULL for standard output, a pipe or a device, which are written in place
    int descriptor;
    int failure; // The first errno. Later writes do nothing
};

// "-" is standard output.
bool partial_file_open(struct partial_file *output, const char *path, struct error *error);
void partial_file_write(struct partial_file *output, const void *bytes, size_t size);
// False once any write has failed.
bool partial_file_check(const struct partial_file *output, struct error *error);
// Each of these two closes the output. A file that cannot be completed stays under its partial
// name.
bool partial_file_commit(struct partial_file *output, struct error *error);
void partial_file_discard(struct partial_file *output);
