// A folder for one test, and a recording's values as they come out of the reader.
#pragma once

#include "whystall/recording.h"
#include "whystall/text.h"
#include "whystall/vector.h"

// A cmocka setup and teardown. The test runs inside the folder.
int enter_new_folder(void **state);
int leave_new_folder(void **state);
#define TEST_IN_FOLDER(name)                                                                       \
    cmocka_unit_test_setup_teardown(name, enter_new_folder, leave_new_folder)

struct text bytes_of_file(const char *path);
void replace_file(const char *path, const void *bytes, size_t size);

struct read_back {
    bool opened;
    struct run run;
    struct error warning, error;
    VECTOR(struct snapshot *) segments;
    VECTOR(struct function_code *) codes;
    VECTOR(struct function_debug *) debugs;
};

// The result lasts until the next call, or the end of the test.
struct read_back *read_back(const char *path);
// A writer that has a run already.
struct recording_writer *start_recording(const char *path);
void finish_recording(struct recording_writer *writer);
