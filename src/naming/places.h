// Finds the variables that debug information places at an instruction.
#pragma once

#include "flow.h"
#include "whystall/vector.h"

typedef VECTOR(const struct variable_place *) place_list;

struct places {
    const struct flow_graph *flow;
    const struct function_debug *debug;
    place_list *by_block;
    place_list statics; // By address
};

// A byte of a variable.
struct variable_part {
    const struct variable_place *place; // NULL if there is none
    uint64_t offset;
};

void places_init(struct places *places, const struct flow_graph *flow,
                 const struct function_debug *debug);
void places_deinit(struct places *places);
struct variable_part places_in_frame(const struct places *places, uint32_t instruction,
                                     uint64_t frame_offset);
struct variable_part places_in_image(const struct places *places, uint64_t address);
uint64_t place_size(const struct function_debug *debug, const struct variable_place *place);
