// Names memory accesses, by carrying the types of variables through the dataflow. Pure.
#pragma once

#include "whystall/listing.h"

struct access_name {
    const char *field;      // "object.header", or NULL unless it is a member
    const char *expression; // As source might say it: "references[i]", or NULL
    uint32_t type;          // The struct of `field` in the debug information, or NO_INDEX
    uint64_t offset;        // Within that struct
};

// A shared value, with a name for each instruction of the listing.
struct access_names {
    const struct access_name *items;
    size_t count;
};

// Retains `debug`, which may be NULL.
const struct access_names *name_accesses(const struct listing *listing,
                                         const struct function_debug *debug);
