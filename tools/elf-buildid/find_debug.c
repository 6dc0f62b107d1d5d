/* elf-buildid --find-debug FILE|ID... */
#include <unistd.h>

#include "cli/input.h"
#include "common/lookup_options.h"
#include "debuginfo/fetch.h"
#include "debuginfo/find.h"
#include "debuginfo/sections.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"
#include "elf/build_id.h"

static bool accept(struct identity *identity, const struct elf_file *debug, const char *subject,
                   struct error *error)
{
    if (!debug)
        return FAIL(error, "%s: no debug file was found; %s", subject,
                    fetch_is_enabled(&lookup_settings.search)
                        ? "-v shows where it was looked for"
                        : "install its debug package, or set DEBUGINFOD_URLS");

    identity->debug_path = must_strdup(debug->path);
    return true;
}

static bool find_for_file(struct identity *identity, struct finder *finder, struct error *error)
{
    AUTO_ELF struct elf_file *binary = elf_file_open(identity->path, error);

    if (!binary)
        return false;

    identity_read(identity, binary);
    if (elf_has_dwarf(binary))
        return accept(identity, binary, identity->path, error);

    CLEANUP(place_deinit) struct place location = finder_locate(finder, identity->path);
    AUTO_ELF struct elf_file *debug = find_debug_file(finder, binary, &location, true);

    return accept(identity, debug, identity->path, error);
}

static bool find(struct identity *identity, const struct input_item *item, struct error *error)
{
    CLEANUP(finder_deinit) struct finder finder = {.settings = &lookup_settings.search};
    AUTO_FREE char *word = input_copy_path(item, error);

    if (!word)
        return false;

    /* A file wins over an ID of the same spelling. */
    if (access(word, F_OK) != 0)
        identity->build_id = build_id_parse(item->text);

    if (!identity->build_id) {
        identity->path = take_pointer(&word);
        return find_for_file(identity, &finder, error);
    }

    AUTO_ELF struct elf_file *debug = find_debug_file_by_id(&finder, identity->build_id, true);

    return accept(identity, debug, word, error);
}

void find_debug_files(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct table table;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    table_init(&table, identity_columns, "debug_path", IDENTITY_KEYS ",debug_path");

    while (input_next(&input, &item)) {
        CLEANUP(identity_deinit) struct identity identity = {0};

        if (!find(&identity, &item, &error))
            identity_set_error(&identity, &error);
        identity_print(&table, &identity);
    }
}
