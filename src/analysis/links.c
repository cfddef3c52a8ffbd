#include "links.h"

enum { SPILL_REACH = 64, MAX_CHAIN = 4 };

bool slice_holds(const struct slice *slice, uint32_t index)
{
    for (size_t i = 0; i < slice->count; i++) {
        if (slice->items[i] == index)
            return true;
    }
    return false;
}

// The store that a reload from the stack reads, on the likeliest way to it, or NO_INDEX.
static uint32_t spill_of(const struct code *code, uint32_t reload)
{
    const struct memory_operand *slot = &code_at(code, reload)->memory;
    for (uint32_t index = reload, steps = 0; steps < SPILL_REACH; steps++) {
        struct predecessors before = code_predecessors(code, index);
        if (!before.count)
            break;
        index = before.items[0];
        const struct instruction *instruction = code_at(code, index);
        if (instruction->writes & register_bit(slot->base))
            break;
        if (instruction->memory.stores && code_is_slot(code, instruction) &&
            instruction->memory.base == slot->base &&
            instruction->memory.displacement == slot->displacement)
            return index;
    }
    return NO_INDEX;
}

static void add_to_slice(const struct code *code, struct slice *slice, uint32_t loop,
                         uint32_t index)
{
    if (index != NO_INDEX && slice->count < MAX_SLICE && !slice_holds(slice, index) &&
        code_loop_holds(code, loop, index) && !instruction_is_call(code_at(code, index)))
        slice->items[slice->count++] = index;
}

static void add_producers(const struct code *code, struct slice *slice, uint32_t loop,
                          uint32_t index, register_set registers)
{
    const struct instruction *instruction = code_at(code, index);
    if (code_is_slot(code, instruction))
        registers &= ~address_registers(instruction);
    struct links producers = listing_producers(code->listing, index, registers);
    for (size_t i = 0; i < producers.count; i++)
        add_to_slice(code, slice, loop, producers.items[i]);
}

static void grow(const struct code *code, struct slice *slice, uint32_t loop)
{
    for (size_t i = 0; i < slice->count && slice->count < MAX_SLICE; i++) {
        const struct instruction *instruction = code_at(code, slice->items[i]);
        add_producers(code, slice, loop, slice->items[i], instruction->reads);
        if (instruction->memory.loads && code_is_slot(code, instruction))
            add_to_slice(code, slice, loop, spill_of(code, slice->items[i]));
    }
}

struct slice slice_behind(const struct code *code, uint32_t index)
{
    struct slice slice = {.items = {index}, .count = 1};
    grow(code, &slice, code_block(code, index)->loop);
    return slice;
}

static struct slice address_slice(const struct code *code, uint32_t index, uint32_t loop)
{
    struct slice slice = {0};
    add_producers(code, &slice, loop, index, address_registers(code_at(code, index)));
    grow(code, &slice, loop);
    return slice;
}

bool address_is_loaded(const struct code *code, uint32_t index)
{
    struct slice slice = address_slice(code, index, code_block(code, index)->loop);
    for (size_t i = 0; i < slice.count; i++) {
        const struct instruction *instruction = code_at(code, slice.items[i]);
        if (instruction->memory.loads && code_is_wandering(code, instruction))
            return true;
    }
    return false;
}

static void link_address(const struct code *code, struct finding_site *site, struct arena *arena)
{
    struct slice slice = address_slice(code, site->culprit, NO_INDEX);
    uint32_t *chain = ARENA_NEW(arena, uint32_t, MAX_CHAIN);
    site->address_chain = chain;
    for (size_t i = 0; i < slice.count && site->address_chain_length < MAX_CHAIN; i++) {
        if (code_at(code, slice.items[i])->memory.loads && slice.items[i] != site->culprit)
            chain[site->address_chain_length++] = slice.items[i];
    }
}

static uint8_t first_register(register_set registers)
{
    for (uint8_t number = 0; number < REGISTER_COUNT; number++) {
        if (registers & REGISTER_BIT(number))
            return number;
    }
    return REGISTER_NONE;
}

// What is returned is waited for in the caller; the return stands for that.
static uint32_t return_after(const struct code *code, uint32_t index, register_set result)
{
    uint32_t last = block_last(code_block(code, index));
    while (index++ < last)
        result &= ~code_writes(code, code_at(code, index));
    return result && code_at(code, last)->flow == FLOW_RETURN ? last : NO_INDEX;
}

static void link_consumer(const struct code *code, struct finding_site *site)
{
    const struct instruction *culprit = code_at(code, site->culprit);
    register_set results = culprit->writes;
    if (culprit->memory.base_step)
        results &= ~register_bit(culprit->memory.base);
    struct links users = listing_users(code->listing, site->culprit, results);
    // A call is taken to read every argument register, so a sure reader is the better.
    for (size_t i = 0; i < users.count && site->consumer == NO_INDEX; i++) {
        if (code_at(code, users.items[i])->reads & results)
            site->consumer = users.items[i];
    }
    if (site->consumer != NO_INDEX)
        results &= code_at(code, site->consumer)->reads;
    else
        site->consumer = users.count ? users.items[0] : return_after(code, site->culprit, results);
    if (site->consumer != NO_INDEX)
        site->awaited = first_register(results);
}

void link_site(const struct code *code, struct finding_site *site, struct arena *arena)
{
    const struct instruction *culprit = code_at(code, site->culprit);
    if (culprit->flow == FLOW_NEXT)
        link_consumer(code, site);
    if (accesses_memory(culprit))
        link_address(code, site, arena);
}
