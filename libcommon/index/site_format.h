/*
 * The site index: from a function's name, or a line, to every place where that code is. It is an
 * image as in format.h, with its header, strings and page sums, but with other tables. Few runs
 * need it, so it is built on first need and is an entry of its own.
 *
 *   header | site header | strings and tables | page sums
 */
#pragma once

#include "base/text.h"
#include "index/format.h"

struct site_header {
    struct table_place names;      /* by site_name_key() of the short name */
    struct table_place files;      /* by site_file_key(); the value is the path */
    struct table_place entries;    /* by the function's name */
    struct table_place statements; /* by path << 32 | line */
    struct table_place scopes;     /* as in a unit's block, but with strings for names and files */
};

#define SITE_HEADER_OFFSET sizeof(struct index_header)

struct stored_name {
    uint64_t key;
    uint32_t stored, brief; /* strings */
};

/* Of both entries and statements. Scopes are numbered from 1. */
struct stored_site {
    uint64_t key, vaddr;
    uint32_t kind, scope, file, line, column;
};

#define NAME_SHAPE KEYED_SHAPE(struct stored_name, brief)
#define SITE_SHAPE KEYED_SHAPE(struct stored_site, column)

enum site_kind {
    SITE_IS_ENTRY,
    SITE_IS_CLONE,
    SITE_IS_PART, /* a clone of the rest of a function, which its entry or an inlined copy calls */
    SITE_IS_INLINED,
    SITE_IS_LINE,
    SITE_IS_USDT,
    SITE_IS_RESOLVER, /* of an IFUNC: calls of that name never come here */
    SITE_IS_NONE,     /* a part of a function that is only jumped to */
};

static inline bool site_is_clone(enum site_kind kind)
{
    return kind == SITE_IS_CLONE || kind == SITE_IS_PART;
}

/* A hash of the last word of a name, brackets aside, which all its spellings share. */
uint64_t site_name_key(struct text name);

/* A hash of a path's last component. */
uint64_t site_file_key(struct text path);

/* What a function's symbol stands for. "f.isra.0" is a clone of "f", which goes into `function`. */
enum site_kind site_kind_of_symbol(struct text symbol, bool is_go, struct text *function);
