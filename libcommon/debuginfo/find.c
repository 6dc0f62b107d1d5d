#include "debuginfo/find.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "debuginfo/fetch.h"
#include "debuginfo/sections.h"
#include "elf/build_id.h"
#include "elf/notes.h"

/* One search: what is wanted, and the best that has turned up so far. */
struct hunt {
    struct finder *finder;
    const char *build_id;          /* or NULL, when only a CRC can tell */
    const struct elf_file *binary; /* the file with the debuglink, or NULL */
    bool needs_dwarf;

    struct elf_file *best;
    bool done;
};

static bool same_file(const struct elf_file *a, const struct elf_file *b)
{
    return file_identity_equal(&a->mapping.identity, &b->mapping.identity);
}

static bool is_the_right_one(const struct hunt *hunt, const struct elf_file *candidate)
{
    AUTO_FREE char *found_id = build_id_of_bytes(elf_alt_identity(candidate));
    struct debuglink link = hunt->binary ? elf_debuglink(hunt->binary) : (struct debuglink){0};

    if (hunt->build_id && (found_id || !link.name.data)) {
        if (build_id_matches(found_id, hunt->build_id))
            return true;

        finder_warn(hunt->finder, "%s: has build ID %s, not %s; not used", candidate->path,
                    found_id ? found_id : "(none)", hunt->build_id);
        return false;
    }

    if (link.name.data && elf_debuglink_crc(candidate) == link.crc)
        return true;

    finder_warn(hunt->finder, "%s: its CRC is not the one in the debuglink; not used",
                candidate->path);
    return false;
}

/* False when the place holds nothing of use. */
static bool try_place(struct hunt *hunt, const struct place *place)
{
    AUTO_ELF struct elf_file *candidate = finder_try(hunt->finder, place);

    if (!candidate || (hunt->binary && same_file(candidate, hunt->binary)) ||
        !is_the_right_one(hunt, candidate))
        return false;

    hunt->done = !hunt->needs_dwarf || elf_has_dwarf(candidate);
    report_note("%s: %s", candidate->path, hunt->done ? "used" : "has no DWARF");

    if (hunt->done || !hunt->best) {
        elf_file_close(hunt->best);
        hunt->best = take_pointer(&candidate);
    }
    return true;
}

static void try_places(struct hunt *hunt, const struct place_list *places)
{
    for (size_t i = 0; !hunt->done && i < places->count; i++)
        try_place(hunt, &places->items[i]);
}

static bool is_downloaded(const char *path)
{
    return path && file_identity_at(path).size > 0;
}

static void try_debuginfod(struct hunt *hunt, const char *build_id, enum fetch_kind kind,
                           bool may_fetch)
{
    struct finder *finder = hunt->finder;
    CLEANUP(place_deinit) struct place cached = {.path = fetch_cache_path(build_id, kind)};
    bool fetching = may_fetch && fetch_is_enabled(finder->settings);

    if (!cached.path || (is_downloaded(cached.path) && try_place(hunt, &cached)))
        return;

    /* libdebuginfod checks nothing, and would hand a wrong file out for ever, to others too. */
    if (fetching && is_downloaded(cached.path))
        unlink(cached.path);

    if (fetching && fetch_file(finder->settings, build_id, kind)) {
        if (try_place(hunt, &cached))
            return;
        unlink(cached.path);
    } else {
        report_note("%s: not there", cached.path);
        *ARRAY_PUSH(&finder->probes) =
            (struct probe){{NULL, must_strdup(cached.path)}, file_identity_at(cached.path)};
    }
    finder->wanted_fetch |= may_fetch;
}

static struct elf_file *run_hunt(struct hunt *hunt, const struct place_list *places,
                                 enum fetch_kind kind, bool may_fetch)
{
    CLEANUP(string_list_deinit) struct string_list spellings = {0};

    try_places(hunt, places);

    if (hunt->build_id)
        build_id_add_spellings(hunt->build_id, &spellings);
    for (size_t i = 0; !hunt->done && i < spellings.count; i++)
        try_debuginfod(hunt, spellings.items[i], kind, may_fetch);

    return hunt->best;
}

static void add_debuglink_places(const struct finder *finder, const struct place *location,
                                 const char *link, struct place_list *places)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    const char *name = path_name(link);
    AUTO_FREE char *hidden = path_join(".debug", name);
    AUTO_FREE char *directory = path_directory(location->path);
    AUTO_FREE char *mirrored = path_join(directory, name);

    finder_add_named_place(finder, location, name, places);
    finder_add_named_place(finder, location, hidden, places);
    finder_debug_directories(finder, &directories);

    for (size_t i = 0; i < directories.count; i++) {
        const struct place *debug = &directories.items[i];

        place_list_add(places, debug->root, path_join(debug->path, mirrored));

        /* Since /usr was merged, /usr/lib/x may have its debug file under /lib. */
        if (text_starts_with(text_of(mirrored), "/usr/"))
            place_list_add(places, debug->root, path_join(debug->path, mirrored + strlen("/usr")));
        if (i < finder->settings->debug_dirs.count)
            place_list_add(places, debug->root, path_join(debug->path, name));
    }
}

struct elf_file *find_debug_file(struct finder *finder, const struct elf_file *binary,
                                 const struct place *location, bool may_fetch)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct hunt hunt = {finder, binary->build_id, binary, .needs_dwarf = true};
    struct debuglink link = elf_debuglink(binary);

    if (binary->build_id)
        finder_add_build_id_places(finder, binary->build_id, ".debug", &places);
    if (link.name.data)
        add_debuglink_places(finder, location, link.name.data, &places);

    return run_hunt(&hunt, &places, FETCH_DEBUG_FILE, may_fetch);
}

struct elf_file *find_debug_file_by_id(struct finder *finder, const char *build_id, bool may_fetch)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct hunt hunt = {finder, build_id, .needs_dwarf = true};

    finder_add_build_id_places(finder, build_id, ".debug", &places);
    return run_hunt(&hunt, &places, FETCH_DEBUG_FILE, may_fetch);
}

struct elf_file *find_executable_by_id(struct finder *finder, const char *build_id, bool may_fetch)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct hunt hunt = {finder, build_id, .needs_dwarf = false};

    finder_add_build_id_places(finder, build_id, "", &places);
    return run_hunt(&hunt, &places, FETCH_EXECUTABLE, may_fetch);
}

struct elf_file *find_alt_file(struct finder *finder, const struct elf_file *debug)
{
    struct altlink link = elf_altlink(debug);
    AUTO_FREE char *build_id = build_id_of_bytes(link.build_id);

    if (!build_id)
        return NULL;

    CLEANUP(place_list_deinit) struct place_list places = {0};
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    CLEANUP(place_deinit) struct place location = finder_locate(finder, debug->path);
    struct hunt hunt = {finder, build_id, .needs_dwarf = false};
    const char *in_debug_directory = strstr(link.name.data, "/.dwz/");

    /* First under --debug-dir: the host may have another version at the absolute path. */
    finder_add_build_id_places(finder, build_id, ".debug", &places);
    finder_debug_directories(finder, &directories);

    for (size_t i = 0; in_debug_directory && i < directories.count; i++)
        place_list_add(&places, directories.items[i].root,
                       path_join(directories.items[i].path, in_debug_directory));

    finder_add_named_place(finder, &location, link.name.data, &places);
    finder_add_named_place(finder, &location, path_name(link.name.data), &places);
    return run_hunt(&hunt, &places, FETCH_DEBUG_FILE, true);
}
