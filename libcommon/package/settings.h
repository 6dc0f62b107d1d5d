/* What the user asked of a verification. */
#pragma once

#include "context/context.h"
#include "locate/place.h"

#define DEFAULT_MIN_COVERAGE 80

struct verify_settings {
    struct context *context;
    bool fetch;

    unsigned required; /* a bit for each enum protection */
    bool requires_frame_pointers;
    bool checks_sources;
    double min_coverage;   /* in percent */
    uint64_t max_unpacked; /* bytes in one package */
};

static inline bool looks_outside(const struct verify_settings *settings)
{
    return settings->fetch || settings->context->settings.debug_dirs.count;
}
