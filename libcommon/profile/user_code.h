/* From what the walker knows of an address in a process, to its location in the profile. */
#pragma once

#include "profile/locations.h"
#include "unwind/site.h"

/* All of it is borrowed. */
struct user_code {
    struct context *context;
    struct locations *locations;
    struct frame_target native, compat; /* the kernel's own kind of process, and a 32-bit one */
    uint32_t nameless; /* the file of generated code with no name, plus one; or 0 */
};

uint32_t user_code_add_location(struct user_code *code, struct space *space,
                                const struct site *site);

static inline uint32_t user_code_locate(struct user_code *code, struct space *space,
                                        struct site *site)
{
    if (!site->tag)
        site->tag = user_code_add_location(code, space, site) + 1;
    return site->tag - 1;
}

/* For a site that has been located: is a call chain that reaches it whole? */
bool user_code_starts_thread(struct user_code *code, const struct site *site);
