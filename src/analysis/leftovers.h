// Accounts for the shares that no operation and no branch explains.
#pragma once

#include "suspect.h"

// For samples of time: those at the function's entry, and pieces of computation.
void examine_leftovers(struct inquiry *inquiry, struct suspects *suspects);
// Gives all that is still unexplained to one more suspect.
void claim_rest(struct inquiry *inquiry, struct suspects *suspects, struct suspect suspect);
