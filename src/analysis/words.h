// Puts a finding into words, for someone who reads no assembly.
#pragma once

#include "suspect.h"

// Sets the strings of a finding whose other fields are complete.
void describe_finding(const struct inquiry *inquiry, const struct suspect *suspect,
                      struct finding *finding, struct arena *arena);
