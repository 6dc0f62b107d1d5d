#include "logs/symbol_names.h"

#include <ctype.h>

#include "base/demangle.h"
#include "logs/words.h"

#define RUST_HASH_DIGITS 16

/* The digits of a "::h0123456789abcdef", or none. */
static struct text rust_hash(struct text name)
{
    struct text rest = text_skip(name, log_find_last(name, "::h"));

    text_take_prefix(&rest, "::h");

    struct text digits = log_take_hex_digits(&rest);

    return text_head(digits, digits.size == RUST_HASH_DIGITS ? RUST_HASH_DIGITS : 0);
}

/* Hashes a demangled name without its brackets, return type, qualifiers and clone suffixes. */
static uint64_t hash_short_name(struct text name)
{
    static const char *const qualifiers[] = {" const", " volatile", " &", " [", " (", NULL};
    static const char *const suffixes[] = {".cold",       ".part.",      ".isra.",
                                           ".constprop.", ".llvm.",      ".abi0",
                                           ".lto_priv.",  ".localalias", NULL};
    struct text hash = rust_hash(name);
    uint64_t short_hash = 0;
    size_t depth = 0;

    if (hash.size)
        name = text_head(name, log_up_to(name, hash).size - strlen("::h"));

    for (; name.size && !(depth == 0 && name.data[0] == '@'); name = text_skip(name, 1)) {
        char character = name.data[0];

        if (depth == 0 && ((character == 'o' && text_starts_with(name, "operator")) ||
                           (character == '.' && text_starts_with_any(name, suffixes))))
            break;

        if (character && strchr("<([{", character)) {
            depth++;
        } else if (character && strchr(">)]}", character)) {
            depth -= depth > 0;
        } else if (depth == 0 && character == ' ' && !text_starts_with_any(name, qualifiers)) {
            short_hash = 0;
        } else if (depth == 0 && character == ' ') {
            while (name.size > 1 && isalpha((unsigned char)name.data[1]))
                name = text_skip(name, 1);
        } else if (depth == 0 && !strchr(":&*", character)) {
            short_hash = (short_hash + (unsigned char)character) * UINT64_C(0x9e3779b97f4a7c15);
            short_hash ^= short_hash >> 29;
        }
    }
    return short_hash;
}

static bool hashes_agree(struct text logged, struct text readable)
{
    struct text hash = rust_hash(logged);

    return !hash.size || !rust_hash(readable).size || text_equal(hash, rust_hash(readable));
}

bool log_name_matches(struct text logged, struct text stored)
{
    if (text_equal(logged, stored))
        return true;

    /* A mangled name is spelled in one way only, but for what follows it. */
    if (!stored.size || is_mangled(logged))
        return text_equal(text_head(logged, MIN_OF(text_find(logged, "."), text_find(logged, "@"))),
                          text_head(stored, text_find(stored, ".")));

    struct text readable = demangle(stored);

    return hash_short_name(logged) == hash_short_name(readable) && hashes_agree(logged, readable);
}

bool log_name_is_plain(struct text name)
{
    if (is_mangled(name))
        return true;
    if (text_ends_with(name, ")") || text_ends_with(name, ") const"))
        name = text_head(name, text_find(name, "("));

    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_' && name.data[i] != ':')
            return false;
    }
    return name.size && !text_contains(name, "operator") &&
           (!text_starts_with(name, "std::") || rust_hash(name).size);
}

static size_t spell_as_hash(struct text stored, struct buffer *scratch, struct text *spellings)
{
    uint64_t hash = hash_short_name(demangle(stored));

    scratch->size = 0;
    buffer_add(scratch, &hash, sizeof hash);
    spellings[0] = buffer_text(scratch);
    return 1;
}

/* Where the log spells one of several overloads in full, that is the one. */
static void find_by_short_name(struct module *module, struct text name,
                               struct symbol_matches *found)
{
    uint64_t hash = hash_short_name(name);
    struct text spelling = {(const char *)&hash, sizeof hash};
    bool has_exact = false;
    struct index_symbol symbol;
    struct error ignored;
    size_t at = 0;

    while (module_symbol_spelled(module, spell_as_hash, spelling, &at, &symbol, &ignored) &&
           symbol.name.data) {
        if (symbol.type == SYMBOL_PLT)
            continue;

        struct text readable = demangle(symbol.name);

        /* Abseil ends every name with "()". */
        bool is_exact = text_equal(readable, name) && !text_ends_with(name, "()");

        if (is_exact && !has_exact)
            found->count = 0;
        has_exact |= is_exact;
        if (is_exact || (!has_exact && hashes_agree(name, readable)))
            *ARRAY_PUSH(found) = symbol;
    }
}

const struct symbol_matches *log_find_symbols(struct log_object *object, struct text name)
{
    struct symbol_matches *found = &object->found;
    struct index_symbol symbol;
    struct error ignored;

    if (!text_ends_with(name, "@plt"))
        name = text_head(name, text_find(name, "@"));

    for (found->count = 0;
         module_symbol_named(object->module, name, found->count, &symbol, &ignored) &&
         symbol.name.data;)
        *ARRAY_PUSH(found) = symbol;

    if (found->count == 0 && !is_mangled(name) && !text_ends_with(name, "@plt"))
        find_by_short_name(object->module, name, found);
    return found;
}
