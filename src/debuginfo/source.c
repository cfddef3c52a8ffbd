#include "source.h"

#include "excerpt.h"
#include "paths.h"
#include "whystall/system.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 64 << 20 };

// From libiberty, whose package leaves out the header.
void *md5_buffer(const char *buffer, size_t length, void *sum);

struct source_search {
    struct draft *draft;
    struct draft_file *file;
    struct timespec built; // Zero if unknown
    struct text contents;
};

static struct timespec build_time(struct module *module)
{
    struct stat status = {0};
    int descriptor = module_open_code_file(module);
    if (descriptor >= 0) {
        fstat(descriptor, &status);
        close(descriptor);
    }
    return status.st_mtim;
}

static bool is_newer(struct timespec source, struct timespec built)
{
    if (!built.tv_sec)
        return false;
    // Archives and packages keep whole seconds only.
    return source.tv_sec > built.tv_sec ||
           (source.tv_sec == built.tv_sec && built.tv_nsec && source.tv_nsec > built.tv_nsec);
}

// The kernel's name for an open file, if that leads to the same file from here.
static const char *local_path_of(int descriptor, const struct stat *status, struct draft *draft)
{
    char path[PATH_MAX] = "";
    struct stat local;
    const char *link = arena_format(&draft->scratch, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0 || stat(path, &local) != 0 ||
        local.st_dev != status->st_dev || local.st_ino != status->st_ino)
        return NULL;
    return arena_string(draft->arena, path);
}

// Many projects have a util.c. The right one names the function: "sum" for Go's
// "main.(*Table).sum" or C++'s "sum<int>".
static bool mentions(const struct text *contents, const char *function)
{
    if (!function)
        return false;
    const char *end = function + strcspn(function, "<["), *start = end;
    while (start > function && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    // Fortran's names are stored in lower case.
    char *word = strndupa(start, MIN((size_t)(end - start), (size_t)NAME_MAX));
    return *word && strcasestr(text_string(contents), word);
}

static bool has_sum(const struct text *contents, const uint8_t *wanted)
{
    uint32_t sum[MD5_BYTES / sizeof(uint32_t)];
    md5_buffer(text_string(contents), contents->length, sum);
    return memcmp(sum, wanted, MD5_BYTES) == 0;
}

static bool read_candidate(struct source_search *search, int descriptor, enum path_origin origin)
{
    struct draft_file *file = search->file;
    struct stat status;
    text_clear(&search->contents);
    if (fstat(descriptor, &status) != 0 || status.st_size > LARGEST_SOURCE ||
        !system_read_descriptor(descriptor, (size_t)status.st_size, &search->contents))
        return false;
    bool proven = file->md5 && has_sum(&search->contents, file->md5);
    if (origin == PATH_GUESSED && !proven && !mentions(&search->contents, file->witness))
        return false;
    bool edited =
        file->md5 ? !proven : origin != PATH_DOWNLOADED && is_newer(status.st_mtim, search->built);
    file->source.status = edited ? SOURCE_EDITED : SOURCE_FOUND;
    file->source.local_path = local_path_of(descriptor, &status, search->draft);
    return true;
}

static bool accept_source(void *search, int descriptor, enum path_origin origin)
{
    bool accepted = read_candidate(search, descriptor, origin);
    close(descriptor);
    return accepted;
}

void read_sources(struct draft *draft, struct module *module)
{
    struct source_search search = {.draft = draft, .built = build_time(module)};
    for (uint32_t i = 0; i < draft->files.count; i++) {
        search.file = &draft->files.items[i];
        if (search_source_path(module, search.file->source.path,
                               (struct file_judge){accept_source, &search}))
            take_excerpt(draft, i, text_string(&search.contents), search.contents.length);
    }
    text_deinit(&search.contents);
}
