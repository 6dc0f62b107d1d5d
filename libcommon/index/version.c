#include "index/format.h"

const uint32_t index_builder_version = ELFBOX_BUILDER_VERSION;
