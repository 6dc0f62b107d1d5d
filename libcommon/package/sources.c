#include "package/sources.h"

#include <stdlib.h>

#include "base/path.h"
#include "package/set.h"

#define LONGEST_PATH 4096
#define SOURCES "/usr/src/"

void source_list_add(struct source_list *sources, const struct line_program *program,
                     const struct line_sequence *sequence, struct compilation_directory directory,
                     bool *known)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    for (size_t i = 0; i < sequence->row_count; i++) {
        const struct line_row *row = &program->rows.items[sequence->first_row + i];

        if (row->line == 0 || row->file >= program->files.count || known[row->file])
            continue;

        known[row->file] = true;
        path.size = 0;
        if (!line_program_add_path(program, row->file, directory.name, &path) ||
            path.size > LONGEST_PATH || path_name(buffer_string(&path))[0] == '<')
            continue;

        uint64_t alt = program->version < 5 && path.data[0] != '/' ? directory.alt_offset : 0;
        uint64_t *seen = text_map_insert(&sources->seen, buffer_text(&path));

        if (*seen != alt + 1)
            *ARRAY_PUSH(sources) =
                (struct source_file){arena_copy(&sources->paths, buffer_text(&path)).data, alt};
        *seen = alt + 1;
    }
}

void source_list_deinit(struct source_list *sources)
{
    free(sources->items);
    text_map_deinit(&sources->seen);
    arena_deinit(&sources->paths);
    *sources = (struct source_list){0};
}

/* The checks */

/* A relative path names no place, on the builder or on the user's machine. */
static void list_absolute_paths(const struct package_set *set, const struct facts *facts,
                                struct string_list *paths)
{
    struct member_list alts = members_named(&set->debug_files_by_id, facts->alt_id);
    struct span strings =
        alts.count ? buffer_span(&alts.items[0]->facts.strings) : (struct span){0};

    for (size_t i = 0; i < facts->sources.count; i++) {
        const struct source_file *file = &facts->sources.items[i];
        struct text directory = span_string(strings, file->alt_directory - 1);
        AUTO_FREE char *path =
            must_format("%.*s%s%s", TEXT_ARGS(text_head(directory, LONGEST_PATH)),
                        directory.size ? "/" : "", file->path);

        if (path[0] == '/')
            *ARRAY_PUSH(paths) = path_normalize(path);
    }
}

/* Installed headers and sources, and the made-up folders of Rust's own library. */
static bool is_installed_path(const char *path)
{
    static const char *const prefixes[] = {"/usr/",   "/lib/",       "/lib64/",
                                           "/rustc/", "/rust/deps/", NULL};

    return text_starts_with_any(text_of(path), prefixes);
}

/* As in /usr/src/debug/app-1.0 or /usr/src/app-1.0. Empty for a path elsewhere. */
static struct text source_folder_of(const char *path)
{
    struct text rest = text_of(path);

    if (!text_take_prefix(&rest, SOURCES))
        return (struct text){0};
    text_take_prefix(&rest, "debug/");
    return (struct text){path, (size_t)(rest.data - path) + text_find(rest, "/")};
}

static bool set_holds(const struct package_set *set, const char *path)
{
    CLEANUP(member_list_deinit) struct member_list files = {0};

    set_resolve(set, path, &files);
    return files.count > 0;
}

static void check_file(const struct package_set *set, const struct text_map *folders,
                       struct member *member)
{
    CLEANUP(string_list_deinit) struct string_list paths = {0};
    struct examples leaked = {0};
    struct examples missing = {0};
    bool has_own_folder = false;

    list_absolute_paths(set, &member->facts, &paths);
    for (size_t i = 0; i < paths.count; i++)
        has_own_folder |= text_map_find(folders, source_folder_of(paths.items[i])) != NULL;

    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        struct text folder = source_folder_of(path);
        bool leaks = !is_installed_path(path);

        /* Start files and static libraries have their sources in other packages' folders. */
        bool belongs_here = folder.size ? !has_own_folder || text_map_find(folders, folder)
                                        : leaks && folders->count;

        if ((!leaks && !belongs_here) || set_holds(set, path))
            continue;
        if (leaks)
            examples_add(&leaked, "%s", path);
        if (belongs_here)
            examples_add(&missing, "%s", path);
    }

    if (leaked.count)
        findings_add(&member->findings, CHECK_BUILD_PATH, SEVERITY_OFF,
                     "%zu of its source paths lead into the folder of the build (%s); compile with "
                     "-ffile-prefix-map, or with Go's -trimpath or Rust's --remap-path-prefix",
                     leaked.count, leaked.list);
    if (missing.count)
        findings_add(&member->findings, CHECK_MISSING_SOURCE, SEVERITY_OFF,
                     "%zu of its source files (%s) are %s; add the debugsource package of this "
                     "build, and keep generated sources until it is made",
                     missing.count, missing.list, absent(set));
}

void check_sources(const struct package_set *set)
{
    CLEANUP(text_map_deinit) struct text_map folders = {0};

    for (size_t i = 0; i < set->members.count; i++) {
        const char *location = set->members.items[i]->location;
        struct text folder = location ? source_folder_of(location) : (struct text){0};

        if (folder.size)
            text_map_insert(&folders, folder);
    }

    for (size_t i = 0; i < set->members.count; i++) {
        if (set->members.items[i]->facts.sources.count)
            check_file(set, &folders, set->members.items[i]);
    }
}
