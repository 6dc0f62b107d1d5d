#include "locate/kernel_places.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>

#include "base/line_reader.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "locate/folders.h"

enum kernel_file { VMLINUX, VMLINUZ, SYSTEM_MAP, MODULE_FOLDER, KERNEL_FILE_COUNT };
enum whereabouts { IN_DEBUG_FOLDER, IN_ROOT, BESIDE_VMLINUX, UNDER_SEARCH, WHEREABOUTS_COUNT };

/* An @ stands for the release. Each list ends with a NULL. */
static const char *const patterns[KERNEL_FILE_COUNT][WHEREABOUTS_COUNT][8] = {
    [VMLINUX][IN_DEBUG_FOLDER] = {"boot/vmlinux-@", "lib/modules/@/vmlinux",
                                  "usr/lib/modules/@/vmlinux", "vmlinux-@", "boot/vmlinux-@.debug",
                                  "usr/lib/modules/@/vmlinux.debug", "vmlinux"},
    [VMLINUX][IN_ROOT] = {"/boot/vmlinux-@", "/lib/modules/@/build/vmlinux",
                          "/lib/modules/@/vmlinux", "/usr/lib/modules/@/build/vmlinux",
                          "/usr/src/linux-@/vmlinux"},
    [VMLINUX][UNDER_SEARCH] = {"vmlinux-@", "vmlinux-@.debug", "vmlinux", "vmlinux.debug"},

    [VMLINUZ][IN_ROOT] = {"/boot/vmlinuz-@", "/lib/modules/@/vmlinuz", "/usr/lib/modules/@/vmlinuz",
                          "/boot/Image-@"},
    [VMLINUZ][UNDER_SEARCH] = {"vmlinuz-@", "Image-@"},

    [SYSTEM_MAP][IN_DEBUG_FOLDER] = {"boot/System.map-@"},
    [SYSTEM_MAP][IN_ROOT] = {"/boot/System.map-@", "/lib/modules/@/System.map",
                             "/usr/lib/modules/@/System.map"},
    [SYSTEM_MAP][UNDER_SEARCH] = {"System.map-@"},

    [MODULE_FOLDER][IN_DEBUG_FOLDER] = {"lib/modules/@", "usr/lib/modules/@"},
    [MODULE_FOLDER][IN_ROOT] = {"/lib/modules/@", "/usr/lib/modules/@"},
    [MODULE_FOLDER][BESIDE_VMLINUX] = {"../lib/modules/@", "../@/kernel"},
};

static const char *const *patterns_for(const struct request *request, enum whereabouts where)
{
    if (request->wanted == WANT_DEBUG_FILE)
        return patterns[request->kernel_module ? MODULE_FOLDER : VMLINUX][where];
    return patterns[request->wanted == WANT_VMLINUZ ? VMLINUZ : SYSTEM_MAP][where];
}

/* NULL when it needs a release, and there is none. */
static char *expand(const char *pattern, const char *release)
{
    const char *mark = strchr(pattern, '@');

    if (!mark)
        return must_strdup(pattern);
    return release ? must_format("%.*s%s%s", (int)(mark - pattern), pattern, release, mark + 1)
                   : NULL;
}

/* A debug file has no banner and no vermagic, so its path must tell. */
static bool is_of_another_release(const char *path, const char *release)
{
    struct text rest = text_of(path);

    rest = text_skip(rest, text_find(rest, "modules/") + strlen("modules/"));

    struct text named = text_take_field(&rest, '/');

    return release && named.size && isdigit((unsigned char)named.data[0]) &&
           text_contains(named, ".") && !text_is(named, release);
}

/* A folder's name is no pattern. */
static char *glob_for(const char *folder, const char *pattern)
{
    CLEANUP(buffer_deinit) struct buffer escaped = {0};
    AUTO_FREE char *any_release = expand(pattern, "*");

    for (; *folder; folder++)
        buffer_format(&escaped, "%s%c", strchr("\\*?[", *folder) ? "\\" : "", *folder);
    return path_join(buffer_string(&escaped), any_release);
}

char *kernel_places_only_vmlinux(const struct context *context)
{
    const struct string_list *folders = &context->settings.debug_dirs;
    CLEANUP(globfree) glob_t found = {0};

    for (size_t i = 0; i < folders->count; i++) {
        for (const char *const *pattern = patterns[VMLINUX][IN_DEBUG_FOLDER]; *pattern; pattern++) {
            AUTO_FREE char *wanted = glob_for(folders->items[i], *pattern);

            glob(wanted, found.gl_pathv ? GLOB_APPEND : 0, NULL, &found);
        }
    }

    /* A package links to its vmlinux from several places. */
    for (size_t i = 1; i < found.gl_pathc; i++) {
        struct file_identity first = file_identity_at(found.gl_pathv[0]);
        struct file_identity other = file_identity_at(found.gl_pathv[i]);

        if (!file_identity_equal(&first, &other))
            return NULL;
    }
    return found.gl_pathc ? must_strdup(found.gl_pathv[0]) : NULL;
}

/* Modules */

enum folder_kind {
    FOLDER_OF_RELEASE, /* all that is below it */
    FOLDER_OF_ANY,     /* the same, but it may hold several kernels' */
    FOLDER_OF_BUILD,   /* too large to walk: modules.order lists them, or they lie beside vmlinux */
};

struct kernel_module_folder {
    struct place place;
    enum folder_kind kind;
    struct string_list files; /* relative to the folder */
};

void kernel_module_folders_deinit(struct kernel_module_folders *folders)
{
    for (size_t i = 0; i < folders->count; i++) {
        place_deinit(&folders->items[i].place);
        string_list_deinit(&folders->items[i].files);
    }
    free(folders->items);
    *folders = (struct kernel_module_folders){0};
}

/* "a/dm-mod.ko.xz" gives "dm-mod". Unknown for a file that is no module. */
static struct text module_stem(const char *path)
{
    static const char *const endings[] = {".ko", ".ko.debug", ".ko.xz", ".ko.zst", ".ko.gz"};
    struct text name = text_of(path_name(path));

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (text_ends_with(name, endings[i]))
            return text_head(name, name.size - strlen(endings[i]));
    }
    return (struct text){0};
}

struct walk {
    struct string_list *files;
    size_t folder_length;
};

static void add_walked_file(void *context, const char *path)
{
    const struct walk *walk = context;

    if (module_stem(path).size)
        string_list_add(walk->files, path + walk->folder_length);
}

static void list_top_level(const char *path, struct string_list *files)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};

    path_list(path, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (module_stem(names.items[i]).size)
            string_list_add(files, names.items[i]);
    }
}

/* Since 6.2 its lines end in .o. */
static void list_build_order(struct kernel_module_folder *folder)
{
    AUTO_FREE char *name = path_join(folder->place.path, "modules.order");
    AUTO_FREE char *path = path_in_root(folder->place.root, name);
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error ignored;
    struct line line;

    if (!line_reader_open_regular(&reader, path, &ignored))
        return;

    while (line_reader_next(&reader, &line)) {
        bool is_object = text_ends_with(line.text, ".o");
        struct text start = text_head(line.text, line.text.size - is_object);
        AUTO_FREE char *file = must_format("%.*s%s", TEXT_ARGS(start), is_object ? "ko" : "");

        string_list_add(&folder->files, file);
    }
}

static void list_folder(struct kernel_module_folder *folder)
{
    AUTO_FREE char *path = path_in_root(folder->place.root, folder->place.path);
    struct walk walk = {&folder->files, strlen(path)};

    if (folder->kind == FOLDER_OF_BUILD) {
        list_top_level(path, &folder->files);
        list_build_order(folder);
    } else {
        tree_walk(path, &(struct tree_visitor){&walk, add_walked_file, add_walked_file});
    }

    report_note("%s: holds %zu modules", path, folder->files.count);
}

static bool is_named(const char *file, const char *module)
{
    struct text stem = module_stem(file);
    size_t at = 0;

    while (at < stem.size && module[at] == (stem.data[at] == '-' ? '_' : stem.data[at]))
        at++;
    return at == stem.size && module[at] == '\0';
}

static const struct kernel_module_folder *listed_folder(struct kernel_module_folders *folders,
                                                        const struct place *place,
                                                        enum folder_kind kind)
{
    for (size_t i = 0; i < folders->count; i++) {
        const struct kernel_module_folder *known = &folders->items[i];

        if (known->kind == kind && strcmp(known->place.path, place->path) == 0 &&
            text_equal(text_of(known->place.root), text_of(place->root)))
            return known;
    }

    struct kernel_module_folder *folder = ARRAY_PUSH(folders);

    *folder =
        (struct kernel_module_folder){place_make(place->root, must_strdup(place->path)), kind};
    list_folder(folder);
    return folder;
}

static void add_modules_in(struct candidates *candidates, const struct place *place,
                           enum folder_kind kind)
{
    const struct request *request = candidates->request;
    const struct kernel_module_folder *folder = listed_folder(request->module_folders, place, kind);

    for (size_t i = 0; i < folder->files.count; i++) {
        if (!is_named(folder->files.items[i], request->kernel_module))
            continue;

        AUTO_FREE char *path = path_join(place->path, folder->files.items[i]);

        if (kind != FOLDER_OF_ANY || !is_of_another_release(path, request->release))
            add_candidate(candidates, place_like(place, take_pointer(&path)));
    }
}

static void add_modules_below(struct candidates *candidates, const struct string_list *paths)
{
    const char *module = candidates->request->kernel_module;

    for (size_t i = 0; module && i < paths->count; i++) {
        if (path_is_directory(paths->items[i]))
            add_modules_in(candidates, &(struct place){NULL, paths->items[i]}, FOLDER_OF_ANY);
        else if (is_named(paths->items[i], module))
            add_candidate_path(candidates, must_strdup(paths->items[i]));
    }
}

/* The sources */

static void add_by_patterns(struct candidates *candidates, const struct place *directory,
                            enum whereabouts where)
{
    const struct request *request = candidates->request;

    for (const char *const *pattern = patterns_for(request, where); *pattern; pattern++) {
        AUTO_FREE char *name = expand(*pattern, request->release);
        AUTO_FREE char *path = name ? path_join(directory->path, name) : NULL;

        if (path && request->kernel_module)
            add_modules_in(candidates, &(struct place){directory->root, path}, FOLDER_OF_RELEASE);
        else if (path)
            add_candidate(candidates, place_like(directory, take_pointer(&path)));
    }
}

void from_kernel_debug_folders(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->debug_folders.count; i++)
        add_by_patterns(candidates, &candidates->debug_folders.items[i], IN_DEBUG_FOLDER);
}

/* An unpacked debug package: Debian's has boot/ beside lib/, and Fedora's has kernel/ here. */
void from_modules_beside_vmlinux(struct candidates *candidates)
{
    const struct request *request = candidates->request;

    if (!request->kernel_module || request->referrer_places->count == 0)
        return;

    const struct place *vmlinux = request->referrer_places->items;
    AUTO_FREE char *folder = path_directory(vmlinux->path);
    struct place beside = {vmlinux->root, folder};

    add_modules_in(candidates, &beside, FOLDER_OF_BUILD);
    add_by_patterns(candidates, &beside, BESIDE_VMLINUX);
}

void from_installed_kernel(struct candidates *candidates)
{
    struct place machine = search_machine(candidates->search);

    add_by_patterns(candidates, &machine, IN_ROOT);
}

void from_modules_under_debug_dirs(struct candidates *candidates)
{
    add_modules_below(candidates, &candidates->search->context->settings.debug_dirs);
}

void from_searched_kernel(struct candidates *candidates)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};
    const struct request *request = candidates->request;

    add_modules_below(candidates, &candidates->search->context->settings.search);

    for (const char *const *pattern = patterns_for(request, UNDER_SEARCH); *pattern; pattern++) {
        AUTO_FREE char *name = expand(*pattern, request->release);

        if (name)
            folders_find_searched(candidates->search->context, NULL, name, &files);
    }

    for (size_t i = 0; i < files.count; i++) {
        if (!is_of_another_release(files.items[i]->path, request->release))
            add_candidate_path(candidates, must_strdup(files.items[i]->path));
    }
}
