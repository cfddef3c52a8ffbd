#include "whystall/function.h"
#include "whystall/memory.h"

#include <stdlib.h>

const struct line_row *function_row_at(const struct function_debug *debug, uint64_t address)
{
    size_t low = 0, high = debug ? debug->row_count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (debug->rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &debug->rows[low - 1] : NULL;
}

static int compare_line(const void *number, const void *line)
{
    return COMPARE(*(const uint32_t *)number, ((const struct source_line *)line)->number);
}

const char *function_source_text(const struct function_debug *debug, uint32_t file, uint32_t line)
{
    if (!debug || file >= debug->file_count || !debug->files[file].line_count)
        return NULL;
    const struct source_file *source = &debug->files[file];
    const struct source_line *found =
        bsearch(&line, source->lines, source->line_count, sizeof *found, compare_line);
    return found ? found->text : NULL;
}

static int compare_label(const void *address, const void *label)
{
    return COMPARE(*(const uint64_t *)address, ((const struct label *)label)->address);
}

const struct label *function_label_at(const struct function_code *code, uint64_t address)
{
    if (!code || !code->label_count)
        return NULL;
    return bsearch(&address, code->labels, code->label_count, sizeof *code->labels, compare_label);
}
