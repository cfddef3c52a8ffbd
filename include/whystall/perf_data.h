// Reads what `perf record` writes, as the records that a live capture would give.
#pragma once

#include "whystall/error.h"
#include "whystall/record.h"

// Records come in time order, and mappings carry the file's build IDs. `run->machine` is set
// before the first record, and the rest of `run` by the end. "-" is standard input. A cut file
// gives what was complete, with a message in `warning`.
bool perf_data_read(const char *path, struct record_sink sink, struct run *run,
                    struct error *warning, struct error *error);
