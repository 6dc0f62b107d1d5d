/* Which functions of a call tree a person means by a name. */
#pragma once

#include "profile/call_tree.h"

/* A function has one label, or one for each of its lines. This is equal for them all. */
static inline uint64_t function_of_label(const struct call_label *label)
{
    return (uint64_t)label->key.name << 32 | label->key.module;
}

/*
 * Adds to `chosen` each function that the tree shows by this name, or that has a symbol of this
 * name: glibc's malloc is shown as __GI___libc_malloc. If there is none, the name may lack its
 * namespace or its parameters. When no one name is meant, the error offers those that are near.
 */
bool choose_functions(struct number_map *chosen, const struct call_tree *tree, struct text name,
                      struct error *error);
