/* Whether a function is one that the user named. */
#pragma once

#include "base/buffer.h"

/* Each is tried only when those before it have found nothing. */
enum match_rule {
    MATCH_NAME,
    MATCH_GLOB,
    MATCH_IN_ANY_SCOPE, /* "f" for "ns::f" */
    MATCH_RULE_COUNT,
};

struct name_matcher {
    struct text name; /* borrowed */
    char *pattern;
    bool is_mangled, is_glob, is_detailed;
    uint64_t key; /* of the names that it may match, other than as a glob */

    struct buffer scratch, plain;
};

void name_matcher_init(struct name_matcher *matcher, struct text name);
void name_matcher_deinit(struct name_matcher *matcher);

enum name_match {
    MATCHES_NOT,
    MATCHES_IF_INLINED, /* another variant of that constructor, or an overload that may be it */
    MATCHES,
};

/* `stored` is mangled, or plain with its scopes. `brief` is its short name. */
enum name_match name_matches(struct name_matcher *matcher, enum match_rule rule, struct text stored,
                             struct text brief);
