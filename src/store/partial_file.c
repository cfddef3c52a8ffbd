#include "partial_file.h"

#include "input.h"

#include "whystall/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *remedy_for(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
        return "Make room on that disk, or record to another one.";
    case EFBIG:
        return "Raise the limit on file size (ulimit -f), or record for less time.";
    case EPIPE:
        return "The program that was reading it has ended.";
    case EWOULDBLOCK:
        return "Wait for that one to end, or choose another name.";
    default:
        return "Choose a file in a folder that you can write to.";
    }
}

// A writer locks its partial file, so one without a lock was left by a run that was killed.
static bool is_being_written(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return locked;
}

// The file is always a new one: whatever had its name may be a link, or be open to others.
static int create_partial(const char *path)
{
    if (is_being_written(path)) {
        errno = EWOULDBLOCK;
        return -1;
    }
    if (unlink(path) != 0 && errno != ENOENT)
        return -1;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX | LOCK_NB);
    return descriptor;
}

// Renaming onto /dev/null or /dev/stdout would replace it.
static bool is_written_in_place(const char *path)
{
    struct stat status;
    if (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/"))
        return true;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return false;
    // Any other link is replaced, not followed: someone else may have put it there.
    return !S_ISLNK(status.st_mode);
}

static void release(struct partial_file *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    free(output->path);
    free(output->partial_path);
}

bool partial_file_open(struct partial_file *output, const char *path, struct error *error)
{
    bool standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    if (standard && isatty(STDOUT_FILENO))
        return error_set_usage(error, "Redirect it to a file or a pipe. With ssh, leave out -t.",
                               "A recording is binary, and standard output is a terminal");
    if (!*path)
        return error_set_usage(error, "Give it one.", "The recording's file has no name");
    *output =
        (struct partial_file){.path = memory_copy_string(standard ? "standard output" : path)};
    if (standard) {
        output->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (is_written_in_place(path)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_TRUNC);
    } else {
        struct text partial = {0};
        text_format(&partial, "%s.partial", path);
        output->partial_path = partial.bytes;
        output->descriptor = create_partial(output->partial_path);
    }
    if (output->descriptor >= 0)
        return true;
    error_set(error, remedy_for(errno), "Cannot create %s: %s", output->path,
              errno == EWOULDBLOCK ? "another whystall is recording to it" : strerror(errno));
    release(output);
    return false;
}

void partial_file_write(struct partial_file *output, const void *bytes, size_t size)
{
    if (!output->failure && !write_all(output->descriptor, bytes, size))
        output->failure = errno;
}

bool partial_file_check(const struct partial_file *output, struct error *error)
{
    if (!output->failure)
        return true;
    error_set(error, remedy_for(output->failure), "Cannot write %s: %s", output->path,
              strerror(output->failure));
    if (output->partial_path)
        error_set_remedy(error, "%s What was written so far is in %s.", error->remedy,
                         output->partial_path);
    return false;
}

bool partial_file_commit(struct partial_file *output, struct error *error)
{
    // Some file systems report a full disk only when they are asked to sync.
    if (output->partial_path && !output->failure &&
        ((fdatasync(output->descriptor) != 0 && errno != EINVAL) ||
         rename(output->partial_path, output->path) != 0))
        output->failure = errno;
    bool whole = partial_file_check(output, error);
    release(output);
    return whole;
}

void partial_file_discard(struct partial_file *output)
{
    if (output->partial_path)
        unlink(output->partial_path);
    release(output);
}
