#include "whystall/error.h"
#include "whystall/text.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(3, 0)
static void fill(struct error *error, const char *remedy, const char *format, va_list arguments)
{
    // The arguments may be the error's own strings.
    struct error filled = {0};
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    text_copy(filled.remedy, sizeof filled.remedy, remedy);
    *error = filled;
}

bool error_set(struct error *error, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, remedy, format, arguments);
    va_end(arguments);
    return false;
}

bool error_set_usage(struct error *error, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, remedy, format, arguments);
    va_end(arguments);
    error->wrong_usage = true;
    return false;
}

bool error_set_remedy(struct error *error, const char *format, ...)
{
    char remedy[sizeof error->remedy];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remedy, sizeof remedy, format, arguments);
    va_end(arguments);
    text_copy(error->remedy, sizeof error->remedy, remedy);
    return false;
}
