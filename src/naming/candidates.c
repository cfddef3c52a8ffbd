// Chooses between the types that one value has: the inferred one, and those of its variables.
#include "facts.h"

// Code that is linked at a fixed address uses plain numbers for globals, none of them this low.
enum { LOWEST_FIXED_ADDRESS = 1 << 21, POINTER_SIZE = 8 };

uint64_t common_stride(uint64_t left, uint64_t right)
{
    while (right) {
        uint64_t rest = left % right;
        left = right;
        right = rest;
    }
    return left;
}

uint64_t magnitude(uint64_t difference)
{
    return MIN(difference, -difference);
}

struct fact fact_in_variable(struct variable_part variable)
{
    if (!variable.place)
        return fact_number(0, 1);
    return (struct fact){.kind = FACT_POINTER,
                         .position = {variable.place->type, true, (int64_t)variable.offset, 0},
                         .origin.variable.place = variable.place};
}

static struct fact scaled(struct fact fact, struct value value)
{
    if (fact.kind == FACT_NONE || (fact.kind != FACT_NUMBER && value.scale == 1))
        return fact;
    if (fact.kind != FACT_NUMBER)
        fact = fact_number(0, 1);
    if (value.scale != 1 || !fact.terms[0].node) {
        fact.terms[0] = (struct term){value.node, 1, fact.position.offset};
        fact.terms[1] = (struct term){0};
        fact.drifts = false;
    }
    fact.terms[0].scale *= value.scale;
    fact.position.offset = (int64_t)((uint64_t)fact.position.offset * value.scale);
    fact.position.stride *= magnitude(value.scale);
    fact.alternative = (int64_t)((uint64_t)fact.alternative * value.scale);
    return fact;
}

static struct fact inferred(const struct facts *facts, struct value value, struct site site)
{
    const struct places *places = facts->values->places;
    if (value.node == NODE_FRAME && value.scale == 1)
        return fact_in_variable(places_in_frame(places, site.instruction, value.offset));
    if (value.node == NODE_IMAGE && value.scale == 1)
        return fact_in_variable(places_in_image(places, value.offset));
    struct fact fact = fact_plus(scaled(facts->of_nodes[value.node], value), value.offset);
    uint64_t address = (uint64_t)fact.position.offset;
    if (fact.kind != FACT_NUMBER || address < LOWEST_FIXED_ADDRESS)
        return fact;
    struct fact global = fact_in_variable(places_in_image(places, address));
    if (global.kind != FACT_POINTER)
        return fact;
    fact.kind = FACT_POINTER;
    fact.origin = global.origin;
    global.position.stride = fact.position.stride;
    fact.position = global.position;
    return fact;
}

// False unless the hint makes a pointer of the value.
static bool hinted(const struct facts *facts, const struct hint *hint, struct value value,
                   struct fact *fact)
{
    if (hint->value.scale != value.scale)
        return false;
    *fact = fact_in_variable(hint->variable);
    if (!hint->is_address) {
        struct path path;
        if (!path_find(facts->debug, fact->position, POINTER_SIZE, &path) || path.leaf == NO_INDEX)
            return false;
        const struct type *pointer = &facts->debug->types[path.leaf];
        if (pointer->kind != TYPE_POINTER || pointer->target == NO_INDEX)
            return false;
        fact->position = (struct position){.type = pointer->target};
        fact->origin.variable = hint->variable;
    }
    *fact = fact_plus(*fact, value.offset - hint->value.offset);
    return true;
}

// The program's own structs say more than a library's, and those more than bare scalars.
static int worth(const struct function_debug *debug, uint32_t index)
{
    const struct type *type = &debug->types[index];
    for (int depth = 0; depth < MOST_STEPS && type->kind == TYPE_ARRAY && type->target != NO_INDEX;
         depth++)
        type = &debug->types[type->target];
    if (!type_has_members(type))
        return type->size > 1;
    if (!type->member_count)
        return 0;
    return type_is_generic(type) || (type->name && type->name[0] == '_') ? 2 : 3;
}

static uint32_t scope_of(const struct fact *fact)
{
    return fact->origin.variable.place ? fact->origin.variable.place->scope : 0;
}

static bool has_reserved_name(const struct fact *fact)
{
    const struct variable_place *place = fact->origin.variable.place;
    return place && (!place->name || !place->name[0] || place->name[0] == '_');
}

// Between equals, a later variable is a cast of an earlier one, and so nearer the truth.
static bool replaces(const struct facts *facts, const struct fact *later, int later_worth,
                     const struct fact *earlier, int earlier_worth)
{
    if (later_worth != earlier_worth)
        return later_worth > earlier_worth;
    if (later->position.type != earlier->position.type)
        return !position_encloses(facts->debug, earlier->position, later->position);
    bool is_named = earlier->origin.variable.place || earlier->origin.load;
    if (!is_named || has_reserved_name(later) != has_reserved_name(earlier))
        return !is_named || has_reserved_name(earlier);
    return scope_of(later) <= scope_of(earlier) || earlier->position.stride;
}

struct fact facts_at(const struct facts *facts, struct value value, struct site site)
{
    const struct hint *hints[MOST_HINTS_AT_ONCE];
    uint32_t count = values_hints(facts->values, value.node, site.block, hints);
    struct fact best = inferred(facts, value, site), other;
    int best_worth = best.kind == FACT_POINTER ? worth(facts->debug, best.position.type) : -1;
    for (uint32_t i = 0; i < count; i++) {
        if (!hinted(facts, hints[i], value, &other))
            continue;
        int other_worth = worth(facts->debug, other.position.type);
        if (replaces(facts, &other, other_worth, &best, best_worth)) {
            best = other;
            best_worth = other_worth;
        }
    }
    return best;
}

bool facts_other_path(const struct facts *facts, const struct fact *fact, uint64_t size,
                      struct path *path)
{
    return path_find(facts->debug, fact_plus(*fact, (uint64_t)fact->alternative).position, size,
                     path);
}

static bool find_path(const struct facts *facts, struct access *access, uint64_t loop_step,
                      uint64_t size)
{
    struct fact *fact = &access->fact;
    if (fact->alternative) {
        struct position spread = fact->position;
        spread.stride = common_stride(spread.stride, magnitude((uint64_t)fact->alternative));
        if (path_find(facts->debug, spread, size, &access->path)) {
            fact->position = spread;
            fact->alternative = 0;
            return true;
        }
    }
    if (path_find(facts->debug, fact->position, size, &access->path))
        return true;
    if (fact->position.is_whole || fact->position.stride)
        return false;
    // A pointer that steps through an array may reach into its neighbours.
    struct position position = fact->position;
    position.stride = loop_step;
    if (loop_step && path_find(facts->debug, position, size, &access->path)) {
        access->path.steps[0].varies = false;
        return true;
    }
    // Past the end of a base class lies the class that it was cast to.
    position = fact->position;
    for (int depth = 0; depth < MOST_STEPS && position.offset > 0; depth++) {
        position.type = facts->sole_heirs[position.type];
        if (position.type == NO_INDEX)
            break;
        if (path_find(facts->debug, position, size, &access->path))
            return true;
    }
    return false;
}

// An inlined call often has a pointer to one member of a struct, which says nothing of the others.
static bool strays(const struct facts *facts, const struct fact *fact, uint64_t loop_step)
{
    const struct type *type = &facts->debug->types[fact->position.type];
    return scope_of(fact) && !loop_step && !fact->position.stride && !type_has_members(type) &&
           type->kind != TYPE_ARRAY && (uint64_t)fact->position.offset >= type->size;
}

bool facts_access(const struct facts *facts, struct value address, struct site site, uint64_t size,
                  struct access *access)
{
    const struct hint *hints[MOST_HINTS_AT_ONCE];
    uint32_t count = values_hints(facts->values, address.node, site.block, hints);
    int best_worth = -1;
    struct access other;
    for (uint32_t i = 0; i <= count; i++) {
        if (!i)
            other.fact = inferred(facts, address, site);
        else if (!hinted(facts, hints[i - 1], address, &other.fact))
            continue;
        if (other.fact.kind != FACT_POINTER ||
            strays(facts, &other.fact, facts->steps[address.node]) ||
            !find_path(facts, &other, facts->steps[address.node], size))
            continue;
        const struct step *field = path_field(facts->debug, &other.path, size);
        int other_worth = field ? worth(facts->debug, field->type)
                                : MIN(worth(facts->debug, other.fact.position.type), 1);
        if (best_worth < 0 ||
            replaces(facts, &other.fact, other_worth, &access->fact, best_worth)) {
            *access = other;
            best_worth = other_worth;
        }
    }
    return best_worth >= 0;
}
