/*
 * Infers the load bias of a position-independent file from its frames' run-time addresses alone.
 * The bias is a whole number of pages. At the right one, every return address follows a call, and
 * every logged name matches. With few frames in a large file several fit, and none is chosen.
 */
#pragma once

#include "logs/resolver.h"

/* Gives each entry that `needs_bias` a vaddr, or else a failure. */
void log_infer_biases(struct log_resolver *resolver, struct log_entries *entries);
