#include "input.h"

#include "whystall/recording.h"
#include "whystall/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RELEASE_STEP = 16 << 20 };

bool write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static int open_path(const char *path)
{
    return is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

// A pipe is copied to a nameless file, since its contents may not fit in memory. -1 on failure.
static int spool(int source)
{
    const char *folder = getenv("TMPDIR");
    int copy = open(folder && *folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (copy < 0)
        copy = memfd_create("input", MFD_CLOEXEC);
    char buffer[65536];
    while (copy >= 0) {
        ssize_t size = read(source, buffer, sizeof buffer);
        if (size == 0)
            break;
        if (size < 0 ? errno != EINTR : !write_all(copy, buffer, (size_t)size)) {
            close(copy);
            return -1;
        }
    }
    return copy;
}

static bool map_file(struct input *input, int descriptor)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return false;
    if (status.st_size == 0)
        return true;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    input->bytes = bytes;
    input->size = (size_t)status.st_size;
    return true;
}

static bool load(struct input *input, int descriptor, struct error *error)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_set(error,
                         errno == EACCES ? "Recordings are readable by their owner only. Use sudo, "
                                           "or have the owner change that with chown."
                                         : "Check the path.",
                         "Cannot open %s: %s", input->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error,
                         "Name a recording or a perf.data file. If perf wrote this, record "
                         "again without --threads and --kcore.",
                         "%s is a directory", input->name);
    bool piped = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (!piped && !S_ISREG(status.st_mode))
        return error_set(error, "Name a recording or a perf.data file, or pipe one in.",
                         "%s is a terminal or a device", input->name);
    int file = piped ? spool(descriptor) : descriptor;
    bool mapped = map_file(input, file);
    if (!mapped)
        error_set(error, piped ? "Make room in /tmp, or set TMPDIR." : "Copy it to a local disk.",
                  "Cannot read %s: %s", input->name, strerror(errno));
    if (piped && file >= 0)
        close(file);
    return mapped;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    *input = (struct input){.name = is_standard_input(path) ? "standard input" : path};
    int descriptor = open_path(path);
    bool loaded = load(input, descriptor, error);
    if (descriptor >= 0)
        close(descriptor);
    return loaded;
}

void input_close(struct input *input)
{
    if (input->size)
        munmap((void *)input->bytes, input->size);
}

void input_release_before(struct input *input, const uint8_t *at)
{
    // One step stays behind, for readers that look back.
    while ((size_t)(at - input->bytes) >= input->released + 2 * RELEASE_STEP) {
        madvise((void *)(input->bytes + input->released), RELEASE_STEP, MADV_DONTNEED);
        input->released += RELEASE_STEP;
    }
}

bool input_starts_with(const struct input *input, const char *magic)
{
    return input->size >= strlen(magic) && memcmp(input->bytes, magic, strlen(magic)) == 0;
}

static enum file_kind kind_of(const struct input *input)
{
    if (input_starts_with(input, RECORDING_MAGIC))
        return FILE_RECORDING;
    if (input_starts_with(input, PERF_MAGIC) || input_starts_with(input, PERF_MAGIC_SWAPPED) ||
        input_starts_with(input, PERF_MAGIC_OLD))
        return FILE_PERF_DATA;
    return FILE_OTHER;
}

bool input_refuse(const struct input *input, struct error *error)
{
    static const char usual[] = "Name a file that `whystall record` or `perf record` wrote.";
    static const char unpack[] = "If it holds a recording or a perf.data file, unpack it first.";
    static const struct {
        const char *magic, *name, *remedy;
    } kinds[] = {
        {"\177ELF", "an ELF program or library", "To profile a program, put -- before it."},
        {"#!", "a script", "To profile a script, put -- before it."},
        {"\x1f\x8b", "gzip data", unpack},
        {"\x28\xb5\x2f\xfd", "zstd data", unpack},
        {"\3757zXZ", "xz data", unpack},
        {"BZh", "bzip2 data", unpack},
        {"PK\3\4", "a zip archive", unpack},
        {"DTiJ", "a jitdump", usual},
        {"{", "JSON", usual},
    };
    if (input->size == 0)
        return error_set(error, usual, "%s is empty", input->name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (input_starts_with(input, kinds[i].magic))
            return error_set(error, kinds[i].remedy,
                             "%s is %s, not a whystall recording or a perf.data file", input->name,
                             kinds[i].name);
    if (kind_of(input) == FILE_OTHER)
        return error_set(error, usual, "%s is not a whystall recording or a perf.data file",
                         input->name);
    return error_set(error, "Open it with `whystall open`.", "%s is a %s", input->name,
                     kind_of(input) == FILE_RECORDING ? "whystall recording" : "perf.data file");
}

// Reads the first bytes and leaves them in place.
static ssize_t peek(int descriptor, mode_t mode, uint8_t *bytes)
{
    if (S_ISREG(mode))
        return pread(descriptor, bytes, MAGIC_SIZE, 0);
    if (S_ISSOCK(mode))
        return recv(descriptor, bytes, MAGIC_SIZE, MSG_PEEK | MSG_WAITALL);
    int ends[2];
    if (!S_ISFIFO(mode) || pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t size = tee(descriptor, ends[1], MAGIC_SIZE, 0);
    if (size > 0)
        size = read(ends[0], bytes, MAGIC_SIZE);
    close(ends[0]);
    close(ends[1]);
    return size;
}

enum file_kind file_kind_of(const char *path)
{
    // Opening a named pipe only to close it again would end its writer.
    bool already_open = is_standard_input(path) || text_starts_with(path, "/dev/fd/") ||
                        text_starts_with(path, "/proc/self/fd/") || strcmp(path, "/dev/stdin") == 0;
    struct stat status;
    if (!already_open && (stat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return FILE_OTHER;
    int descriptor = open_path(path);
    if (descriptor < 0)
        return FILE_OTHER;
    uint8_t bytes[MAGIC_SIZE];
    ssize_t size = fstat(descriptor, &status) == 0 ? peek(descriptor, status.st_mode, bytes) : -1;
    close(descriptor);
    return kind_of(&(struct input){.bytes = bytes, .size = (size_t)MAX(size, 0)});
}
