#include "unit_index.h"

#include "spans.h"

struct function_span {
    uint64_t start, end, offset;
};

// How much of the tree has been searched. Most functions are found without entering any type or
// other function, which is where nearly all entries lie.
enum reach { REACH_NOTHING, REACH_NAMESPACES, REACH_EVERYTHING };

struct unit_index {
    VECTOR(struct function_span) functions;
    struct map globals_by_address, globals_by_name;
    enum reach reach;
};

void unit_index_destroy(struct unit_index *index)
{
    if (!index)
        return;
    VECTOR_DEINIT(&index->functions);
    map_deinit(&index->globals_by_address);
    map_deinit(&index->globals_by_name);
    free(index);
}

static bool is_namespace(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool is_struct(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static void index_variable(struct unit_index *index, struct entry *variable)
{
    struct cursor location;
    uint64_t offset = dwarf_dieoffset(&variable->die);
    if (entry_expression(variable, DW_AT_location, &location)) {
        uint8_t opcode = cursor_u8(&location);
        uint64_t address = 0;
        if (opcode == DW_OP_addr)
            address = cursor_unsigned(&location, variable->unit->address_size);
        else if (opcode == DW_OP_addrx || opcode == DW_OP_GNU_addr_index)
            address = unit_indexed_address(variable->unit, cursor_uleb128(&location));
        if (address && !location.left)
            map_insert(&index->globals_by_address, address, NULL)->number = offset;
    } else if (entry_has(variable, DW_AT_external)) {
        const char *name = entry_string(variable, DW_AT_name);
        if (name)
            map_insert(&index->globals_by_name, hash_string(0, name), NULL)->number = offset;
    }
}

static void index_children(struct unit_index *index, struct entry *parent, int depth)
{
    struct entry child;
    FOR_EACH_CHILD(parent, &child)
    {
        int tag = entry_tag(&child);
        if (tag == DW_TAG_subprogram) {
            struct span_walk walk = spans_of_code(&child);
            for (struct span span; spans_next(&walk, &span);)
                VECTOR_PUSH(&index->functions, (struct function_span){span.start, span.end,
                                                                      dwarf_dieoffset(&child.die)});
        } else if (tag == DW_TAG_variable) {
            index_variable(index, &child);
        }
        bool may_nest = is_struct(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                        tag == DW_TAG_enumeration_type;
        if (depth < DEEPEST_ENTRY &&
            (is_namespace(tag) || (may_nest && index->reach == REACH_EVERYTHING)))
            index_children(index, &child, depth + 1);
    }
}

static struct unit_index *index_of(struct unit *unit, enum reach reach)
{
    if (!unit->index)
        unit->index = memory_allocate(1, sizeof *unit->index);
    struct entry root;
    if (unit->index->reach < reach && entry_at(unit, unit->root_offset, &root)) {
        unit->index->reach = reach;
        unit->index->functions.count = 0;
        index_children(unit->index, &root, 0);
    }
    return unit->index;
}

bool unit_function_at(struct unit *unit, uint64_t address, struct entry *function)
{
    for (enum reach reach = REACH_NAMESPACES; reach <= REACH_EVERYTHING; reach++) {
        const struct unit_index *index = index_of(unit, reach);
        for (size_t i = index->functions.count; i-- > 0;) {
            const struct function_span *span = &index->functions.items[i];
            if (address >= span->start && address < span->end)
                return entry_at(unit, span->offset, function);
        }
    }
    return false;
}

bool unit_global_at(struct unit *unit, uint64_t address, struct entry *variable)
{
    const union map_value *offset =
        map_find(&index_of(unit, REACH_NAMESPACES)->globals_by_address, address);
    return offset && entry_at(unit, offset->number, variable);
}

bool unit_global_named(struct unit *unit, const char *symbol, struct entry *variable)
{
    const union map_value *offset =
        map_find(&index_of(unit, REACH_NAMESPACES)->globals_by_name, hash_string(0, symbol));
    return offset && entry_at(unit, offset->number, variable);
}

struct definition {
    struct unit *unit; // NULL if namesakes differ
    uint64_t offset, size, line;
};

static void add_definition(struct definitions *definitions, struct entry *type)
{
    struct definition found = {type->unit, dwarf_dieoffset(&type->die), 0, 0};
    if (!entry_number(type, DW_AT_byte_size, &found.size))
        return;
    const char *name = entry_string(type, DW_AT_name);
    if (!name)
        return;
    entry_number(type, DW_AT_decl_line, &found.line);
    union map_value *slot = map_insert(&definitions->by_name, hash_string(0, name), NULL);
    struct definition *known = slot->pointer;
    if (!known)
        slot->pointer = arena_copy(&definitions->arena, &found, 1, sizeof found);
    else if (known->size != found.size || known->line != found.line)
        known->unit = NULL;
}

static void add_definitions(struct definitions *definitions, struct entry *parent, int depth)
{
    struct entry child;
    FOR_EACH_CHILD(parent, &child)
    {
        int tag = entry_tag(&child);
        if (is_struct(tag))
            add_definition(definitions, &child);
        if (depth < DEEPEST_ENTRY && (is_namespace(tag) || is_struct(tag)))
            add_definitions(definitions, &child, depth + 1);
    }
}

bool definitions_find(struct definitions *definitions, struct dwarf_file *file, const char *name,
                      struct entry *definition)
{
    for (; !definitions->built && file; file = file->supplement) {
        if (section_is_large(&file->sections[SECTION_INFO]))
            continue;
        struct unit *unit = NULL;
        struct entry root;
        for (size_t i = 0; (unit = dwarf_file_unit(file, i)); i++)
            if (entry_at(unit, unit->root_offset, &root))
                add_definitions(definitions, &root, 0);
    }
    definitions->built = true;
    const struct definition *found = map_find_pointer(&definitions->by_name, hash_string(0, name));
    return found && entry_at(found->unit, found->offset, definition);
}

void definitions_deinit(struct definitions *definitions)
{
    map_deinit(&definitions->by_name);
    arena_deinit(&definitions->arena);
    *definitions = (struct definitions){0};
}
