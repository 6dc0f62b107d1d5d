#include "base/spellings.h"

#include "base/demangle.h"

struct text without_parameters(struct text name)
{
    size_t depth = 0;

    if (text_ends_with(name, "]") || text_ends_with(name, "@plt"))
        return name;

    for (size_t at = name.size; at-- > 0 && (depth || name.data[at] != ':');) {
        depth += name.data[at] == ')';
        if (name.data[at] == '(' && depth && --depth == 0)
            return text_head(name, at);
    }
    return name;
}

static void add(struct text *spellings, size_t *count, struct text spelling)
{
    for (size_t i = 0; i < *count; i++)
        if (text_equal(spellings[i], spelling))
            return;
    spellings[(*count)++] = spelling;
}

/* Only a template's name holds its return type, so only that is demangled again. */
static struct text without_return_type(struct text stored, struct text whole,
                                       struct buffer *scratch)
{
    if (!text_contains(whole, ">("))
        return whole;

    AUTO_FREE char *mangled = text_copy(text_head(stored, text_find(stored, "@")));

    scratch->size = 0;
    if (!demangle_cxx_name(mangled, scratch))
        return whole;

    buffer_add_char(scratch, '(');

    size_t start = text_find(whole, buffer_string(scratch));

    return start < whole.size ? text_skip(whole, start) : whole;
}

size_t name_spellings(struct text stored, struct buffer *scratch,
                      struct text spellings[MOST_SPELLINGS])
{
    struct text whole = demangle(stored);
    size_t count = 0;

    if (!text_equal(whole, stored))
        add(spellings, &count, whole);
    if (without_parameters(whole).size < whole.size)
        add(spellings, &count, without_parameters(whole));
    if (!is_mangled(stored) || count == 0)
        return count;

    struct text rest = without_return_type(stored, whole, scratch);

    add(spellings, &count, rest);

    /* What follows the parameters may be more of the return type, as in "void (*f<1>(int))(long)".
     */
    if (rest.size < whole.size && without_parameters(rest).size < rest.size)
        add(spellings, &count, text_head(rest, scratch->size - 1));
    return count;
}
