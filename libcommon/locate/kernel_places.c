#include "locate/kernel_places.h"

#include <ctype.h>
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>

#include "base/line_reader.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "locate/candidates.h"
#include "locate/folders.h"

/* In these, an @ stands for the release. */
static const char *const vmlinux_in_debug_directory[] = {
    "boot/vmlinux-@",
    "lib/modules/@/vmlinux",
    "usr/lib/modules/@/vmlinux",
    "vmlinux-@",
    "boot/vmlinux-@.debug",
    "usr/lib/modules/@/vmlinux.debug",
    "vmlinux",
    NULL,
};
static const char *const vmlinux_in_root[] = {
    "/boot/vmlinux-@",          "/lib/modules/@/build/vmlinux",
    "/lib/modules/@/vmlinux",   "/usr/lib/modules/@/build/vmlinux",
    "/usr/src/linux-@/vmlinux", NULL,
};
static const char *const vmlinuz_in_root[] = {
    "/boot/vmlinuz-@",
    "/lib/modules/@/vmlinuz",
    "/usr/lib/modules/@/vmlinuz",
    "/boot/Image-@",
    NULL,
};
static const char *const map_in_debug_directory[] = {"boot/System.map-@", NULL};
static const char *const map_in_root[] = {
    "/boot/System.map-@",
    "/lib/modules/@/System.map",
    "/usr/lib/modules/@/System.map",
    NULL,
};
static const char *const modules_in_debug_directory[] = {
    "lib/modules/@",
    "usr/lib/modules/@",
    NULL,
};
static const char *const modules_in_root[] = {"/lib/modules/@", "/usr/lib/modules/@", NULL};

static const char *const modules_beside_vmlinux[] = {"../lib/modules/@", "../@/kernel", NULL};

/* The patterns for one kind of file. Any may be NULL. */
struct patterns {
    const char *const *in_debug_directory, *const *in_root, *const *searched;
};

static struct patterns patterns_for(const struct request *request)
{
    static const char *const vmlinux[] = {"vmlinux-@", "vmlinux-@.debug", "vmlinux",
                                          "vmlinux.debug", NULL};
    static const char *const vmlinuz[] = {"vmlinuz-@", "Image-@", NULL};
    static const char *const map[] = {"System.map-@", NULL};

    if (request->wanted == WANT_VMLINUZ)
        return (struct patterns){NULL, vmlinuz_in_root, vmlinuz};
    if (request->wanted == WANT_SYSTEM_MAP)
        return (struct patterns){map_in_debug_directory, map_in_root, map};
    if (request->kernel_module)
        return (struct patterns){modules_in_debug_directory, modules_in_root};
    return (struct patterns){vmlinux_in_debug_directory, vmlinux_in_root, vmlinux};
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

static void add_places(struct place_list *places, const struct place *directory,
                       const char *const *patterns, const char *release)
{
    for (; patterns && *patterns; patterns++) {
        AUTO_FREE char *name = expand(*patterns, release);

        if (name)
            *ARRAY_PUSH(places) = place_like(directory, path_join(directory->path, name));
    }
}

static void add_conventional(struct search *search, const struct request *request,
                             enum kernel_places where, struct place_list *places)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    struct patterns patterns = patterns_for(request);
    struct place machine = search_machine(search);

    if (where == KERNEL_IN_DEBUG_FOLDERS)
        add_debug_directories(search, &directories);
    else if (where == KERNEL_INSTALLED)
        *ARRAY_PUSH(&directories) = place_like(&machine, must_strdup("/"));

    for (size_t i = 0; i < directories.count; i++)
        add_places(places, &directories.items[i],
                   where == KERNEL_INSTALLED ? patterns.in_root : patterns.in_debug_directory,
                   request->release);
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

static void add_searched(struct search *search, const struct request *request,
                         struct place_list *places)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};

    for (const char *const *pattern = patterns_for(request).searched; *pattern; pattern++) {
        AUTO_FREE char *name = expand(*pattern, request->release);

        files.count = 0;
        if (name)
            folders_find_searched(search->context, NULL, name, &files);

        for (size_t i = 0; i < files.count; i++) {
            if (!is_of_another_release(files.items[i]->path, request->release))
                place_list_add(places, NULL, must_strdup(files.items[i]->path));
        }
    }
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
        for (const char *const *pattern = vmlinux_in_debug_directory; *pattern; pattern++) {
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
    DIR *stream = opendir(path);

    if (!stream)
        return;

    for (const struct dirent *entry; (entry = readdir(stream));) {
        if (module_stem(entry->d_name).size)
            string_list_add(files, entry->d_name);
    }
    closedir(stream);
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

static void add_modules_in(const struct request *request, const struct place *place,
                           enum folder_kind kind, struct place_list *places)
{
    const struct kernel_module_folder *folder = listed_folder(request->module_folders, place, kind);

    for (size_t i = 0; i < folder->files.count; i++) {
        if (!is_named(folder->files.items[i], request->kernel_module))
            continue;

        AUTO_FREE char *path = path_join(place->path, folder->files.items[i]);

        if (kind != FOLDER_OF_ANY || !is_of_another_release(path, request->release))
            place_list_add(places, place->root, take_pointer(&path));
    }
}

static void add_modules_below(const struct request *request, const struct string_list *paths,
                              struct place_list *places)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (path_is_directory(paths->items[i]))
            add_modules_in(request, &(struct place){NULL, paths->items[i]}, FOLDER_OF_ANY, places);
        else if (is_named(paths->items[i], request->kernel_module))
            place_list_add(places, NULL, must_strdup(paths->items[i]));
    }
}

static void add_modules(struct search *search, const struct request *request,
                        enum kernel_places where, struct place_list *places)
{
    CLEANUP(place_list_deinit) struct place_list folders = {0};
    const struct settings *settings = &search->context->settings;

    /* An unpacked debug package: Debian's has boot/ beside lib/, and Fedora's has kernel/ here. */
    if (where == KERNEL_BESIDE_VMLINUX && request->referrer_places->count) {
        const struct place *vmlinux = request->referrer_places->items;
        CLEANUP(place_deinit)
        struct place beside = place_make(vmlinux->root, path_directory(vmlinux->path));

        add_modules_in(request, &beside, FOLDER_OF_BUILD, places);
        add_places(&folders, &beside, modules_beside_vmlinux, request->release);
    }

    add_conventional(search, request, where, &folders);
    for (size_t i = 0; i < folders.count; i++)
        add_modules_in(request, &folders.items[i], FOLDER_OF_RELEASE, places);

    if (where == KERNEL_BELOW_DEBUG_FOLDERS)
        add_modules_below(request, &settings->debug_dirs, places);
    if (where == KERNEL_SEARCHED)
        add_modules_below(request, &settings->search, places);
}

void kernel_places_add(struct search *search, const struct request *request,
                       enum kernel_places where, struct place_list *places)
{
    if (request->wanted == WANT_DEBUG_FILE && !request->is_vmlinux && !request->kernel_module)
        return;

    if (request->kernel_module)
        add_modules(search, request, where, places);
    else if (where == KERNEL_SEARCHED)
        add_searched(search, request, places);
    else
        add_conventional(search, request, where, places);
}
