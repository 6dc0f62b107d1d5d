#include "base/readable_name.h"

struct text public_name(struct text function, struct text symbol)
{
    text_take_prefix(&function, "__GI_");
    symbol = text_take_field(&symbol, '@');

    struct text prefix = text_head(function, function.size - MIN_OF(symbol.size, function.size));

    return symbol.size && text_starts_with(prefix, "__") && text_ends_with(prefix, "_") &&
                   text_equal(text_skip(function, prefix.size), symbol)
               ? symbol
               : function;
}

/* Names */

static bool replace_end(struct buffer *out, size_t start, const char *old, const char *new)
{
    if (!text_ends_with(text_skip(buffer_text(out), start), old))
        return false;

    out->size -= strlen(old);
    buffer_add_string(out, new);
    return true;
}

/* Skips ", std::allocator<...>" and its like, which nearly nobody chooses. */
static bool skip_default_argument(struct text *name)
{
    static const char *const templates[] = {"allocator<", "char_traits<", "default_delete<"};
    struct text rest = *name;
    size_t depth = 0;

    if (!text_take_prefix(&rest, ", std::"))
        return false;

    text_take_prefix(&rest, "__1::");
    for (size_t i = 0; !depth && i < COUNT_OF(templates); i++)
        depth = text_take_prefix(&rest, templates[i]);
    if (!depth)
        return false;

    for (; depth && rest.size; rest = text_skip(rest, 1))
        depth += (size_t)((*rest.data == '<') - (*rest.data == '>'));

    text_take_prefix(&rest, " ");
    *name = depth ? text_skip(*name, name->size) : rest;
    return true;
}

/* After a '>'. */
static void use_alias(struct buffer *out, size_t start)
{
    static const char *const aliases[][2] = {
        {"std::basic_string<char>", "std::string"},
        {"std::basic_string<wchar_t>", "std::wstring"},
        {"std::basic_string_view<char>", "std::string_view"},
        {"std::basic_ostream<char>", "std::ostream"},
        {"std::basic_istream<char>", "std::istream"},
    };

    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        replace_end(out, start, aliases[i][0], aliases[i][1]);
}

void add_readable_name(struct buffer *out, struct text name)
{
    size_t start = out->size;

    while (name.size) {
        char next = *name.data;

        if (next == ',' && skip_default_argument(&name))
            continue;

        if (next == '[' && text_starts_with(name, "[abi:")) {
            text_take_field(&name, ']');
            continue;
        }

        /* The space of "> >" is left over where an alias took the first. */
        if (next == '>')
            replace_end(out, start, "string ", "string");

        buffer_add_char(out, next);
        name = text_skip(name, 1);

        if (next == '>')
            use_alias(out, start);
        else if (next == ':' && !replace_end(out, start, "std::__cxx11::", "std::"))
            replace_end(out, start, "std::__1::", "std::");
    }
}

/* Paths */

void add_readable_path(struct buffer *out, struct text path)
{
    size_t first = out->size;
    size_t names = 0; /* that a ".." may take back */

    if (text_starts_with(path, "/"))
        buffer_add_char(out, '/');

    for (size_t start = out->size; path.size;) {
        struct text name = text_take_field(&path, '/');

        if (!name.size || text_is(name, "."))
            continue;

        if (text_is(name, "..") && names) {
            while (out->size > start && out->data[--out->size] != '/')
                continue;
            names--;
            continue;
        }

        if (out->size > start)
            buffer_add_char(out, '/');
        buffer_add_text(out, name);
        names += !text_is(name, "..");
    }

    if (out->size == first)
        buffer_add_char(out, '.');
}
