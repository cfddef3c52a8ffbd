#include "json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void break_line(const struct json *json)
{
    fprintf(json->output, "\n%*s", 2 * json->depth, "");
}

static void start_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        fputs(json->flat_from ? ", " : ",", json->output);
    if (json->depth && !json->flat_from)
        break_line(json);
    if (key)
        fprintf(json->output, "\"%s\": ", key);
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    fputc(bracket, json->output);
    json->depth++;
    json->needs_comma = false;
}

void json_open_on_one_line(struct json *json, const char *key, char bracket)
{
    json_open(json, key, bracket);
    if (!json->flat_from)
        json->flat_from = json->depth;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->needs_comma && !json->flat_from)
        break_line(json);
    if (json->depth < json->flat_from)
        json->flat_from = 0;
    fputc(bracket, json->output);
    json->needs_comma = true;
    if (!json->depth) {
        fputc('\n', json->output);
        text_deinit(&json->scratch);
    }
}

void json_null(struct json *json, const char *key)
{
    start_value(json, key);
    fputs("null", json->output);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    fputs(value ? "true" : "false", json->output);
}

void json_count(struct json *json, const char *key, uint64_t value)
{
    start_value(json, key);
    fprintf(json->output, "%" PRIu64, value);
}

void json_number(struct json *json, const char *key, double value)
{
    if (!isfinite(value)) {
        json_null(json, key);
        return;
    }
    // Always with a point or an exponent, so that a field keeps one type.
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", value);
    start_value(json, key);
    fprintf(json->output, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

void json_address(struct json *json, const char *key, uint64_t address)
{
    start_value(json, key);
    fprintf(json->output, "\"0x%" PRIx64 "\"", address);
}

void json_string(struct json *json, const char *key, const char *value)
{
    if (!value) {
        json_null(json, key);
        return;
    }
    start_value(json, key);
    text_clear(&json->scratch);
    text_append_safe(&json->scratch, value, strlen(value));
    fputc('"', json->output);
    for (const char *rest = text_string(&json->scratch); *rest;) {
        size_t plain = strcspn(rest, "\"\\");
        fwrite(rest, 1, plain, json->output);
        rest += plain;
        if (*rest)
            fprintf(json->output, "\\%c", *rest++);
    }
    fputc('"', json->output);
}

void json_known_integer(struct json *json, const char *key, int64_t value)
{
    if (!value) {
        json_null(json, key);
        return;
    }
    start_value(json, key);
    fprintf(json->output, "%" PRId64, value);
}

void json_known_number(struct json *json, const char *key, double value)
{
    json_number(json, key, value > 0 ? value : (double)NAN);
}
