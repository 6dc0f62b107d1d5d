#include "kernel/query.h"

#include <ctype.h>

#include "kernel/system.h"

#define FEWEST_ADDRESS_DIGITS 8
#define BPF_TAG_DIGITS 16

bool is_symbol_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '.' ||
           character == '$';
}

static bool has_hex_prefix(struct text text)
{
    return text_starts_with(text, "0x") || text_starts_with(text, "0X");
}

/* Without 0x, only a number that reads the same as a decimal one does. */
static bool take_number(struct text *text, const char *sign, uint64_t *number)
{
    struct text rest = *text;

    if (!text_take_prefix(&rest, sign))
        return false;

    bool prefixed = has_hex_prefix(rest);

    if (!text_take_hex(&rest, number) || (!prefixed && *number > 9))
        return false;

    *text = rest;
    return true;
}

/* As bpftrace prints it, which is never with a size. */
static bool take_decimal_offset(struct text *text, uint64_t *offset)
{
    struct text rest = *text;

    if (!text_take_prefix(&rest, "+") || !text_take_decimal(&rest, offset) ||
        (rest.size && rest.data[0] != ' '))
        return false;

    *text = rest;
    return true;
}

static void take_module(struct text *text, struct kernel_query *query)
{
    struct text rest = text_trim(*text);

    if (!text_take_prefix(&rest, "[") || !text_contains(rest, "]"))
        return;

    struct text inside = text_take_field(&rest, ']');
    const char *end = inside.data + inside.size + 1;
    struct text module = text_take_word(&inside);
    struct text build_id = text_trim(inside);

    if (!kernel_module_name_is_valid(module) || !text_is_hex(build_id))
        return;

    query->module = module;
    query->module_build_id = build_id;
    *text = text_skip(*text, (size_t)(end - text->data));
}

bool query_take_symbol(struct text *text, struct kernel_query *query)
{
    size_t length = 0;

    while (length < text->size && is_symbol_character(text->data[length]))
        length++;
    if (length == 0)
        return false;

    query->name = text_head(*text, length);
    *text = text_skip(*text, length);

    query->has_offset = take_number(text, "+", &query->offset);
    query->has_size = query->has_offset && take_number(text, "/", &query->size);
    if (!query->has_offset)
        query->has_offset = take_decimal_offset(text, &query->offset);
    if (!query->has_offset)
        query->offset = 0;

    take_module(text, query);
    return true;
}

bool query_take_bracketed_address(struct text *text, uint64_t *address)
{
    struct text rest = *text;

    if (!text_take_prefix(&rest, "[<") || !text_take_hex(&rest, address) ||
        !text_take_prefix(&rest, ">]"))
        return false;

    *text = rest;
    return true;
}

bool kernel_name_is_generated(struct text name)
{
    uint64_t number;

    if (!text_take_prefix(&name, "bpf_"))
        return false;

    if (text_take_prefix(&name, "prog_"))
        return name.size >= BPF_TAG_DIGITS && text_is_hex(text_head(name, BPF_TAG_DIGITS));

    /* A struct_ops trampoline is "bpf__TYPE_MEMBER". */
    return text_starts_with(name, "_") || text_is(name, "dispatcher_xdp") ||
           (text_take_prefix(&name, "trampoline_") && text_take_decimal(&name, &number));
}

bool query_parse(struct text text, struct kernel_query *query, struct error *error)
{
    *query = (struct kernel_query){0};

    if (has_hex_prefix(text) || (text.size >= FEWEST_ADDRESS_DIGITS && text_is_hex(text))) {
        query->has_address = true;
        return text_parse_hex(text, &query->address) ||
               FAIL(error, "not a hexadecimal number of up to 64 bits");
    }

    /* A frame may be pasted with its marks. */
    query->has_address = query_take_bracketed_address(&text, &query->address);
    text = text_trim(text);
    if (query->has_address && text.size == 0)
        return true;

    query->has_address = false;
    text_take_prefix(&text, "? ");

    if (query_take_symbol(&text, query) && text.size == 0)
        return true;
    if (text_starts_with(text, "+") || text_starts_with(text, "/"))
        return FAIL(error, "write the offset and the size in hexadecimal, as NAME+0x1c/0x90, or "
                           "the offset alone as NAME+28");
    return FAIL(error, "not an address, a name or NAME+0xOFFSET[/0xSIZE] [[MODULE]]");
}
