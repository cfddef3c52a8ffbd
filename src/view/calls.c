#include "calls.h"

#include "whystall/text.h"

#include <string.h>

const struct label *call_label(const struct listing *listing, uint32_t instruction)
{
    uint64_t target = 0;
    enum flow flow = listing->instructions[instruction].flow;
    if (flow == FLOW_NEXT)
        return NULL;
    if (!listing_reference(listing, instruction, &target))
        target = flow == FLOW_CALL ? listing->instructions[instruction].target : 0;
    return function_label_at(listing->code, target);
}

// glibc picks one variant for the processor, such as __strlen_avx2 for strlen.
static bool is_variant_of(const char *name, const char *plain, size_t length)
{
    static const char *const kinds[] = {"sse",  "ssse", "avx",   "evex",    "fma",  "erms",
                                        "simd", "sve",  "asimd", "generic", "mops", "a64fx"};
    if (!text_starts_with(name, "__") || strncmp(name + 2, plain, length) != 0 ||
        name[2 + length] != '_')
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(name + 3 + length, kinds[i]))
            return true;
    return false;
}

static bool implements(const char *name, const char *stub, size_t length)
{
    // Its memcpy and memmove are the same code, which goes by either name.
    if (text_starts_with(stub, "memcpy@") || text_starts_with(stub, "memmove@"))
        if (is_variant_of(name, "memcpy", 6) || is_variant_of(name, "memmove", 7))
            return true;
    return (strncmp(name, stub, length) == 0 && !name[length]) || is_variant_of(name, stub, length);
}

const struct function_row *call_behind_stub(const struct summary *summary,
                                            const struct label *label)
{
    if (!text_ends_with(label->name, "@plt") && !text_ends_with(label->name, "@got"))
        return NULL;
    size_t length = strlen(label->name) - strlen("@plt");
    const struct function_row *found = NULL;
    for (size_t i = 0; i < summary->function_count; i++) {
        const struct function_row *row = &summary->functions[i];
        if (row->function->in_kernel || !implements(row->function->name, label->name, length))
            continue;
        if (found)
            return NULL;
        found = row;
    }
    return found;
}
