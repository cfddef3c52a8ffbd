// Where a report goes. A file is replaced only once the new one is whole.
#pragma once

#include "whystall/error.h"

#include <stdio.h>

struct output {
    FILE *stream;
    char *path, *partial_path; // `partial_path` is NULL unless a regular file is being replaced
};

// NULL and "-" are standard output.
bool output_open(struct output *output, const char *path, struct error *error);
bool output_commit(struct output *output, struct error *error);
// Does nothing after a commit.
void output_abandon(struct output *output);

bool output_is_standard(const char *path);
// Refuses to write over the file that is being read.
bool output_spares_input(const char *path, const char *input, struct error *error);
