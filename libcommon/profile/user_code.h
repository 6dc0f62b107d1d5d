/* From an address in a process to its site, which has its location in the profile as its tag. */
#pragma once

#include "profile/known_sites.h"
#include "profile/locations.h"
#include "profile/simpleperf.h"

/* Set the first three, which are borrowed, and zero the rest. */
struct user_code {
    struct context *context;
    struct locations *locations;
    const struct simpleperf_files *listed; /* by the recording itself */

    struct frame_target native, compat; /* the kernel's own kind of process, and a 32-bit one */
    struct site_cache *sites;
    struct known_sites known;
    uint32_t nameless; /* the file of generated code with no name, plus one; or 0 */
};

/* Call it before the first lookup. `machine` is as uname gives it, or NULL for our own. */
void user_code_start(struct user_code *code, const char *machine, bool big_endian);
void user_code_deinit(struct user_code *code);

/* The site lasts until the next lookup. */
static inline const struct site *user_code_find(struct user_code *code, struct space *space,
                                                uint64_t address, bool is_exact)
{
    return site_find(code->sites, space, space_generation(space), &code->native, address, is_exact);
}

/* Gives a location to a site that a short walk studied. */
uint32_t user_code_learn(struct user_code *code, struct space *space, const struct arch *arch,
                         const struct mapping *mapping, struct site *site);

static inline uint32_t tag_location(uint32_t tag)
{
    return tag - 1;
}

static inline uint32_t site_location(const struct site *site)
{
    return tag_location(site->tag);
}

/* Is a call chain that reaches this site whole? */
bool user_code_starts_thread(struct user_code *code, const struct site *site);

/* For a location that no file names: tries the symbols that the recording itself lists. */
void user_code_name_from_list(struct user_code *code, uint32_t number);
