#include "backend.h"

static const struct isa_backend *backend_of(enum architecture architecture)
{
    switch (architecture) {
    case ARCHITECTURE_X86_64:
        return &x86_backend;
    case ARCHITECTURE_AARCH64:
        return &aarch64_backend;
    default:
        return NULL;
    }
}

void isa_decode(enum architecture architecture, const uint8_t *bytes, size_t size, uint64_t address,
                struct instruction *instruction)
{
    *instruction = (struct instruction){
        .address = address,
        .size = 1,
        .memory = {.base = REGISTER_NONE, .index = REGISTER_NONE},
    };
    const struct isa_backend *backend = backend_of(architecture);
    if (backend && size)
        backend->decode(bytes, size, instruction);
    else
        instruction->cost = COST_UNDECODED;
}

void format_raw_bytes(const uint8_t *bytes, size_t size, struct text *text)
{
    text_append(text, ".byte");
    for (size_t i = 0; i < size; i++)
        text_format(text, "%c0x%02x", i ? ',' : ' ', bytes[i]);
}

void isa_format(enum architecture architecture, const uint8_t *bytes, size_t size, uint64_t address,
                enum syntax syntax, struct text *text)
{
    const struct isa_backend *backend = backend_of(architecture);
    if (backend && size)
        backend->format(bytes, size, address, syntax, text);
    else
        format_raw_bytes(bytes, MIN(size, 1), text);
}

struct short_text isa_register_name(enum architecture architecture, uint8_t number,
                                    enum syntax syntax)
{
    const struct isa_backend *backend = backend_of(architecture);
    if (number == REGISTER_FLAGS)
        return (struct short_text){"flags"};
    return backend ? backend->register_name(number, syntax) : (struct short_text){"?"};
}

const struct calling_convention *isa_calling_convention(enum architecture architecture)
{
    // Nothing is decoded for an unknown architecture, so any convention will do there.
    const struct isa_backend *backend = backend_of(architecture);
    return &(backend ? backend : &x86_backend)->convention;
}
