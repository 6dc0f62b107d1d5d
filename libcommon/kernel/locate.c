#include "kernel/locate.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "debuginfo/sections.h"
#include "elf/build_id.h"
#include "locate/candidates.h"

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

static void add_places(struct place_list *places, const struct place *directory,
                       const char *const *patterns, const char *release)
{
    for (; patterns && *patterns; patterns++) {
        const char *mark = strchr(*patterns, '@');

        if (mark && !release)
            continue;

        AUTO_FREE char *name =
            mark ? must_format("%.*s%s%s", (int)(mark - *patterns), *patterns, release, mark + 1)
                 : must_strdup(*patterns);

        place_list_add(places, directory->root, path_join(directory->path, name));
    }
}

static void list_places(struct context *context, const char *release,
                        const char *const *in_debug_directory, const char *const *in_root,
                        struct place_list *places)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};

    add_debug_directories(&(struct search){context}, &directories);
    for (size_t i = 0; i < directories.count; i++)
        add_places(places, &directories.items[i], in_debug_directory, release);
    add_places(places, &(struct place){(char *)context->settings.root, "/"}, in_root, release);
}

/* `found.release` is NULL for a file that does not say. */
static bool is_wanted(const char *path, struct kernel_identity found, struct kernel_identity wanted)
{
    if (wanted.build_id && !build_id_matches(found.build_id, wanted.build_id)) {
        report_warning("%s: has build ID %s, not %s; not used", path,
                       found.build_id ? found.build_id : "(none)", wanted.build_id);
        return false;
    }
    if (!wanted.build_id && wanted.release && found.release &&
        strcmp(found.release, wanted.release) != 0) {
        report_warning("%s: is for release %s, not %s; not used", path, found.release,
                       wanted.release);
        return false;
    }
    return true;
}

/* The first word of "vermagic=" among a module's facts, or the one in a kernel's banner. */
static char *release_of(struct elf_file *elf)
{
    struct cursor facts = elf_cursor(elf, elf_named_section_bytes(elf, ".modinfo"));
    struct text release = {0};

    if (elf->layout.type != ET_REL)
        release = kernel_image_release(&(struct kernel_image){.elf = elf});

    while (elf->layout.type == ET_REL && cursor_left(&facts)) {
        struct text fact = cursor_string(&facts);

        if (text_take_prefix(&fact, "vermagic="))
            release = text_take_word(&fact);
    }
    return release.size ? text_copy(release) : NULL;
}

struct hunt {
    struct search search;
    struct kernel_identity wanted;
    bool wants_module;

    char *best;
    bool has_dwarf;
};

static void try_place(struct hunt *hunt, const struct place *place)
{
    AUTO_FREE char *path = path_in_root(place->root, place->path);
    struct error error;
    AUTO_ELF struct elf_file *elf = hunt->has_dwarf ? NULL : elf_file_open(path, &error);

    if (!elf || (elf->layout.type == ET_REL) != hunt->wants_module)
        return;

    AUTO_FREE char *release = hunt->wanted.build_id ? NULL : release_of(elf);

    if (!is_wanted(elf->path, (struct kernel_identity){release, elf->build_id}, hunt->wanted))
        return;

    hunt->has_dwarf = elf_has_dwarf(elf);
    report_note("%s: %s", elf->path, hunt->has_dwarf ? "used" : "has no DWARF");

    if (hunt->has_dwarf || !hunt->best) {
        free(hunt->best);
        hunt->best = must_strdup(elf->path);
    }
}

static char *end_hunt(struct hunt *hunt, bool *has_dwarf)
{
    search_deinit(&hunt->search);
    *has_dwarf = hunt->has_dwarf;
    return hunt->best;
}

char *locate_vmlinux(struct context *context, struct kernel_identity kernel, bool *has_dwarf)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct hunt hunt = {.search.context = context, .wanted = kernel};

    if (kernel.release || kernel.build_id)
        list_places(context, kernel.release, vmlinux_in_debug_directory, vmlinux_in_root, &places);
    for (size_t i = 0; i < places.count; i++)
        try_place(&hunt, &places.items[i]);
    return end_hunt(&hunt, has_dwarf);
}

bool locate_vmlinuz(struct context *context, struct kernel_identity kernel,
                    struct kernel_image *image)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct error error;

    list_places(context, kernel.release, NULL, vmlinuz_in_root, &places);

    for (size_t i = 0; i < places.count; i++) {
        AUTO_FREE char *path = path_in_root(places.items[i].root, places.items[i].path);

        if (!kernel_image_open(image, path, &error)) {
            report_note("%s", error.message);
        } else if (is_wanted(path, (struct kernel_identity){NULL, image->build_id}, kernel)) {
            report_note("%s: used", path);
            return true;
        }
        kernel_image_deinit(image);
    }
    return false;
}

bool locate_system_map(struct context *context, const char *release, struct kallsyms *table)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct error error;

    list_places(context, release, map_in_debug_directory, map_in_root, &places);

    for (size_t i = 0; i < places.count; i++) {
        AUTO_FREE char *path = path_in_root(places.items[i].root, places.items[i].path);
        CLEANUP(line_reader_deinit) struct line_reader reader;

        if (line_reader_open_regular(&reader, path, &error) &&
            kallsyms_read(table, &reader, KALLSYMS_WHOLE, &error)) {
            report_note("%s: used", path);
            return true;
        }
        report_note("%s", error.message);
    }
    return false;
}

/* Modules */

enum folder_kind {
    FOLDER_OF_RELEASE, /* all that is below it */
    FOLDER_OF_ANY,     /* the same, but it may hold several kernels' */
    FOLDER_OF_BUILD,   /* too large to walk: modules.order lists them, or they lie beside vmlinux */
};

struct module_folder {
    struct place place;
    enum folder_kind kind;
    bool listed;
    struct string_list files; /* relative to the folder */
};

void module_folders_deinit(struct module_folders *folders)
{
    for (size_t i = 0; i < folders->folders.count; i++) {
        place_deinit(&folders->folders.items[i].place);
        string_list_deinit(&folders->folders.items[i].files);
    }
    free(folders->folders.items);
    *folders = (struct module_folders){0};
}

/* Empties the list. */
static void add_folders(struct module_folders *folders, struct place_list *places,
                        enum folder_kind kind)
{
    for (size_t i = 0; i < places->count; i++)
        *ARRAY_PUSH(&folders->folders) = (struct module_folder){places->items[i], kind};
    places->count = 0;
}

static void plan_folders(struct module_folders *folders, struct context *context,
                         const struct module_request *request)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    const char *release = request->identity.release;

    list_places(context, release, modules_in_debug_directory, NULL, &places);
    add_folders(folders, &places, FOLDER_OF_RELEASE);

    /* An unpacked debug package: Debian's has boot/ beside lib/, and Fedora's has kernel/ here. */
    if (request->vmlinux) {
        CLEANUP(place_list_deinit) struct place_list own = {0};

        place_list_add_file(&own, context, NULL, request->vmlinux);

        CLEANUP(place_deinit)
        struct place beside = place_make(own.items[0].root, must_strdup(own.items[0].path));
        char *directory = path_directory(beside.path);

        free(beside.path);
        beside.path = directory;

        add_places(&places, &beside, (const char *const[]){".", NULL}, release);
        add_folders(folders, &places, FOLDER_OF_BUILD);
        add_places(&places, &beside, (const char *const[]){"../lib/modules/@", "../@/kernel", NULL},
                   release);
    }

    list_places(context, release, NULL, modules_in_root, &places);
    add_folders(folders, &places, FOLDER_OF_RELEASE);

    for (size_t i = 0; i < context->settings.debug_dirs.count; i++)
        place_list_add(&places, NULL, must_strdup(context->settings.debug_dirs.items[i]));
    add_folders(folders, &places, FOLDER_OF_ANY);
    folders->planned = true;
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

struct listing {
    struct string_list *files;
    size_t folder_length;
};

static void add_walked_file(void *context, const char *path)
{
    const struct listing *listing = context;

    if (module_stem(path).size)
        string_list_add(listing->files, path + listing->folder_length);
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
static void list_build_order(struct module_folder *folder)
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

static void list_folder(struct module_folder *folder)
{
    AUTO_FREE char *path = path_in_root(folder->place.root, folder->place.path);
    struct listing listing = {&folder->files, strlen(path)};

    if (folder->kind == FOLDER_OF_BUILD) {
        list_top_level(path, &folder->files);
        list_build_order(folder);
    } else {
        tree_walk(path, &(struct tree_visitor){&listing, add_walked_file, add_walked_file});
    }

    report_note("%s: holds %zu modules", path, folder->files.count);
    folder->listed = true;
}

static bool is_named(const char *file, const char *module)
{
    struct text stem = module_stem(file);
    size_t at = 0;

    while (at < stem.size && module[at] == (stem.data[at] == '-' ? '_' : stem.data[at]))
        at++;
    return at == stem.size && module[at] == '\0';
}

/* A debug file has no vermagic, so its path must tell. */
static bool is_of_another_release(const char *file, const char *release)
{
    struct text rest = text_of(file);

    rest = text_skip(rest, text_find(rest, "modules/") + strlen("modules/"));

    struct text named = text_take_field(&rest, '/');

    return release && kernel_release_is_valid(named) && !text_is(named, release);
}

static void try_file(struct hunt *hunt, const struct module_folder *folder, const char *file)
{
    AUTO_FREE char *path = path_join(folder->place.path, file);

    if (folder->kind != FOLDER_OF_ANY || !is_of_another_release(path, hunt->wanted.release))
        try_place(hunt, &(struct place){folder->place.root, path});
}

char *locate_module(struct module_folders *folders, struct context *context,
                    const struct module_request *request, bool *has_dwarf)
{
    struct hunt hunt = {{context}, request->identity, .wants_module = true};

    if (!folders->planned)
        plan_folders(folders, context, request);

    for (size_t i = 0; !hunt.has_dwarf && i < folders->folders.count; i++) {
        struct module_folder *folder = &folders->folders.items[i];

        if (!folder->listed)
            list_folder(folder);

        for (size_t j = 0; j < folder->files.count; j++) {
            if (is_named(folder->files.items[j], request->name))
                try_file(&hunt, folder, folder->files.items[j]);
        }
    }
    return end_hunt(&hunt, has_dwarf);
}
