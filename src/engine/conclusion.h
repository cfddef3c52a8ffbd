// Analyses a breakdown to the end on the calling thread, waiting for debug information.
#pragma once

#include "resolver.h"

#include "whystall/engine.h"

const struct summary *conclude(struct resolver *resolver, const struct breakdown *breakdown,
                               const struct report_scope *scope);
