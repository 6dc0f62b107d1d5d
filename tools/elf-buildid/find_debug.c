/* elf-buildid --find-debug FILE|ID... */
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
};

/* Answers are held back, in order, so that the files that they wait for are fetched together. */
struct queue {
    struct table table;
    struct held_input *items;
    size_t count, capacity;
};

static bool accept(struct identity *identity, const struct elf_file *debug, const char *subject,
                   struct error *error)
{
    if (debug)
        identity->debug_path = must_strdup(debug->path);
    else
        locate_explain_miss(&command_context, subject, "debug file", error);
    return debug;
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

static bool find(struct identity *identity, struct search *search, const struct input_item *item,
                 struct error *error)
{
    AUTO_FREE char *word = input_copy_path(item, error);

    if (!word)
        return false;

    /* A file wins over an ID of the same spelling. */
    if (access(word, F_OK) != 0)
        identity->build_id = build_id_parse(item->text);

    if (!identity->build_id) {
        identity->path = take_pointer(&word);
        return find_for_file(identity, search, error);
    }

    AUTO_ELF struct elf_file *debug =
        locate_file(search, &(struct request){WANT_DEBUG_FILE, REACH_SERVERS, identity->build_id});

    return accept(identity, debug, word, error);
}

static void try_to_answer(struct held_input *held)
{
    struct error error;

    identity_deinit(&held->identity);
    held->search.is_pending = false;
    if (!find(&held->identity, &held->search, &held->item, &error))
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

void find_debug_files(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct queue queue = {0};

    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    input.drain = drain;
    input.context = &queue;
    table_init(&queue.table, identity_columns, "debug_path", IDENTITY_KEYS ",debug_path");

    while (input_next(&input, &item)) {
        struct held_input *held = ARRAY_PUSH(&queue);

        *held =
            (struct held_input){.item = item, .search = {&command_context, .must_not_wait = true}};
        held->item.text.data = text_copy(item.text);
        try_to_answer(held);

        if (!queue.items[0].search.is_pending || queue.count == MOST_HELD)
            drain(&queue);
    }

    drain(&queue);
    free(queue.items);
}
