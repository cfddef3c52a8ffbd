#include "whystall/system.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t system_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t system_thread_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool system_read_descriptor(int descriptor, size_t limit, struct text *contents)
{
    char buffer[16384];
    while (limit) {
        ssize_t size = read(descriptor, buffer, MIN(sizeof buffer, limit));
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size == 0;
        text_append_bytes(contents, buffer, (size_t)size);
        limit -= (size_t)size;
    }
    return true;
}

bool system_read_file(const char *path, size_t limit, struct text *contents)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return false;
    bool done = system_read_descriptor(descriptor, limit, contents);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return done;
}
