/* elf-buildid --find-debug and --find-executable FILE|ID... */
#include <stdlib.h>
#include <unistd.h>

#include "cli/input.h"
#include "common/lookup_options.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "locate/fetch.h"
#include "locate/locate.h"

#define MOST_HELD 1024

/* An input whose answer has not been printed. */
struct held_input {
    struct input_item item; /* its text is a copy */
    struct search search;   /* kept between tries, so that a warning is given once */
    struct identity identity;
    bool wants_executable;
};

/* Answers are held back, in order, so that the files that they wait for are fetched together. */
struct queue {
    struct table table;
    struct held_input *items;
    size_t count, capacity;
};

/* Takes over the file, which may be NULL. */
static bool accept(struct held_input *held, struct elf_file *file, const char *subject,
                   struct error *error)
{
    AUTO_ELF struct elf_file *found = file;

    if (!found)
        locate_explain_miss(&command_context, subject,
                            held->wants_executable ? "binary" : "debug file", error);
    else if (held->wants_executable)
        held->identity.executable_path = must_strdup(found->path);
    else
        held->identity.debug_path = must_strdup(found->path);
    return found;
}

static bool has_build_id(const char *path, const char *build_id)
{
    struct error ignored;
    AUTO_ELF struct elf_file *elf = elf_file_open(path, &ignored);

    return elf && build_id_matches(build_id, elf->build_id);
}

/* The path that we print must lead to the binary itself, as that of a zip or of the vDSO does not.
 */
static bool is_binary_file(void *unused, const struct elf_file *candidate, struct error *error)
{
    (void)unused;
    if (candidate->debug_only)
        return FAIL(error, "is only a debug file");
    return has_build_id(candidate->path, candidate->build_id) ||
           FAIL(error, "has the binary, but not as a file of its own");
}

static bool find_by_id(struct held_input *held, const char *subject, struct error *error)
{
    struct request request = {WANT_DEBUG_FILE, REACH_SERVERS, held->identity.build_id};

    if (held->wants_executable) {
        request.wanted = WANT_EXECUTABLE;
        request.accepts = is_binary_file;
    }
    return accept(held, locate_file(&held->search, &request), subject, error);
}

static bool find_for_file(struct held_input *held, struct error *error)
{
    const char *path = held->identity.path;
    AUTO_ELF struct elf_file *binary = elf_file_open(path, error);

    if (!binary)
        return false;

    identity_read(&held->identity, binary);
    if (held->wants_executable ? !binary->debug_only : elf_has_dwarf(binary))
        return accept(held, take_pointer(&binary), path, error);
    if (held->wants_executable)
        return held->identity.build_id
                   ? find_by_id(held, path, error)
                   : FAIL(error, "%s: has no build ID to find its binary by", path);

    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct request request = request_for_debug_file(binary, &places, REACH_SERVERS);

    place_list_add_file(&places, &command_context, NULL, path);
    return accept(held, locate_file(&held->search, &request), path, error);
}

static bool find(struct held_input *held, struct error *error)
{
    struct identity *identity = &held->identity;
    AUTO_FREE char *path = input_copy_path(&held->item, error);
    struct text listed_id;
    struct text listed_path;

    if (!path)
        return false;

    /* A listed path may be another machine's, or gone. A file wins over an ID of the same spelling.
     */
    if (input_split_build_id(&held->item, &listed_id, &listed_path))
        identity->build_id = build_id_parse(listed_id);
    else if (access(path, F_OK) != 0)
        identity->build_id = build_id_parse(held->item.text);

    if (identity->build_id && !has_build_id(path, identity->build_id))
        return find_by_id(held, path, error);

    free(take_pointer(&identity->build_id));
    identity->path = take_pointer(&path);
    return find_for_file(held, error);
}

static void try_to_answer(struct held_input *held)
{
    struct error error;

    identity_deinit(&held->identity);
    held->search.is_pending = false;
    if (!find(held, &error))
        identity_set_error(&held->identity, &error);
}

static void drain(void *context)
{
    struct queue *queue = context;

    for (size_t i = 0; i < queue->count; i++) {
        struct held_input *held = &queue->items[i];

        while (held->search.is_pending) {
            fetch_queued(&command_context);
            try_to_answer(held);
        }

        identity_print(&queue->table, &held->identity);
        identity_deinit(&held->identity);
        search_deinit(&held->search);
        free((char *)held->item.text.data);
    }
    queue->count = 0;
}

void find_files(struct operands operands, bool wants_executable)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct queue queue = {0};

    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    input.drain = drain;
    input.context = &queue;
    if (wants_executable)
        table_init(&queue.table, identity_columns, "executable_path",
                   IDENTITY_KEYS ",executable_path");
    else
        table_init(&queue.table, identity_columns, "debug_path", IDENTITY_KEYS ",debug_path");

    while (input_next(&input, &item)) {
        struct held_input *held = ARRAY_PUSH(&queue);

        *held =
            (struct held_input){.item = item, .search = {&command_context, .must_not_wait = true}};
        held->wants_executable = wants_executable;
        held->item.text.data = text_copy(item.text);
        try_to_answer(held);

        if (!queue.items[0].search.is_pending || queue.count == MOST_HELD)
            drain(&queue);
    }

    drain(&queue);
    free(queue.items);
}
