#include "compat/llvm_arguments.h"

#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/libiberty.h>

#include "cli/messages.h"
#include "compat/compat.h"

struct speller {
    const struct option_spec *const *tables;
    struct string_list *words;
    bool value_follows, met_unknown;
};

enum match { MATCH_NAME, MATCH_START_OF_NAME, MATCH_LETTER };

static const struct option_spec *find(const struct speller *speller, struct text key,
                                      enum match match)
{
    for (const struct option_spec *const *table = speller->tables; *table; table++) {
        for (const struct option_spec *option = *table; option->name; option++) {
            struct text name =
                match == MATCH_LETTER ? (struct text){&option->letter, 1} : text_of(option->name);

            if (text_equal(key, match == MATCH_START_OF_NAME ? text_head(name, key.size) : name))
                return option;
        }
    }
    return NULL;
}

static bool needs_value(const struct option_spec *option)
{
    return option->argument && option->argument[0] != '[';
}

/* `value` is empty, or starts with its "=". */
static void add_option(struct speller *speller, const struct option_spec *option, struct text name,
                       struct text value)
{
    *ARRAY_PUSH(speller->words) = must_format("--%.*s%.*s", TEXT_ARGS(name), TEXT_ARGS(value));
    speller->value_follows = needs_value(option) && value.size == 0;
}

static void reject(struct speller *speller, const char *dashes, struct text name)
{
    const struct option_spec *near =
        name.size > 1 ? find(speller, name, MATCH_START_OF_NAME) : NULL;

    if (near)
        cli_say("error: unknown argument '%s%.*s', did you mean '--%s'?", dashes, TEXT_ARGS(name),
                near->name);
    else
        cli_say("error: unknown argument '%s%.*s'", dashes, TEXT_ARGS(name));
    speller->met_unknown = true;
}

/* As in -apCe=FILE, -apCeFILE and -pf=none. */
static void add_letters(struct speller *speller, struct text letters)
{
    while (letters.size) {
        const struct option_spec *option = find(speller, text_head(letters, 1), MATCH_LETTER);
        struct text rest = text_skip(letters, 1);

        if (!option) {
            reject(speller, "-", text_head(letters, 1));
        } else if (option->argument && text_starts_with(rest, "=")) {
            add_option(speller, option, text_of(option->name), rest);
            return;
        } else if (needs_value(option) && rest.size) {
            *ARRAY_PUSH(speller->words) = must_format("--%s=%.*s", option->name, TEXT_ARGS(rest));
            return;
        } else {
            add_option(speller, option, text_of(option->name), text_of(""));
        }
        letters = rest;
    }
}

/* A long option may have one dash, and is never shortened. */
static void add_word_of_options(struct speller *speller, struct text word)
{
    bool is_long = text_starts_with(word, "--");

    word = text_skip(word, is_long ? 2 : 1);

    struct text name = text_head(word, text_find(word, "="));
    const struct option_spec *option = find(speller, name, MATCH_NAME);

    if (option)
        add_option(speller, option, name, text_skip(word, name.size));
    else if (is_long)
        reject(speller, "--", word);
    else
        add_letters(speller, word);
}

static char **end_with_null(struct string_list *words, int *count)
{
    *count = (int)words->count;
    *ARRAY_PUSH(words) = NULL;
    return words->items;
}

static void put_environment_first(const char *variable, int *argc, char ***argv)
{
    static struct string_list all;
    const char *value = getenv(variable);

    if (*argc == 0 || text_trim(text_of(value)).size == 0)
        return;

    char **words = buildargv(value);

    string_list_add(&all, **argv);
    for (char **word = words; *word; word++) {
        if (**word)
            string_list_add(&all, *word);
    }
    for (int i = 1; i < *argc; i++)
        string_list_add(&all, (*argv)[i]);

    freeargv(words);
    *argv = end_with_null(&all, argc);
}

void llvm_respell(const struct option_spec *const *tables, const char *variable, int *argc,
                  char ***argv)
{
    static struct string_list words;
    struct speller speller = {tables, &words};
    bool only_operands = false;

    put_environment_first(variable, argc, argv);
    expand_option_files(argc, argv);

    for (int i = 0; i < *argc; i++) {
        const char *word = (*argv)[i];
        bool is_value = speller.value_follows;

        speller.value_follows = false;
        only_operands |= !is_value && strcmp(word, "--") == 0;

        if (i == 0 || is_value || only_operands || word[0] != '-' || word[1] == '\0')
            string_list_add(&words, word);
        else
            add_word_of_options(&speller, text_of(word));
    }

    if (speller.value_follows)
        cli_say("error: %s: missing argument", (*argv)[*argc - 1]);
    if (speller.value_follows || speller.met_unknown)
        exit(STATUS_UNUSABLE);
    *argv = end_with_null(&words, argc);
}
