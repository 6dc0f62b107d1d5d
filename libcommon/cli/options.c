#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cli/messages.h"
#include "cli/suggest.h"

#define MOST_OPTIONS 96
#define LONG_OPTION_BASE 256
#define HELP_INDENT 27
#define HELP_WIDTH 79

struct option_list {
    struct option_spec items[MOST_OPTIONS];
    const char *values[MOST_OPTIONS]; /* the last that each was given */
    size_t count;
};

static void flatten(const struct option_spec *const *tables, struct option_list *list)
{
    *list = (struct option_list){0};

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

/* options_parse() knows it by its address, and does the work. */
void option_as_operand(const char *argument)
{
    (void)argument;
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

/* "--name=value" gives "name". */
static struct text name_in(const char *word)
{
    struct text name = text_of(word + strspn(word, "-"));

    return text_head(name, text_find(name, "="));
}

static _Noreturn void reject_unknown(const struct option_list *list, const char *word)
{
    CLEANUP(buffer_deinit) struct buffer longer = {0};
    struct suggestion suggestion = {name_in(word)};
    bool is_long = text_starts_with(text_of(word), "--");

    for (size_t i = 0; i < list->count; i++) {
        const struct option_spec *option = &list->items[i];

        if (!option->help)
            continue;

        suggestion_offer(&suggestion, option->name);
        if (is_long &&
            text_equal(text_head(text_of(option->name), suggestion.typed.size), suggestion.typed))
            buffer_format(&longer, "%s--%s", longer.size ? " or " : "", option->name);
    }

    if (longer.size)
        cli_usage_error("%s: ambiguous option; did you mean %s?", word, buffer_string(&longer));
    if (is_long || suggestion.nearest)
        cli_usage_error("%s: unknown option%s", word, suggestion_text(&suggestion, "--"));
    cli_usage_error("-%c: unknown option", optopt);
}

static _Noreturn void reject(const struct option_list *list, int code, const char *word)
{
    const struct option_spec *option = find_option(list, optopt);

    if (option && code == ':')
        cli_usage_error("--%s: needs %s", option->name, option->argument);
    if (option)
        cli_usage_error("--%s: takes no value", option->name);
    reject_unknown(list, word);
}

/* getopt would read "-json" as "-j son", and "-offset" as "-o ffset". */
static void reject_single_dash(const struct option_list *list, const char *word)
{
    for (size_t i = 0; word[0] == '-' && word[1] != '-' && i < list->count; i++) {
        if (list->items[i].help && text_is(name_in(word), list->items[i].name) && strlen(word) > 4)
            cli_usage_error("%s: unknown option; did you mean --%s?", word, list->items[i].name);
    }
}

static void warn_if_overridden(const struct option_spec *option, const char *old, const char *new)
{
    bool adds_up = option->list || option->action == option_as_operand ||
                   (option->action && (!option->help || strstr(option->help, "repeatable")));

    if (old && new && !adds_up && strcmp(old, new) != 0)
        cli_say("--%s: given more than once; '%s' is ignored, and '%s' is used", option->name, old,
                new);
}

/* The word that getopt_long() reads next. It passes over operands. */
static const char *next_option_word(int argc, char **argv)
{
    for (int i = MAX_OF(optind, 1); i < argc; i++) {
        if (argv[i][0] == '-' && argv[i][1])
            return argv[i];
    }
    return "";
}

struct operands options_parse(const struct option_spec *const *tables, int argc, char **argv,
                              bool is_stand_in)
{
    struct option_list list;
    struct option long_options[MOST_OPTIONS + 1] = {0};
    char letters[3 * MOST_OPTIONS + 2] = ":";
    size_t letter_count = 1;
    struct {
        char **items;
        size_t count, capacity;
    } moved = {0};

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
        const char *word = next_option_word(argc, argv);
        int code = getopt_long(argc, argv, letters, long_options, NULL);

        /* Each such option took up at least one of the words before the operands. */
        if (code == -1 && moved.count)
            memcpy(argv + optind - moved.count, moved.items, moved.count * sizeof *argv);
        if (code == -1) {
            free(moved.items);
            return (struct operands){argv + optind - moved.count,
                                     (size_t)(argc - optind) + moved.count};
        }

        const struct option_spec *option = find_option(&list, code);

        if (!is_stand_in)
            reject_single_dash(&list, word);
        if (!option)
            reject(&list, code, word);

        const char **value = &list.values[option - list.items];

        if (!is_stand_in)
            warn_if_overridden(option, *value, optarg);
        if (option->action == option_as_operand)
            *ARRAY_PUSH(&moved) = optarg;
        *value = optarg;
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
