#include "sites/name_match.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/short_name.h"
#include "base/spellings.h"
#include "index/site_format.h"

void name_matcher_init(struct name_matcher *matcher, struct text name)
{
    text_take_prefix(&name, "::");
    *matcher = (struct name_matcher){name, text_copy(name), is_mangled(name)};
    matcher->is_glob = strpbrk(matcher->pattern, "*?[") != NULL;
    matcher->is_detailed = strpbrk(matcher->pattern, "(<[") != NULL;
    matcher->key = site_name_key(demangle_short_into(name, &matcher->scratch));
}

void name_matcher_deinit(struct name_matcher *matcher)
{
    free(matcher->pattern);
    buffer_deinit(&matcher->scratch);
    buffer_deinit(&matcher->plain);
}

/* What people leave out of a name. */
static void skip_unspoken(struct text *name)
{
    while (text_take_prefix(name, "(anonymous namespace)::") ||
           text_take_prefix(name, "__cxx11::") || text_take_prefix(name, "__1::") ||
           text_take_prefix(name, "[abi:cxx11]") || text_take_prefix(name, " "))
        continue;
}

static bool same_name(struct text a, struct text b)
{
    for (;; a = text_skip(a, 1), b = text_skip(b, 1)) {
        if (!a.size || !b.size || a.data[0] != b.data[0] || a.data[0] == '_') {
            skip_unspoken(&a);
            skip_unspoken(&b);
        }
        if (!a.size || !b.size)
            return a.size == b.size;
        if (a.data[0] != b.data[0])
            return false;
    }
}

static struct text without_const(struct text name)
{
    return text_ends_with(name, ") const") ? text_head(name, name.size - strlen(" const")) : name;
}

static bool is_a_spelling(struct name_matcher *matcher, struct text stored, struct text name)
{
    struct text spellings[MOST_SPELLINGS];
    size_t count = name_spellings(stored, &matcher->scratch, spellings);

    for (size_t i = 0; i < count; i++)
        if (same_name(spellings[i], name) || same_name(without_const(spellings[i]), name))
            return true;
    return false;
}

static bool is_rust(struct text mangled)
{
    return text_starts_with(mangled, "_R") || text_contains(mangled, "17h");
}

static enum name_match match_name(struct name_matcher *matcher, struct text stored,
                                  struct text brief)
{
    struct text name = matcher->name;

    if (same_name(stored, name) || same_name(brief, name))
        return MATCHES;

    if (matcher->is_mangled)
        return !is_rust(name) && is_a_spelling(matcher, name, demangle(stored)) ? MATCHES_IF_INLINED
                                                                                : MATCHES_NOT;
    if (!matcher->is_detailed)
        return MATCHES_NOT;
    if (is_mangled(stored))
        return is_a_spelling(matcher, stored, name) ? MATCHES : MATCHES_NOT;

    /* Without a linkage name, its parameters are not known. */
    return same_name(stored, without_parameters(name)) ? MATCHES_IF_INLINED : MATCHES_NOT;
}

static bool fits_glob(struct name_matcher *matcher, struct text name)
{
    matcher->scratch.size = 0;
    buffer_add_text(&matcher->scratch, name);
    return fnmatch(matcher->pattern, buffer_string(&matcher->scratch), 0) == 0;
}

/* A mangled name spells out its parameters' types, which "*Buffer*" is not meant to find. */
static bool match_glob(struct name_matcher *matcher, struct text stored, struct text brief)
{
    struct text spoken = brief;

    skip_unspoken(&spoken);
    return fits_glob(matcher, brief) || (spoken.size < brief.size && fits_glob(matcher, spoken)) ||
           (matcher->is_mangled && fits_glob(matcher, stored)) ||
           (strpbrk(matcher->pattern, "(<") && fits_glob(matcher, demangle(stored)));
}

static bool match_in_any_scope(const struct name_matcher *matcher, struct text brief)
{
    struct text scopes = text_head(brief, brief.size - MIN_OF(matcher->name.size, brief.size));

    return text_ends_with(brief, matcher->pattern) && text_ends_with(scopes, "::") &&
           !text_contains(scopes, " thunk to ");
}

/* Rust's two manglings give one method as "<a::T>::f" and as "a::T::f". */
static struct text without_type_brackets(struct name_matcher *matcher, struct text brief)
{
    size_t end = text_find(brief, ">::");

    if (!text_starts_with(brief, "<") || end == brief.size || text_find(brief, " as ") < end ||
        text_starts_with(matcher->name, "<"))
        return brief;

    matcher->plain.size = 0;
    buffer_add_text(&matcher->plain, text_skip(text_head(brief, end), 1));
    buffer_add_text(&matcher->plain, text_skip(brief, end + 1));
    return buffer_text(&matcher->plain);
}

enum name_match name_matches(struct name_matcher *matcher, enum match_rule rule, struct text stored,
                             struct text brief)
{
    brief = without_type_brackets(matcher, brief);

    if (rule == MATCH_NAME)
        return match_name(matcher, stored, brief);
    if (rule == MATCH_GLOB)
        return match_glob(matcher, stored, brief) ? MATCHES : MATCHES_NOT;
    return match_in_any_scope(matcher, brief) ? MATCHES : MATCHES_NOT;
}
