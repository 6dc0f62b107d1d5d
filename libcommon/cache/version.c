#include "cache/cache.h"

const uint32_t cache_version = ELFBOX_BUILDER_VERSION;
