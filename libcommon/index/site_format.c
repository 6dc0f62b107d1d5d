#include "index/site_format.h"

#include <ctype.h>

#include "base/brackets.h"

static bool is_in_word(char character)
{
    return !isascii(character) || isalnum(character) || character == '_';
}

uint64_t site_name_key(struct text name)
{
    CLEANUP(buffer_deinit) struct buffer bare = {0};

    if (drop_cxx_brackets(name, &bare))
        name = buffer_text(&bare);

    size_t end = name.size;

    while (end && !is_in_word(name.data[end - 1]))
        end--;

    size_t start = end;

    while (start && is_in_word(name.data[start - 1]))
        start--;
    return end ? index_name_key(name.data + start, end - start) : 0;
}

uint64_t site_file_key(struct text path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;

    if (slash)
        path = text_skip(path, (size_t)(slash - path.data) + 1);
    return index_name_key(path.data, path.size);
}

static const struct suffix {
    const char *word;
    enum site_kind kind;
} suffixes[] = {
    {"constprop", SITE_IS_CLONE}, {"isra", SITE_IS_CLONE},        {"part", SITE_IS_PART},
    {"clone", SITE_IS_CLONE},     {"specialized", SITE_IS_CLONE}, {"argprom", SITE_IS_CLONE},
    {"argelim", SITE_IS_CLONE},   {"lto_priv", SITE_IS_ENTRY},    {"llvm", SITE_IS_ENTRY},
    {"__uniq", SITE_IS_ENTRY},    {"localalias", SITE_IS_ENTRY},  {"cfi", SITE_IS_ENTRY},
    {"cold", SITE_IS_NONE},       {"__part", SITE_IS_NONE},       {"eh", SITE_IS_NONE},
    {"resolver", SITE_IS_NONE},   {"_omp_fn", SITE_IS_NONE},      {"_omp_cpyfn", SITE_IS_NONE},
    {"resume", SITE_IS_NONE},     {"destroy", SITE_IS_NONE},      {"cleanup", SITE_IS_NONE},
    {"actor", SITE_IS_NONE},      {"cfi_jt", SITE_IS_NONE},
};

static const struct suffix *find_suffix(struct text word)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_is(word, suffixes[i].word))
            return &suffixes[i];
    return NULL;
}

enum site_kind site_kind_of_symbol(struct text symbol, bool is_go, struct text *function)
{
    enum site_kind kind = SITE_IS_ENTRY;
    struct text rest = symbol;

    *function = symbol;
    text_take_field(&rest, '.');

    while (rest.size) {
        size_t dot = symbol.size - rest.size - 1;
        const struct suffix *suffix = find_suffix(text_take_field(&rest, '.'));
        bool is_numbered = rest.size && isdigit((unsigned char)rest.data[0]);

        /* Go's own names have dots, as in main.cleanup. */
        if (!suffix || (is_go && (!is_numbered || !site_is_clone(suffix->kind))))
            continue;

        *function = text_head(*function, dot);
        kind = MAX_OF(kind, suffix->kind);
    }
    return kind;
}
