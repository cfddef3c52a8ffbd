// Where a report goes. A file is replaced only once the new one is whole.
#pragma once

#include "whystall/error.h"

#include <stdio.h>

struct destination {
    FILE *stream;
    char *path, *partial_path; // `partial_path` is NULL unless a regular file is being replaced
};

// NULL and "-" are standard output.
bool destination_open(struct destination *output, const char *path, struct error *error);
bool destination_commit(struct destination *output, struct error *error);
// Does nothing after a commit.
void destination_abandon(struct destination *output);

bool destination_is_standard(const char *path);
// Refuses to write over the file that is being read.
bool destination_spares_input(const char *path, const char *input, struct error *error);
