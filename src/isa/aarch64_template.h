// A template is an instruction's text with holes for its bit fields. Filling it in also tells which
// registers the instruction uses, so one line of a table gives both its text and its dataflow.
//
//   (22 b|h|s|d)  The choice that the field at bit 22 makes; as wide as the choices need
//   ?             No instruction has this encoding: try the next template
//   <x5>          A register by the field at bit 5: x, w, s (x or sp), y (w or wsp), z, v (its
//   number
//                 only), p, or g (a predicate of three bits). <=x5> is written, and <+x5> is also
//                 read. <z0+1> is the next register, and <z16:3> has three bits
//   <i16:5*4>     The signed (i) or unsigned (u) field of 5 bits at bit 16, times 4
//   <o16:4*2>     The same after ", #", or nothing if it is 0: signed (o), unsigned (q), or in
//                 vectors (l), where a width of 9 takes its low bits from bit 10
//   <b5>, <j16>   An address's base; its general (j) or vector (k) index
//   <a2>          " #2", the shift of that index
//   <e5+16>       Nothing, if the registers at bits 5 and 16 are equal; otherwise as "?"
//   <f>           Nothing; the flags are written
//   <c5>, <m5>    An SVE count's pattern, with its multiplier as <c5+1>; a logical immediate
//   <r5>, <t5>    A floating-point immediate; the element size of a shift whose amount is at bit 5
//   <n5>, <h5>    That amount, to the left and to the right
//
// A capital letter stands for a phrase that many templates share.
#pragma once

#include "aarch64.h"

// No sample tells the length of an SVE vector, so sizes and offsets assume the shortest.
enum { SHORTEST_VECTOR = 16 };

struct template
{
    uint32_t mask, value;
    const char *text;
};

struct template_table {
    const struct template *templates;
    size_t count;
    const char *phrases['Z' - 'A' + 1];
};

#define PHRASE(letter) [(letter) - 'A']

struct expansion {
    char text[96];
    size_t length;
    register_set reads, writes;
    struct memory_operand memory; // Its address only
};

// By the first template that fits. False if none does.
bool template_expand(const struct template_table *table, uint32_t word,
                     struct expansion *expansion);

extern const struct template_table sve_templates;
