/* Which file a frame is in. Only the resolver uses it. */
#pragma once

#include "logs/resolver.h"

/* Sets the entry's candidates or, where it names no file, its object; or else its failure. */
void log_find_candidates(struct log_resolver *resolver, struct log_entry *entry);

/* Sets its object, once the entries up to `end` have their candidates. */
void log_choose_object(struct log_resolver *resolver, struct log_entry *entry,
                       struct log_entry *end);
