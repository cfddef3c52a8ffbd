// One function for each thing that can be printed.
#pragma once

#include "whystall/report.h"

void print_text(FILE *output, const struct summary *summary, const struct report_options *options);
void print_json(FILE *output, const struct summary *summary, const struct report_options *options);
void print_folded(FILE *output, const struct summary *summary, struct debug_finder debug);
void print_pprof(FILE *output, const struct summary *summary, struct debug_finder debug);
void print_comparison_text(FILE *output, const struct comparison *comparison);
void print_comparison_json(FILE *output, const struct comparison *comparison);
