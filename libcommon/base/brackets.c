#include "base/brackets.h"

#include <ctype.h>

bool is_in_identifier(char character)
{
    return !isascii(character) || isalnum(character) || character == '_' || character == '$';
}

static bool follows_word(const struct buffer *out)
{
    return out->size && is_in_identifier(out->data[out->size - 1]);
}

static void copy(struct text *name, size_t count, struct buffer *out)
{
    buffer_add_text(out, text_head(*name, count));
    *name = text_skip(*name, count);
}

/* The length of the operator's name that starts here, such as "operator<<=", or 0. */
static size_t operator_length(struct text name)
{
    static const char *const signs[] = {"()", "<=>", "<<=", ">>=", "->*", "<<",
                                        ">>", "<=",  ">=",  "->",  "<",   ">"};

    if (!text_take_prefix(&name, "operator"))
        return 0;

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(name, signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

/* Takes the bracket that `name` starts with, and all up to its partner. */
static bool skip_pair(struct text *name, char closer)
{
    size_t depth = 0;

    for (size_t at = 0; at < name->size; at++) {
        depth += name->data[at] == name->data[0];
        if (name->data[at] == closer && --depth == 0) {
            *name = text_skip(*name, at + 1);
            return true;
        }
    }
    return false;
}

/* Not every angle is a bracket: "(a)<(b)", "(a>b)", "operator<", '>', and Rust's "->" and ".>". */
static bool skip_angles(struct text *name)
{
    size_t depth = 0;

    for (char last = 0; name->size;) {
        char next = name->data[0];
        size_t length = next == 'o' && !is_in_identifier(last) ? operator_length(*name) : 0;

        if (next == '\'' && name->size > 2 && name->data[2] == '\'')
            length = 3;

        if (next == '(') {
            if (!skip_pair(name, ')'))
                return false;
            last = ')';
            continue;
        }

        *name = text_skip(*name, MAX_OF(length, 1));
        depth += next == '<' && last != ')' && (last != '<' || !text_starts_with(*name, "("));
        if (next == '>' && last != '-' && last != '.' && --depth == 0)
            return true;
        last = next;
    }
    return false;
}

static bool skip_parameters(struct text *name)
{
    static const char *const qualifiers[] = {" const", " volatile",  " restrict", " &&",
                                             " &",     " immutable", " shared",   " inout"};

    if (!skip_pair(name, ')'))
        return false;

    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        text_take_prefix(name, qualifiers[i]);
    return true;
}

bool drop_cxx_brackets(struct text name, struct buffer *out)
{
    static const char anonymous[] = "(anonymous namespace)";
    bool is_paired = true;

    while (name.size && is_paired) {
        size_t length = follows_word(out) ? 0 : operator_length(name);

        if (length)
            copy(&name, length, out);
        else if (text_starts_with(name, anonymous))
            copy(&name, strlen(anonymous), out);
        else if (text_starts_with(name, "[abi:"))
            is_paired = skip_pair(&name, ']');
        else if (text_starts_with(name, " <"))
            name = text_skip(name, 1);
        else if (name.data[0] == '<')
            is_paired = skip_angles(&name);
        else if (name.data[0] == '(')
            is_paired = skip_parameters(&name);
        else
            copy(&name, 1, out);
    }
    return is_paired;
}

/* The angles of "<T as Trait>::f" and "slice::<impl [T]>::f" are part of the path. */
bool drop_rust_brackets(struct text name, struct buffer *out)
{
    bool is_paired = true;

    while (name.size && is_paired) {
        if (text_starts_with(name, "::<") && !text_starts_with(name, "::<impl ")) {
            name = text_skip(name, strlen("::"));
            is_paired = skip_angles(&name);
        } else if (name.data[0] == '<' && follows_word(out)) {
            is_paired = skip_angles(&name);
        } else {
            copy(&name, 1, out);
        }
    }
    return is_paired;
}

bool drop_d_brackets(struct text name, struct buffer *out)
{
    while (name.size) {
        if (text_starts_with(name, "!("))
            name = text_skip(name, 1);

        if (name.data[0] != '(')
            copy(&name, 1, out);
        else if (!skip_parameters(&name))
            return false;
    }
    return true;
}

bool drop_go_brackets(struct text name, struct buffer *out)
{
    while (name.size) {
        if (name.data[0] != '[' || !follows_word(out))
            copy(&name, 1, out);
        else if (!skip_pair(&name, ']'))
            return false;
    }
    return true;
}
