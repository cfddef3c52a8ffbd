#include "destination.h"

#include "whystall/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool destination_is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool destination_spares_input(const char *path, const char *input, struct error *error)
{
    struct stat written, read;
    if (destination_is_standard(path) || !input || stat(path, &written) || stat(input, &read) ||
        written.st_dev != read.st_dev || written.st_ino != read.st_ino)
        return true;
    return error_set_usage(error, "Give -o another name.", "The report would replace %s", input);
}

static FILE *create_partial(struct destination *output, const struct stat *replaced)
{
    struct text name = {0};
    text_format(&name, "%s.%d.partial", output->path, getpid());
    int descriptor = open(text_string(&name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          replaced ? replaced->st_mode & 0777 : 0666);
    if (descriptor < 0) {
        text_deinit(&name);
        return NULL;
    }
    output->partial_path = name.bytes;
    return fdopen(descriptor, "w");
}

// A link to a file is followed, so that the file too is replaced only by a whole one. Those under
// /dev and /proc stand for open descriptors, and are written through like pipes and devices.
static char *path_to_replace(const char *path)
{
    struct stat status;
    bool follow = !text_starts_with(path, "/dev/") && !text_starts_with(path, "/proc/") &&
                  lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    char *resolved = follow ? realpath(path, NULL) : NULL;
    return resolved ? resolved : memory_copy_string(path);
}

bool destination_open(struct destination *output, const char *path, struct error *error)
{
    *output = (struct destination){.stream = stdout};
    if (destination_is_standard(path))
        return true;
    struct stat status;
    output->path = path_to_replace(path);
    bool exists = lstat(output->path, &status) == 0;
    output->stream = exists && !S_ISREG(status.st_mode)
                         ? fopen(path, "we")
                         : create_partial(output, exists ? &status : NULL);
    if (output->stream)
        return true;
    error_set(error, "Give -o a file in a directory that you can write to.", "Cannot write %s: %s",
              path, strerror(errno));
    destination_abandon(output);
    return false;
}

bool destination_commit(struct destination *output, struct error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream);
    if (written && output->partial_path)
        written = rename(output->partial_path, output->path) == 0;
    // A reader such as `head` has taken all that it wants.
    written = written || errno == EPIPE;
    if (!written)
        error_set(error, "Free some space, or write elsewhere with -o.", "Cannot write %s: %s",
                  output->path ? output->path : "the output", strerror(errno));
    destination_abandon(output);
    return written;
}

void destination_abandon(struct destination *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->partial_path)
        unlink(output->partial_path);
    free(output->path);
    free(output->partial_path);
    *output = (struct destination){0};
}
