/* A profile in pprof's format, named in full, so that a reader needs none of its binaries. */
#pragma once

#include "profile/profile.h"

/*
 * Appends it, gzipped. It has both counts and periods; `periods` picks what is shown first. For the
 * start lines of inlined functions, read the profile under VARIANT_DETAILS.
 */
void pprof_write(const struct profile *profile, const struct naming *naming, bool periods,
                 struct buffer *out);
