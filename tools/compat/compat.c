#include "compat/compat.h"

#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/libiberty.h>

#include "base/escape.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"

void expand_option_files(int *argc, char ***argv)
{
    static char **volatile kept;

    expandargv(argc, argv);
    kept = *argv;
    (void)kept;
}

void show_version(const struct command *command)
{
    buffer_format(output_buffer(), "%s (elfbox) %s\n", command->name, ELFBOX_VERSION);
    exit(command_finish());
}

struct server {
    void (*drain)(void *context);
    void *context;
};

static void finish_replies(void *context)
{
    const struct server *server = context;

    if (server->drain)
        server->drain(server->context);
    output_flush();
}

void serve_requests(struct operands operands, void (*answer)(void *context, struct text request),
                    void (*drain)(void *context), void *context)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct server server = {drain, context};
    struct line line;
    struct error error;

    input_open_log(&reader, "-");
    reader.before_wait = finish_replies;
    reader.after_wait = refresh_command_context;
    reader.context = &server;

    for (size_t i = 0; i < operands.count; i++)
        answer(context, text_trim(text_of(operands.items[i])));

    for (size_t answered = 0; operands.count == 0 && line_reader_next(&reader, &line);) {
        if (reader.number > answered)
            answer(context, line.overlong ? text_of("") : text_trim(line.text));
        answered = reader.number;
    }

    finish_replies(&server);
    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}

static const struct elf_section *first_code_section(const struct elf_layout *layout,
                                                    uint64_t number)
{
    for (size_t i = 0; i < layout->section_count; i++) {
        if (layout->sections[i].flags & SHF_EXECINSTR && number < layout->sections[i].size)
            return &layout->sections[i];
    }
    return NULL;
}

bool locate_number(const struct elf_layout *layout, const struct elf_section *section,
                   uint64_t number, uint64_t *vaddr)
{
    if (!section && layout->type == ET_REL)
        section = first_code_section(layout, number);

    *vaddr = section ? section->vaddr + number : number;
    return section ? number < section->size
                   : layout->type != ET_REL || layout_has_no_contents(layout);
}

bool find_named_place(struct module *module, struct text place, uint64_t *vaddr)
{
    const char *plus = place.size ? memrchr(place.data, '+', place.size) : NULL;
    CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
    struct error error;
    uint64_t offset = 0;

    /* A "+" without a number is part of the name, as in "operator+". */
    if (plus) {
        size_t name_size = (size_t)(plus - place.data);

        if (text_parse_c_number(text_trim(text_skip(place, name_size + 1)), &offset))
            place = text_trim(text_head(place, name_size));
        else
            offset = 0;
    }

    /* Clients send a "," after every address, and a failed search demangles every symbol. */
    if (place.size == 0 || text_is(place, ","))
        return false;
    if (!module_find_symbols(module, place, &matches, &error))
        cli_fatal(&error);

    *vaddr = (matches.count ? matches.items[0].vaddr : 0) + offset;
    return matches.count > 0;
}

void add_or_unknown(struct buffer *out, struct text text)
{
    if (text.size)
        escape_text(out, text);
    else
        buffer_add_string(out, "??");
}

struct text source_basename(struct text source)
{
    const char *slash = source.size ? memrchr(source.data, '/', source.size) : NULL;

    return slash ? text_skip(source, (size_t)(slash + 1 - source.data)) : source;
}
