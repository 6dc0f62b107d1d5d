/* For whoever keeps many indexes open. */
#pragma once

#include "index/index.h"

/* Roughly how much memory it holds, besides mapped files, which the kernel can take back. */
size_t index_footprint(const struct index *index);
