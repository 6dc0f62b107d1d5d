#include "kernel/system.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/line_reader.h"
#include "base/path.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "kernel/image.h"

#define LARGEST_FILE ((size_t)1 << 30)
#define LONGEST_MODULE_NAME 64

bool system_read(const char *root, const char *path, struct buffer *contents, struct error *error)
{
    AUTO_FREE char *reachable = path_in_root(root, path);

    return file_read(reachable, LARGEST_FILE, contents, error);
}

static char *first_line(const char *root, const char *path)
{
    AUTO_FREE char *reachable = path_in_root(root, path);
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error ignored;
    struct line line;

    if (!line_reader_open_regular(&reader, reachable, &ignored) ||
        !line_reader_next(&reader, &line))
        return NULL;
    return text_copy(text_trim(line.text));
}

char *system_release(const char *root)
{
    AUTO_FREE char *release = first_line(root, RELEASE_PATH);

    if (kernel_release_is_valid(text_of(release)))
        return take_pointer(&release);

    AUTO_FREE char *banner = first_line(root, VERSION_PATH);
    struct text named = kernel_banner_release(text_of(banner));

    return named.data ? text_copy(named) : NULL;
}

char *system_build_id(const char *root, const char *module, struct error *error)
{
    AUTO_FREE char *path =
        module ? must_format(MODULE_NOTES_FORMAT, module) : must_strdup(KERNEL_NOTES_PATH);
    CLEANUP(buffer_deinit) struct buffer notes = {0};

    if (!system_read(root, path, &notes, error))
        return NULL;

    /* Bare notes do not say their byte order. */
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        struct span id = notes_find(buffer_span(&notes), big_endian, 4, "GNU", NT_GNU_BUILD_ID);

        if (id.data)
            return build_id_of_bytes(id);
    }

    error_set(error, 0, "%s%s: holds no build ID", root ? root : "", path);
    return NULL;
}

char *kernel_build_id_parse(struct text printed)
{
    AUTO_FREE char *build_id = build_id_parse(printed);

    return build_id && build_id[strspn(build_id, "0")] ? take_pointer(&build_id) : NULL;
}

bool kernel_module_name_is_valid(struct text name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_' && name.data[i] != '-')
            return false;
    }
    return name.size > 0 && name.size <= LONGEST_MODULE_NAME;
}

struct loaded_module *loaded_modules_add(struct loaded_modules *modules, struct text name,
                                         uint64_t base, uint64_t size, const char *build_id)
{
    struct loaded_module *module = ARRAY_PUSH(modules);

    *module = (struct loaded_module){text_copy(name), base, size,
                                     .build_id = build_id ? must_strdup(build_id) : NULL};
    for (char *dash = module->name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return module;
}

/* "loop 32768 0 - Live 0xffffffffc038a000 (E)" */
static void add_module(struct loaded_modules *modules, struct text line)
{
    struct text name = text_take_word(&line);
    uint64_t size;

    if (!kernel_module_name_is_valid(name) || !text_parse_decimal(text_take_word(&line), &size))
        return;

    struct loaded_module *module = loaded_modules_add(modules, name, 0, size, NULL);

    text_take_word(&line);
    text_take_word(&line);
    module->loading = text_is(text_take_word(&line), "Loading");
    if (!text_parse_hex(text_take_word(&line), &module->base))
        module->base = 0;
}

void system_modules(const char *root, struct loaded_modules *modules)
{
    AUTO_FREE char *path = path_in_root(root, MODULES_PATH);
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error ignored;
    struct line line;

    if (!line_reader_open_regular(&reader, path, &ignored))
        return;
    while (line_reader_next(&reader, &line))
        add_module(modules, line.text);
}

void loaded_modules_deinit(struct loaded_modules *modules)
{
    for (size_t i = 0; i < modules->count; i++) {
        free(modules->items[i].name);
        free(modules->items[i].build_id);
    }
    free(modules->items);
    *modules = (struct loaded_modules){0};
}

uint64_t system_section_address(const char *root, const char *module, const char *section)
{
    AUTO_FREE char *path = must_format(MODULE_SECTIONS_FORMAT "/%s", module, section);
    AUTO_FREE char *line = strchr(section, '/') ? NULL : first_line(root, path);
    uint64_t address;

    return line && text_parse_hex(text_of(line), &address) ? address : 0;
}
