// The demo and its source travel inside whystall, so no packager strips it and no move loses it.
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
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

// Gives 0 if it did not start. It is attached to once its data is built, so that the first screen
// shows the loops and not the page faults before them.
static pid_t start_demo(const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execl(path, path, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    char line[128];
    bool ready = pid > 0 && read(ends[0], line, sizeof line) > 0;
    close(ends[0]);
    if (pid > 0 && !ready)
        waitpid(pid, NULL, 0);
    return ready ? pid : 0;
}

static enum status show_demo(struct options *options, const char *path, struct error *error)
{
    pid_t pid = start_demo(path);
    if (!pid) {
        error_set(error, "It needs 320 MiB of memory, and a TMPDIR from which programs can run.",
                  "The demo did not start");
        return STATUS_ERROR;
    }
    VECTOR_PUSH(&options->pids, pid);
    enum status status = command_live(options, error);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return status;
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
    char *program = arena_format(&options->arena, "%s/demo", folder);

    enum status status = STATUS_ERROR;
    // The source goes first, or it would count as edited since the build.
    if (made && write_file(source, demo_source, sizeof demo_source, 0600) &&
        write_file(program, demo_program, sizeof demo_program, 0700) &&
        access(program, X_OK) == 0) {
        VECTOR_PUSH(&options->source_dirs, folder);
        status = show_demo(options, program, error);
    } else {
        error_set(error, "Set TMPDIR to a directory where you can write and run programs.",
                  "Cannot put the demo in %s: %s", temporary, strerror(errno));
    }
    if (made) {
        unlink(source);
        unlink(program);
        rmdir(folder);
    }
    return status;
}
