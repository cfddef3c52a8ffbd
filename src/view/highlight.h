// Syntax colours for one line at a time. They know the common shape of C, C++, Rust, Go, Java,
// JavaScript and Fortran rather than any one grammar.
#pragma once

#include "pen.h"

void highlight_source(struct pen *pen, const char *line);
// Lines up the operands after the mnemonic.
void highlight_assembly(struct pen *pen, const char *instruction);
