#include "package/outside.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "locate/locate.h"
#include "package/examine.h"
#include "package/places.h"

/* As a root, it keeps a finder away from the host's debug files. */
#define EMPTY_ROOT "/nonexistent"

struct seeking {
    struct package_set *set;
    const struct verify_settings *settings;
    struct text_map tried;    /* paths and build IDs */
    struct member_list found; /* not yet examined */
};

typedef void seeker(struct seeking *search, const struct member *member);

static bool is_first_try(struct seeking *search, const char *name)
{
    return (*text_map_insert(&search->tried, text_of(name)))++ == 0;
}

static void add_found(struct seeking *search, const char *path, const char *name)
{
    AUTO_FREE char *location = path_join(SYSTEM_DEBUG_DIRECTORY, name);
    struct member *member = member_create(NULL, path, location);

    member->outside = true;
    *ARRAY_PUSH(&search->found) = member;
}

/* In another root's usr/lib/debug, an absolute link means that root, not ours. */
static char *path_in_debug_directory(const char *directory, const char *name)
{
    AUTO_FREE char *real = realpath(directory, NULL);
    struct text whole = text_of(real);

    if (!text_ends_with(whole, SYSTEM_DEBUG_DIRECTORY))
        return path_join(directory, name);

    AUTO_FREE char *root = text_copy(text_head(whole, whole.size - strlen(SYSTEM_DEBUG_DIRECTORY)));
    AUTO_FREE char *location = path_join(SYSTEM_DEBUG_DIRECTORY, name);

    return path_in_root(root, location);
}

/* The name comes from a package, so it may not climb out of the folder. */
static void try_directories(struct seeking *search, const char *name)
{
    const struct string_list *directories = &search->settings->context->settings.debug_dirs;
    AUTO_FREE char *inside = location_normalize(name);

    if (!is_first_try(search, inside))
        return;

    for (size_t i = 0; i < directories->count; i++) {
        AUTO_FREE char *path = path_in_debug_directory(directories->items[i], inside);
        struct stat status;

        if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            add_found(search, path, inside);
            return;
        }
        report_note("%s: not there", path);
    }
}

static void try_build_id(struct seeking *search, const char *build_id)
{
    AUTO_FREE char *id_path = id_path_of(build_id);
    AUTO_FREE char *name = id_path ? path_join(".build-id", id_path) : NULL;

    if (name)
        try_directories(search, name);
}

static bool is_missing(const struct seeking *search, const char *build_id)
{
    return members_named(&search->set->debug_files_by_id, build_id).count == 0;
}

static bool lacks_debug_file(const struct seeking *search, const struct member *member)
{
    return member_is_binary(member) && !member->facts.has_dwarf &&
           is_missing(search, member->facts.build_id);
}

static void seek_by_id(struct seeking *search, const struct member *member)
{
    if (lacks_debug_file(search, member))
        try_build_id(search, member->facts.build_id);
}

static void seek_by_name(struct seeking *search, const struct member *member)
{
    CLEANUP(string_list_deinit) struct string_list places = {0};

    if (!lacks_debug_file(search, member))
        return;

    add_debuglink_places(member, &places);

    for (size_t i = 0; i < places.count; i++) {
        if (text_starts_with(text_of(places.items[i]), SYSTEM_DEBUG_DIRECTORY "/"))
            try_directories(search, places.items[i] + strlen(SYSTEM_DEBUG_DIRECTORY));
    }

    if (member->facts.debuglink) {
        try_directories(search, path_name(member->facts.debuglink));
        return;
    }

    /* A kernel and its modules have no debuglink, and their debug files mirror their paths. */
    AUTO_FREE char *mirrored = must_strdup(member->location);
    char *kernel = strstr(mirrored, "/vmlinuz");
    char *module = strstr(mirrored, ".ko.");

    if (kernel)
        kernel[strlen("/vmlinu")] = 'x';
    if (module)
        module[strlen(".ko")] = '\0';
    try_directories(search, mirrored);
}

static void seek_parts(struct seeking *search, const struct member *member)
{
    const struct facts *facts = &member->facts;

    if (facts->alt_name && is_missing(search, facts->alt_id)) {
        const char *in_debug_directory = strstr(facts->alt_name, "/.dwz/");

        try_build_id(search, facts->alt_id);
        try_directories(search, path_name(facts->alt_name));
        if (in_debug_directory)
            try_directories(search, in_debug_directory);
    }

    for (size_t i = 0; i < facts->split_units.count; i++) {
        const struct split_reference *unit = &facts->split_units.items[i];
        struct member_list binaries = members_named(&search->set->binaries_by_id, facts->build_id);
        const char *location = (binaries.count ? binaries.items[0] : member)->location;

        if (!unit->name || number_map_get(&search->set->split_units, unit->id))
            continue;

        AUTO_FREE char *package = must_format("%s.dwp", location);

        try_directories(search, package);
        try_directories(search, path_name(package));
        try_directories(search, unit->name);
        try_directories(search, path_name(unit->name));
    }
}

static void fetch(struct seeking *search, const char *build_id)
{
    struct context *context = search->settings->context;
    struct settings settings = context->settings;
    CLEANUP(search_deinit) struct search finder = {context};

    if (!search->settings->fetch || !build_id || !is_first_try(search, build_id))
        return;

    context->settings.root = EMPTY_ROOT;
    context->settings.debug_dirs = (struct string_list){0};

    AUTO_ELF struct elf_file *elf =
        locate_file(&finder, &(struct request){WANT_DEBUG_FILE, REACH_SERVERS, build_id});

    context->settings = settings;
    if (elf)
        add_found(search, elf->path, build_id);
}

static void fetch_debug_file(struct seeking *search, const struct member *member)
{
    if (lacks_debug_file(search, member))
        fetch(search, member->facts.build_id);
}

static void fetch_alt_file(struct seeking *search, const struct member *member)
{
    if (is_missing(search, member->facts.alt_id))
        fetch(search, member->facts.alt_id);
}

static void examine_found(void *context, size_t item, unsigned worker)
{
    const struct seeking *search = context;
    struct member *member = search->found.items[item];

    (void)worker;
    report_progress("reading debug files", item, search->found.count);
    examine_path(member, member->path, search->settings);
}

void add_outside_files(struct package_set *set, const struct verify_settings *settings)
{
    /* Each seeks only what those before it did not find, and what their finds need in turn. */
    static seeker *const seekers[] = {seek_by_id, seek_by_name, fetch_debug_file, seek_parts,
                                      fetch_alt_file};
    struct seeking search = {set, settings};

    for (size_t round = 0; round < COUNT_OF(seekers); round++) {
        for (size_t i = 0; i < set->members.count; i++)
            seekers[round](&search, set->members.items[i]);

        parallel_for(search.found.count, examine_found, &search);
        report_progress_end();

        for (size_t i = 0; i < search.found.count; i++)
            set_add(set, search.found.items[i]);
        member_list_deinit(&search.found);
    }

    text_map_deinit(&search.tried);
}
