#include "go_lines.h"

enum { DEEPEST_CALL = 200 };

struct go_walk {
    struct draft *draft;
    struct go_table *table;
    struct go_function function;
    size_t size;
    int32_t *values[GO_VALUE_KINDS];
    struct map files, scopes; // By the table's numbers
};

static uint32_t file_at(struct go_walk *walk, size_t offset)
{
    int32_t number = walk->values[GO_FILES][offset];
    bool added = false;
    union map_value *index = map_insert(&walk->files, (uint32_t)number, &added);
    if (added) {
        struct listed_file *file = ARENA_NEW(&walk->draft->scratch, struct listed_file, 1);
        file->name = go_table_file(walk->table, &walk->function, number);
        index->number = draft_file_index(walk->draft, file->name ? file : NULL);
    }
    return (uint32_t)index->number;
}

static uint32_t scope_at(struct go_walk *walk, size_t offset, int depth);

static struct line_row row_at(struct go_walk *walk, size_t offset, int depth)
{
    struct line_row row = {.address = walk->draft->code->ranges[0].address + offset,
                           .file = file_at(walk, offset)};
    row.line = row.file == NO_INDEX ? 0 : (uint32_t)MAX(walk->values[GO_LINES][offset], 0);
    row.scope = scope_at(walk, offset, depth);
    return row;
}

static uint32_t scope_at(struct go_walk *walk, size_t offset, int depth)
{
    struct draft *draft = walk->draft;
    int32_t number = walk->values[GO_CALLS][offset];
    if (number < 0 || depth > DEEPEST_CALL)
        return 0;
    // Its place is held with scope 0 meanwhile, since a damaged call may be its own caller.
    bool added = false;
    uint32_t index = (uint32_t)map_insert(&walk->scopes, (uint32_t)number, &added)->number;
    struct go_call call;
    if (!added || !go_table_call(walk->table, &walk->function, number, &call) ||
        call.site >= walk->size)
        return index;
    struct line_row site = row_at(walk, call.site, depth + 1);
    struct scope scope = {.name = draft_readable_name(draft, call.name),
                          .parent = site.scope,
                          .call_file = site.file,
                          .call_line = site.line,
                          .file = file_at(walk, offset),
                          .line = call.line};
    draft_add_witness(draft, scope.file, call.name);
    index = (uint32_t)draft->scopes.count;
    VECTOR_PUSH(&draft->scopes, scope);
    map_insert(&walk->scopes, (uint32_t)number, NULL)->number = index;
    return index;
}

void read_go_lines(struct draft *draft, struct go_table *table)
{
    struct go_walk walk = {.draft = draft, .table = table};
    const struct code_range *code = draft->code->ranges;
    if (!draft->code->range_count || !code->size ||
        !go_table_function(table, code->address, &walk.function))
        return;
    walk.size = code->size;
    for (size_t kind = 0; kind < GO_VALUE_KINDS; kind++) {
        walk.values[kind] = ARENA_NEW(&draft->scratch, int32_t, walk.size);
        go_table_values(table, walk.function.tables[kind], walk.values[kind], walk.size);
    }
    for (size_t offset = 0; offset < walk.size; offset++)
        draft_add_row(draft, row_at(&walk, offset, 0));
    draft_add_row(draft, (struct line_row){code->address + code->size, NO_INDEX, 0, 0});
    map_deinit(&walk.files);
    map_deinit(&walk.scopes);
}
