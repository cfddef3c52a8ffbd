// Fetches files from debuginfod servers, on a thread that nothing ever waits for.
#pragma once

#include "whystall/module.h"

enum download_kind { DOWNLOAD_CODE, DOWNLOAD_DEBUG, DOWNLOAD_SOURCE };

enum download_state {
    DOWNLOAD_PENDING,
    DOWNLOAD_DONE,
    DOWNLOAD_NOT_FOUND,
    DOWNLOAD_FAILED,
    DOWNLOAD_CANCELLED,
    DOWNLOAD_NO_LIBRARY,
};

struct downloads;
struct download; // It lasts as long as `downloads`

// NULL unless the user has set DEBUGINFOD_URLS. The next three accept NULL.
struct downloads *downloads_create(void);
void downloads_destroy(struct downloads *downloads);
struct download_progress downloads_progress(struct downloads *downloads);
void downloads_cancel(struct downloads *downloads);

// Asking again gives the same download. `path` is the source's, or else only names the download.
const struct download *downloads_request(struct downloads *downloads, enum download_kind kind,
                                         struct build_id id, const char *path);
enum download_state download_state(const struct download *download);
// -1 unless it is done. Accepts NULL.
int download_open(const struct download *download);
