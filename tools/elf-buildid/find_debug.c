/* elf-buildid --find-debug FILE|ID... */
#include <unistd.h>

#include "cli/input.h"
#include "common/lookup_options.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "locate/locate.h"

static bool accept(struct identity *identity, const struct elf_file *debug, const char *subject,
                   struct error *error)
{
    if (!debug)
        return FAIL(error, "%s: no debug file was found; %s", subject,
                    locate_advice(&command_context));

    identity->debug_path = must_strdup(debug->path);
    return true;
}

static bool find_for_file(struct identity *identity, struct search *search, struct error *error)
{
    AUTO_ELF struct elf_file *binary = elf_file_open(identity->path, error);

    if (!binary)
        return false;

    identity_read(identity, binary);
    if (elf_has_dwarf(binary))
        return accept(identity, binary, identity->path, error);

    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct request request = request_for_debug_file(binary, &places, REACH_SERVERS);

    place_list_add_file(&places, &command_context, NULL, identity->path);

    AUTO_ELF struct elf_file *debug = locate_file(search, &request);

    return accept(identity, debug, identity->path, error);
}

static bool find(struct identity *identity, const struct input_item *item, struct error *error)
{
    CLEANUP(search_deinit) struct search search = {&command_context};
    AUTO_FREE char *word = input_copy_path(item, error);

    if (!word)
        return false;

    /* A file wins over an ID of the same spelling. */
    if (access(word, F_OK) != 0)
        identity->build_id = build_id_parse(item->text);

    if (!identity->build_id) {
        identity->path = take_pointer(&word);
        return find_for_file(identity, &search, error);
    }

    AUTO_ELF struct elf_file *debug =
        locate_file(&search, &(struct request){WANT_DEBUG_FILE, REACH_SERVERS, identity->build_id});

    return accept(identity, debug, word, error);
}

void find_debug_files(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct table table;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    table_init(&table, identity_columns, "debug_path", IDENTITY_KEYS ",debug_path");

    while (input_next(&input, &item)) {
        CLEANUP(identity_deinit) struct identity identity = {0};

        if (!find(&identity, &item, &error))
            identity_set_error(&identity, &error);
        identity_print(&table, &identity);
    }
}
