/* Rust's structs, tuples and enums, and its slices, strings and vectors. */
#include <dwarf.h>
#include <inttypes.h>

#include "inspect/value_printer.h"

/* A Vec's pointer lies within a few wrappers, which differ between releases. */
#define MOST_WRAPPERS 16

static bool is_in(struct value_reader *reader, struct type *type, const char *module)
{
    return text_is(entry_qualifiers(reader, type->object, &type->die), module);
}

/* Slices, strings and vectors */

static bool find_pointer(struct value_reader *reader, struct value value, unsigned *searched,
                         struct value *pointer)
{
    *pointer = value;
    if (value.type->kind == TYPE_POINTER)
        return true;

    type_complete(reader, value.type);
    for (size_t i = 0; i < value.type->member_count && ++*searched < MOST_WRAPPERS; i++) {
        if (find_pointer(reader, value_member(reader, value, &value.type->members[i]), searched,
                         pointer))
            return true;
    }
    return false;
}

static bool is_vec(struct value_reader *reader, struct type *type)
{
    return text_starts_with(type->name, "Vec<") && is_in(reader, type, "alloc::vec::");
}

static bool is_string(struct value_reader *reader, struct type *type)
{
    return text_is(type->name, "String") && is_in(reader, type, "alloc::string::");
}

/* What a fat pointer's type is called tells what it leads to. */
static bool is_str(struct text name)
{
    return text_is(name, "&str") || text_ends_with(name, " str") ||
           text_starts_with(name, "alloc::boxed::Box<str,") || text_ends_with(name, "::Path") ||
           text_ends_with(name, "::OsStr");
}

static bool is_slice(struct text name)
{
    return text_starts_with(name, "&[") || text_starts_with(name, "&mut [") ||
           text_starts_with(name, "*const [") || text_starts_with(name, "*mut [") ||
           text_starts_with(name, "alloc::boxed::Box<[");
}

bool rust_as_sequence(struct value_reader *reader, struct value value, struct sequence *elements)
{
    struct type *element = NULL;
    struct value pointer;
    unsigned searched = 0;
    bool is_owned;

    if (is_string(reader, value.type) && !value_find_member(reader, value, text_of("vec"), &value))
        return false;

    if ((is_owned = is_vec(reader, value.type))) {
        element = type_parameter(reader, value.type, 0);
        if (!element || !value_find_member(reader, value, text_of("buf"), &pointer) ||
            !find_pointer(reader, pointer, &searched, &pointer))
            return false;
    } else if (!(is_str(value.type->name) || is_slice(value.type->name)) ||
               !value_find_member(reader, value, text_of("data_ptr"), &pointer)) {
        return false;
    }

    elements->first = value_dereference(reader, pointer);
    elements->first.type = element ? element : elements->first.type;

    if (!value_member_number(reader, value, is_owned ? "len" : "length", &elements->count))
        *elements = (struct sequence){value_missing(elements->first.type, reader->reason), 1};
    else if (elements->count > space_limit(reader->space) && elements->first.type->size)
        *elements = (struct sequence){value_missing(elements->first.type, NOT_CONSTRUCTED), 1};
    return true;
}

static bool print_sequence(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct sequence elements;

    if (!rust_as_sequence(reader, value, &elements))
        return false;

    if (is_str(value.type->name) || is_string(reader, value.type)) {
        print_bytes_as_string(printer, elements.first, elements.count);
    } else if (elements.first.reason && elements.count) {
        print_value(printer, elements.first);
    } else {
        buffer_add_text(printer->out,
                        is_vec(reader, value.type) ? text_of("Vec") : value.type->name);
        print_format(printer, "(size=%" PRIu64 ")%s", elements.count, elements.count ? " = {" : "");
        print_elements(printer, elements);
        buffer_add_string(printer->out, elements.count ? "}" : "");
    }
    return true;
}

/* Structs and enums */

static void print_fields(struct printer *printer, struct value value, const char *before_tuple)
{
    struct type *type = value.type;

    type_complete(printer->reader, type);
    if (type->member_count == 0)
        return;

    bool is_tuple = text_starts_with(type->members->name, "__");

    buffer_add_string(printer->out, is_tuple ? before_tuple : " ");
    buffer_add_char(printer->out, is_tuple ? '(' : '{');

    for (size_t i = 0; i < type->member_count && print_separator(printer, i > 0); i++) {
        if (!is_tuple)
            buffer_format(printer->out, "%.*s: ", TEXT_ARGS(type->members[i].name));
        print_value(printer, value_member(printer->reader, value, &type->members[i]));
    }
    buffer_add_char(printer->out, is_tuple ? ')' : '}');
}

/* A 128-bit discriminant is given as a block. */
static bool has_discriminant(struct value_reader *reader, Dwarf_Attribute *stated,
                             struct span actual)
{
    struct span block = attribute_expression(stated);
    uint8_t bytes[LARGEST_REGISTER];

    if (!block.data)
        reader_encode(reader, attribute_number(stated), bytes, actual.size);
    return block.data
               ? block.size == actual.size && span_starts_with(block, actual.data, actual.size)
               : memcmp(bytes, actual.data, actual.size) == 0;
}

/* The variant that states no discriminant has all the other values. */
static bool find_variant(struct value_reader *reader, struct value value, struct member *member)
{
    struct type *type = value.type;
    uint8_t bytes[LARGEST_REGISTER];
    struct span discriminant = {bytes, 0};
    Dwarf_Attribute attribute;
    Dwarf_Die chosen = {0};
    Dwarf_Die die;

    if (attribute_target(dwarf_attr(&type->variants, DW_AT_discr, &attribute), &die)) {
        if (!type_read_member(reader, type, &die, member) || member->type->size > sizeof bytes)
            return reader_fail(reader, MALFORMED_DWARF);

        discriminant.size = member->type->size;
        if (!value_read(reader, value_member(reader, value, member), bytes, discriminant.size))
            return false;
    }

    for (int status = dwarf_child(&type->variants, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_variant &&
            (dwarf_attr(&die, DW_AT_discr_value, &attribute)
                 ? has_discriminant(reader, &attribute, discriminant)
                 : !chosen.addr))
            chosen = die;
    }

    return (chosen.addr && dwarf_child(&chosen, &die) == 0 &&
            type_read_member(reader, type, &die, member)) ||
           reader_fail(reader, NOT_CONSTRUCTED);
}

bool print_rust_struct(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct type *type = value.type;
    struct member variant = {0};

    type_complete(reader, type);
    if (print_sequence(printer, value))
        return true;

    if (text_starts_with(type->name, "(")) {
        print_fields(printer, value, "");
        return true;
    }

    if (type->variants.addr && !find_variant(reader, value, &variant))
        return print_missing(printer);

    buffer_add_text(printer->out, type_name(reader, type));
    if (!type->variants.addr) {
        print_fields(printer, value, " ");
        return true;
    }

    print_format(printer, "::");
    buffer_add_text(printer->out, variant.name);
    print_fields(printer, value_member(reader, value, &variant), "");
    return true;
}
