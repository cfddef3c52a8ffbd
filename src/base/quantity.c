#include "whystall/text.h"

#include <stdio.h>

struct scale {
    double step;
    double whole_from; // Smaller values get one decimal
    const char *units[7];
};

static struct short_text format_scaled(double value, const struct scale *scale)
{
    size_t unit = 0;
    for (;
         value >= scale->step - 0.5 && unit + 1 < COUNT_OF(scale->units) && scale->units[unit + 1];
         unit++)
        value /= scale->step;
    bool whole = value >= scale->whole_from - 0.05 || value == (double)(int)value;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f%s", whole ? 0 : 1, value, scale->units[unit]);
    return result;
}

struct short_text format_bytes(uint64_t bytes)
{
    static const struct scale scale = {
        1024, 10, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}};
    return format_scaled((double)bytes, &scale);
}

struct short_text format_count(uint64_t count)
{
    static const struct scale scale = {1000, 100, {"", "k", "M", "G", "T", "P", "E"}};
    return format_scaled((double)count, &scale);
}

struct short_text format_duration(double nanoseconds)
{
    static const struct scale scale = {1000, 10, {" ns", " us", " ms", " s"}};
    return format_scaled(nanoseconds > 0 ? nanoseconds : 0, &scale);
}
