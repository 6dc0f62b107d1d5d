#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "cli/messages.h"

#define MOST_OPTIONS 96
#define LONG_OPTION_BASE 256
#define HELP_INDENT 27
#define HELP_WIDTH 79

struct option_list {
    struct option_spec items[MOST_OPTIONS];
    size_t count;
};

static void flatten(const struct option_spec *const *tables, struct option_list *list)
{
    list->count = 0;

    for (; *tables; tables++) {
        for (const struct option_spec *next = *tables; next->name; next++) {
            struct option_spec option = *next;
            bool shadowed = false;

            for (size_t i = 0; i < list->count; i++) {
                shadowed |= strcmp(list->items[i].name, option.name) == 0;
                if (list->items[i].letter == option.letter)
                    option.letter = 0;
            }

            if (list->count == MOST_OPTIONS)
                abort();
            if (!shadowed)
                list->items[list->count++] = option;
        }
    }
}

static int argument_mode(const struct option_spec *option)
{
    if (!option->argument)
        return no_argument;
    return option->argument[0] == '[' ? optional_argument : required_argument;
}

static void apply(const struct option_spec *option, const char *argument)
{
    uint64_t number;

    if (option->flag) {
        *option->flag = true;
    } else if (option->string) {
        *option->string = argument;
    } else if (option->list) {
        string_list_add(option->list, argument);
    } else if (option->count) {
        if (!text_parse_decimal(text_of(argument), &number) || number == 0 || number > INT_MAX)
            cli_usage_error("--%s: '%s' is not a whole number from 1 up", option->name, argument);
        *option->count = (unsigned)number;
    } else if (option->action) {
        option->action(argument);
    }
}

static const struct option_spec *find_option(const struct option_list *list, int code)
{
    for (size_t i = 0; code && i < list->count; i++) {
        if (code == list->items[i].letter || code == LONG_OPTION_BASE + (int)i)
            return &list->items[i];
    }
    return NULL;
}

static _Noreturn void reject(const struct option_list *list, int code, const char *word)
{
    const struct option_spec *option = find_option(list, optopt);

    if (option && code == ':')
        cli_usage_error("--%s: needs %s", option->name, option->argument);
    if (option)
        cli_usage_error("--%s: takes no value", option->name);
    if (optopt)
        cli_usage_error("-%c: unknown option", optopt);
    cli_usage_error("%s: unknown or ambiguous option", word);
}

struct operands options_parse(const struct option_spec *const *tables, int argc, char **argv)
{
    struct option_list list;
    struct option long_options[MOST_OPTIONS + 1] = {0};
    char letters[3 * MOST_OPTIONS + 2] = ":";
    size_t letter_count = 1;

    flatten(tables, &list);

    for (size_t i = 0; i < list.count; i++) {
        const struct option_spec *option = &list.items[i];
        int mode = argument_mode(option);

        long_options[i] = (struct option){option->name, mode, NULL, LONG_OPTION_BASE + (int)i};
        if (option->letter)
            letters[letter_count++] = option->letter;
        if (option->letter && mode == required_argument)
            letters[letter_count++] = ':';
    }

    for (;;) {
        int code = getopt_long(argc, argv, letters, long_options, NULL);

        if (code == -1)
            return (struct operands){argv + optind, (size_t)(argc - optind)};

        const struct option_spec *option = find_option(&list, code);

        if (!option)
            reject(&list, code, argv[optind - 1]);
        apply(option, optarg);
    }
}

void help_add_entry(struct buffer *out, const char *term, const char *description)
{
    struct text rest = text_of(description);
    size_t column = 2 + strlen(term);

    buffer_format(out, "  %s", term);

    for (bool first = true; rest.size; first = false) {
        struct text word = text_take_word(&rest);

        if (first ? column >= HELP_INDENT : column + 1 + word.size > HELP_WIDTH) {
            buffer_add_char(out, '\n');
            column = 0;
        }
        for (; column < HELP_INDENT; column++)
            buffer_add_char(out, ' ');

        buffer_format(out, " %.*s", TEXT_ARGS(word));
        column += 1 + word.size;
    }
    buffer_add_char(out, '\n');
}

void options_describe(const struct option_spec *const *tables, struct buffer *out)
{
    struct option_list list;

    flatten(tables, &list);

    for (size_t i = 0; i < list.count; i++) {
        const struct option_spec *option = &list.items[i];
        CLEANUP(buffer_deinit) struct buffer term = {0};

        if (!option->help)
            continue;

        if (option->letter)
            buffer_format(&term, "-%c, --%s", option->letter, option->name);
        else
            buffer_format(&term, "    --%s", option->name);

        if (argument_mode(option) == optional_argument)
            buffer_format(&term, "[=%s", option->argument + 1);
        else if (option->argument)
            buffer_format(&term, " %s", option->argument);

        help_add_entry(out, buffer_string(&term), option->help);
    }
}
