// Carries facts through sums, loads and merges until they settle.
#include "facts.h"

// What still changes after this many rounds is given up.
enum { PATIENT_ROUNDS = 12, MOST_ROUNDS = 40 };

static struct fact sum_of(struct fact left, struct fact right)
{
    if (left.kind == FACT_NONE || right.kind == FACT_NONE)
        return (struct fact){.kind = FACT_NONE};
    if (left.kind != FACT_NUMBER && right.kind != FACT_NUMBER)
        return fact_number(0, 1);
    struct fact sum = right.kind == FACT_NUMBER ? left : right;
    const struct fact *number = right.kind == FACT_NUMBER ? &right : &left;
    sum = fact_plus(sum, (uint64_t)number->position.offset);
    sum.position.stride = common_stride(sum.position.stride, number->position.stride);
    if (sum.alternative)
        sum.position.stride =
            common_stride(sum.position.stride, magnitude((uint64_t)number->alternative));
    else
        sum.alternative = number->alternative;
    size_t taken = 0;
    for (size_t i = 0; i < MOST_TERMS; i++)
        if (!sum.terms[i].node)
            sum.terms[i] = number->terms[taken++];
    sum.drifts |= number->drifts || (taken < MOST_TERMS && number->terms[taken].node);
    return sum;
}

// What a number is always a multiple of.
static uint64_t divisor_of(struct fact fact)
{
    if (fact.kind != FACT_NUMBER)
        return 1;
    return common_stride(common_stride(fact.position.stride, magnitude((uint64_t)fact.alternative)),
                         magnitude((uint64_t)fact.position.offset));
}

static struct fact evaluate_arithmetic(const struct facts *facts, const struct node *node)
{
    struct site site = {node->block, node->instruction};
    struct fact left = facts_at(facts, node->operands[0], site);
    struct fact right = facts_at(facts, node->operands[1], site);
    if (node->kind == KIND_SUM || left.kind == FACT_NONE || right.kind == FACT_NONE)
        return sum_of(left, right);
    return fact_number(0, divisor_of(left) * divisor_of(right));
}

static uint32_t pointee(const struct function_debug *debug, uint32_t type)
{
    return type != NO_INDEX && debug->types[type].kind == TYPE_POINTER ? debug->types[type].target
                                                                       : NO_INDEX;
}

// Rust's Vec keeps a pointer to bytes, inside a struct whose target is the real element.
static uint32_t pointee_of_path(const struct function_debug *debug, const struct path *path)
{
    uint32_t target = pointee(debug, path->leaf);
    for (uint32_t i = path->count; target != NO_INDEX && i-- && path->steps[i].member;)
        if (debug->types[path->steps[i].type].target != NO_INDEX)
            return debug->types[path->steps[i].type].target;
    return target;
}

static struct fact evaluate_load(const struct facts *facts, uint32_t index)
{
    const struct node *node = &facts->values->nodes.items[index];
    struct site site = {node->block, node->instruction};
    struct access access;
    struct path other;
    if (!facts_access(facts, node->operands[0], site, node->size, &access))
        return facts->of_nodes[node->operands[0].node].kind == FACT_NONE
                   ? (struct fact){.kind = FACT_NONE}
                   : fact_number(0, 1);
    uint32_t target = pointee_of_path(facts->debug, &access.path);
    if (target == NO_INDEX ||
        (access.fact.alternative && (!facts_other_path(facts, &access.fact, node->size, &other) ||
                                     pointee_of_path(facts->debug, &other) != target)))
        return fact_number(0, 1);
    return (struct fact){.kind = FACT_POINTER, .position.type = target, .origin.load = index};
}

static bool same_origin(const struct fact *left, const struct fact *right)
{
    const struct variable_place *first = left->origin.variable.place;
    const struct variable_place *second = right->origin.variable.place;
    return left->origin.load == right->origin.load &&
           left->origin.variable.offset == right->origin.variable.offset &&
           (first && second ? first->name == second->name : first == second);
}

// Both are numbers, or both point into the same type.
static struct fact join_alike(struct fact left, const struct fact *right)
{
    uint64_t stride = common_stride(left.position.stride, right->position.stride);
    uint64_t apart = (uint64_t)right->position.offset - (uint64_t)left.position.offset;
    uint64_t others[] = {apart, apart + (uint64_t)right->alternative};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        uint64_t other = others[i], distance = magnitude(other);
        if ((stride ? distance % stride : distance) == 0 || other == (uint64_t)left.alternative)
            continue;
        if (left.alternative || left.kind == FACT_NUMBER) {
            stride = common_stride(common_stride(stride, distance),
                                   magnitude((uint64_t)left.alternative));
            left.alternative = 0;
        } else {
            left.alternative = (int64_t)other;
        }
    }
    left.position.stride = stride;
    left.position.is_whole &= right->position.is_whole;
    if (!same_origin(&left, right) || left.position.is_whole != right->position.is_whole)
        left.origin = (struct origin){0};
    return left;
}

// An array in a variable meets a pointer as a pointer to its elements.
static struct fact decayed(const struct function_debug *debug, struct fact fact)
{
    const struct type *type = &debug->types[fact.position.type];
    if (fact.position.is_whole && type->kind == TYPE_ARRAY && type->target != NO_INDEX)
        fact.position.type = type->target;
    fact.position.is_whole = false;
    fact.origin = (struct origin){0};
    return fact;
}

// One register is one variable, so an untyped value on one path is taken to have the type that it
// has on another.
static struct fact join(const struct function_debug *debug, struct fact left, struct fact right)
{
    if (left.kind != right.kind) {
        struct fact lesser = left.kind < right.kind ? left : right;
        struct fact greater = left.kind < right.kind ? right : left;
        if (lesser.kind == FACT_NUMBER && lesser.position.stride)
            greater.origin = (struct origin){0};
        return greater;
    }
    if (left.kind == FACT_NONE || left.kind == FACT_CONFLICT)
        return left;
    if (left.kind == FACT_POINTER && (left.position.type != right.position.type ||
                                      left.position.is_whole != right.position.is_whole)) {
        left = decayed(debug, left);
        right = decayed(debug, right);
    }
    if (left.position.type == right.position.type)
        return join_alike(left, &right);
    if (position_encloses(debug, left.position, right.position))
        return right;
    return position_encloses(debug, right.position, left.position)
               ? left
               : (struct fact){.kind = FACT_CONFLICT};
}

static struct fact evaluate_choice(const struct facts *facts, const struct node *node)
{
    struct site site = {node->block, node->instruction};
    struct fact left = facts_at(facts, node->operands[0], site);
    struct fact right = facts_at(facts, node->operands[1], site);
    struct fact fact = join(facts->debug, left, right);
    if (left.kind == FACT_NUMBER && right.kind == FACT_NUMBER && !node->operands[0].scale &&
        !node->operands[1].scale) {
        fact = left;
        fact.alternative = (int64_t)(node->operands[1].offset - node->operands[0].offset);
    }
    return fact;
}

static struct site end_of(const struct flow_graph *flow, uint32_t index)
{
    if (index >= flow->hub)
        return (struct site){index, flow->listing->entry};
    const struct block *block = &flow->listing->blocks[index];
    return (struct site){index, block->first + block->count - 1};
}

static struct fact evaluate_merge(const struct facts *facts, uint32_t index)
{
    const struct node *node = &facts->values->nodes.items[index];
    const struct flow_graph *flow = facts->values->flow;
    int typed_lead = 0;
    struct fact entering = {.kind = FACT_NONE}, returning = {.kind = FACT_NONE};
    for (uint32_t i = 0; i < node->operand_count; i++) {
        struct value operand = node->operands[i];
        uint32_t from = flow->blocks[node->block].predecessors[i];
        if (operand.node == index && operand.scale == 1)
            continue;
        struct fact *side = flow_dominates(flow, node->block, from) ? &returning : &entering;
        struct fact fact = facts_at(facts, operand, end_of(flow, from));
        typed_lead += (fact.kind == FACT_POINTER) - (fact.kind == FACT_NUMBER);
        *side = join(facts->debug, *side, fact);
    }
    struct fact fact = join(facts->debug, entering, returning);
    // The hub also joins the jumps of unrelated switches.
    bool is_hub = node->block == flow->hub;
    if (is_hub && fact.kind == FACT_POINTER && typed_lead <= 0)
        fact.kind = FACT_CONFLICT;
    // A walk may start at a list's head, but every later pass is at a node.
    if (!is_hub && returning.kind == FACT_POINTER &&
        (fact.kind == FACT_CONFLICT || fact.position.type != returning.position.type)) {
        fact = returning;
        fact.origin = (struct origin){0};
    }
    fact.position.stride = common_stride(fact.position.stride, facts->steps[index]);
    return fact;
}

static struct fact evaluate(const struct facts *facts, uint32_t index)
{
    const struct node *node = &facts->values->nodes.items[index];
    struct fact fact = fact_number(0, index != NODE_ZERO);
    switch (node->kind) {
    case KIND_BIT:
        fact.position.stride = 0;
        fact.alternative = 1;
        return fact;
    case KIND_SUM:
    case KIND_PRODUCT:
        return evaluate_arithmetic(facts, node);
    case KIND_LOAD:
        return evaluate_load(facts, index);
    case KIND_CHOICE:
    case KIND_MERGE:
        fact =
            node->kind == KIND_MERGE ? evaluate_merge(facts, index) : evaluate_choice(facts, node);
        fact.terms[0] = fact.terms[1] = (struct term){0};
        fact.drifts = fact.position.stride != 0;
        return fact;
    default:
        return fact;
    }
}

static bool facts_differ(const struct fact *left, const struct fact *right)
{
    if (left->kind != right->kind)
        return true;
    if (left->kind == FACT_NONE || left->kind == FACT_CONFLICT)
        return false;
    return left->position.type != right->position.type ||
           left->position.offset != right->position.offset ||
           left->position.stride != right->position.stride ||
           left->position.is_whole != right->position.is_whole ||
           left->alternative != right->alternative || !same_origin(left, right);
}

static void find_steps(struct facts *facts)
{
    for (uint32_t i = 0; i < facts->values->nodes.count; i++) {
        const struct node *node = &facts->values->nodes.items[i];
        for (uint32_t j = 0; node->kind == KIND_MERGE && j < node->operand_count; j++)
            if (node->operands[j].node == i && node->operands[j].scale == 1)
                facts->steps[i] =
                    common_stride(facts->steps[i], magnitude(node->operands[j].offset));
    }
}

static void find_heirs(struct facts *facts, struct arena *arena)
{
    const struct function_debug *debug = facts->debug;
    bool *has_heir = ARENA_NEW(arena, bool, debug->type_count);
    for (size_t i = 0; i < debug->type_count; i++)
        facts->sole_heirs[i] = NO_INDEX;
    for (uint32_t i = 0; i < debug->type_count; i++) {
        const struct type *type = &debug->types[i];
        const struct member *base = type->member_count ? type->members : NULL;
        if (!base || base->name || base->offset || base->type == NO_INDEX)
            continue;
        facts->sole_heirs[base->type] = has_heir[base->type] ? NO_INDEX : i;
        has_heir[base->type] = true;
    }
}

// Lists the nodes so that each follows its operands, loops aside.
static uint32_t *order_nodes(const struct values *values, struct arena *arena, uint32_t *count)
{
    const struct flow_graph *flow = values->flow;
    uint32_t *starts = ARENA_NEW(arena, uint32_t, 2 * (size_t)flow->count + 1);
    uint32_t *order = ARENA_NEW(arena, uint32_t, values->nodes.count);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < values->nodes.count; i++) {
            const struct node *node = &values->nodes.items[i];
            bool leads = node->kind == KIND_MERGE || !node->operand_count;
            size_t bucket = 2 * (size_t)flow->blocks[node->block].rank + !leads;
            if (node->kind != KIND_COPY && pass)
                order[starts[bucket]++] = i;
            else if (node->kind != KIND_COPY)
                starts[bucket + 1]++;
        }
        for (size_t i = 0; !pass && i < 2 * (size_t)flow->count; i++)
            starts[i + 1] += starts[i];
    }
    *count = starts[2 * (size_t)flow->count];
    return order;
}

static bool has_news(const struct node *node, const uint8_t *changed_in, int round)
{
    for (uint32_t i = 0; i < node->operand_count; i++)
        if (changed_in[node->operands[i].node] + 1 >= round)
            return true;
    return round == 1;
}

void facts_init(struct facts *facts, const struct values *values, struct arena *arena)
{
    const struct function_debug *debug = values->places->debug;
    *facts = (struct facts){values, debug, ARENA_NEW(arena, struct fact, values->nodes.count),
                            ARENA_NEW(arena, uint64_t, values->nodes.count),
                            ARENA_NEW(arena, uint32_t, debug->type_count)};
    find_steps(facts);
    find_heirs(facts, arena);
    uint32_t count = 0, *order = order_nodes(values, arena, &count);
    uint8_t *changed_in = ARENA_NEW(arena, uint8_t, values->nodes.count);
    bool changed = true;
    for (uint8_t round = 1; changed && round <= MOST_ROUNDS; round++) {
        changed = false;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t index = order[i];
            const struct node *node = &values->nodes.items[index];
            struct fact *known = &facts->of_nodes[index];
            bool gives_up = round > PATIENT_ROUNDS && node->kind == KIND_MERGE;
            if (!has_news(node, changed_in, round) || (gives_up && known->kind == FACT_CONFLICT))
                continue;
            struct fact fact = evaluate(facts, index);
            if (facts_differ(&fact, known)) {
                fact.kind = gives_up ? FACT_CONFLICT : fact.kind;
                changed_in[index] = round;
                changed = true;
            }
            *known = fact;
        }
    }
}
