/* Builds the site index of a builder's binary: see site_format.h. */
#pragma once

#include "index/builder.h"

/* The builder must not have built its whole index. The error names the file. */
struct index *builder_index_sites(struct builder *builder, struct hash128 key, struct error *error);
