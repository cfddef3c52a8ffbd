// The demo and its source travel inside whystall, so no packager strips it and no move loses it.
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const unsigned char demo_program[] = {
#include "demo_program.inc"
};

static const unsigned char demo_source[] = {
#include "demo_source.inc"
};

static bool write_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return false;
    errno = ENOSPC; // What a short write means
    bool written = write(descriptor, bytes, size) == (ssize_t)size;
    return close(descriptor) == 0 && written;
}

enum status command_demo(struct options *options, struct error *error)
{
    if (!expect_words(options, 0, 0, error))
        return STATUS_ERROR;
    const char *temporary = getenv("TMPDIR");
    if (!temporary || !*temporary)
        temporary = "/tmp";
    char *folder = arena_format(&options->arena, "%s/whystall-demo-XXXXXX", temporary);
    bool made = mkdtemp(folder) != NULL;
    char *source = arena_format(&options->arena, "%s/demo.c", folder);
    char *command[] = {arena_format(&options->arena, "%s/demo", folder), NULL};

    enum status status = STATUS_ERROR;
    // The source goes first, or it would count as edited since the build.
    if (made && write_file(source, demo_source, sizeof demo_source, 0600) &&
        write_file(command[0], demo_program, sizeof demo_program, 0700) &&
        access(command[0], X_OK) == 0) {
        VECTOR_PUSH(&options->source_dirs, folder);
        options->launch = command;
        status = command_live(options, error);
        options->launch = NULL;
    } else {
        error_set(error, "Set TMPDIR to a directory where you can write and run programs.",
                  "Cannot put the demo in %s: %s", temporary, strerror(errno));
    }
    if (made) {
        unlink(source);
        unlink(command[0]);
        rmdir(folder);
    }
    return status;
}
