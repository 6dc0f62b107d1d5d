#include "logs/markup.h"

#include "logs/words.h"
#include "space/mapping.h"

/* Each letter of `fields` is a case of parse_field(). */
static const struct {
    const char *tag, *fields;
    size_t least;
    const char *type; /* what the third field must be, if anything */
} grammar[] = {
    [MARKUP_RESET] = {"reset", "", 0},
    [MARKUP_MODULE] = {"module", "i--b", 4, "elf"},
    [MARKUP_MMAP] = {"mmap", "as-imv", 6, "load"},
    [MARKUP_SYMBOL] = {"symbol", "-", 1},
    [MARKUP_DATA] = {"data", "a", 1},
    [MARKUP_PC] = {"pc", "ap", 1},
    [MARKUP_BT] = {"bt", "dap", 2},
};

bool markup_take(struct text *text, struct markup_element *element)
{
    struct text body = *text;

    if (!text_take_prefix(&body, "{{{") || !text_contains(body, "}}}"))
        return false;

    body = text_head(body, text_find(body, "}}}"));
    *element = (struct markup_element){.whole = text_head(*text, body.size + strlen("{{{}}}")),
                                       .tag = text_head(body, text_find(body, ":"))};
    *text = text_skip(*text, element->whole.size);

    for (body = text_skip(body, element->tag.size); text_take_prefix(&body, ":");) {
        struct text field = text_head(body, text_find(body, ":"));

        if (element->count < MARKUP_MOST_FIELDS)
            element->fields[element->count] = field;
        element->count++;
        body = text_skip(body, field.size);
    }

    while (element->kind < MARKUP_UNKNOWN && !text_is(element->tag, grammar[element->kind].tag))
        element->kind++;
    return true;
}

/* As printf's %#x has it, only zero goes without its 0x. */
static bool parse_address(struct text text, bool strict, uint64_t *address)
{
    return text_parse_hex(text, address) && (!strict || text_starts_with(text, "0x") || !*address);
}

static bool parse_mode(struct text text, unsigned *permissions)
{
    if (text_take_prefix(&text, "r") || text_take_prefix(&text, "R"))
        *permissions |= MAPPING_READ;
    if (text_take_prefix(&text, "w") || text_take_prefix(&text, "W"))
        *permissions |= MAPPING_WRITE;
    if (text_take_prefix(&text, "x") || text_take_prefix(&text, "X"))
        *permissions |= MAPPING_EXECUTE;
    return *permissions && !text.size;
}

/* Returns NULL, or what the field should have been. */
static const char *parse_field(struct markup_element *element, char letter, struct text text,
                               bool strict)
{
    switch (letter) {
    case 'a':
        return parse_address(text, strict, &element->address) ? NULL : "address";
    case 'v':
        return parse_address(text, strict, &element->vaddr) ? NULL : "address";
    case 's':
        return text_parse_c_number(text, &element->size) ? NULL : "size";
    case 'i':
        return text_parse_c_number(text, &element->module_id) ? NULL : "module ID";
    case 'd':
        return text_parse_decimal(text, &element->depth) ? NULL : "frame number";
    case 'm':
        return parse_mode(text, &element->permissions) || !strict ? NULL : "mode";
    case 'b':
        return (log_take_hex_digits(&text).size && !text.size) || !strict ? NULL : "build ID";
    case 'p':
        element->says_ra = text_is(text, "ra");
        element->says_pc = text_is(text, "pc");
        return element->says_ra || element->says_pc || (!strict && !text.size) ? NULL : "PC type";
    default:
        return NULL;
    }
}

/* Too many fields are no error, since the format may grow. */
static bool check_count(struct markup_element *element, size_t least, size_t most,
                        struct error *error)
{
    bool too_few = element->count < least;
    const char *bound = too_few ? "at least " : "at most ";

    element->bad_part = text_skip(element->tag, element->tag.size);
    if (too_few || element->count > most)
        error_set(too_few ? error : &element->extra, 0, "expected %s%zu field(s); found %zu",
                  least == most ? "" : bound, too_few ? least : most, element->count);
    return !too_few;
}

bool markup_parse(struct markup_element *element, bool strict, struct error *error)
{
    if (element->kind == MARKUP_UNKNOWN)
        return true;

    const char *letters = grammar[element->kind].fields;
    const char *type = grammar[element->kind].type;

    if (type && !check_count(element, 3, SIZE_MAX, error))
        return false;

    element->bad_part = element->fields[2];
    if (type && !text_is(element->fields[2], type))
        return FAIL(error, "unknown %.*s type", TEXT_ARGS(element->tag));
    if (!check_count(element, grammar[element->kind].least, strlen(letters), error))
        return false;

    for (size_t i = 0; i < element->count && letters[i]; i++) {
        const char *expected = parse_field(element, letters[i], element->fields[i], strict);

        element->bad_part = element->fields[i];
        if (expected)
            return FAIL(error, "expected %s; found '%.*s'", expected, TEXT_ARGS(element->bad_part));
    }
    return true;
}
