// One function for each command. Each gives the exit status, and sets `error` with STATUS_ERROR.
#pragma once

#include "subject.h"

enum status {
    STATUS_ERROR = -1, // Becomes 1 or 2, once the error is printed
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_WRONG_USAGE,
    STATUS_GREW,
};

enum status command_live(struct options *options, struct error *error);
enum status command_open(struct options *options, struct error *error);
enum status command_record(struct options *options, struct error *error);
enum status command_report(struct options *options, struct error *error);
enum status command_diff(struct options *options, struct error *error);
enum status command_demo(struct options *options, struct error *error);

// Opens the view on a subject, after the picker if it needs one.
enum status show_on_terminal(struct subject *subject, struct options *options, struct error *error);
// Refuses a launched command, or a wrong number of words.
bool expect_words(const struct options *options, size_t least, size_t most, struct error *error);
