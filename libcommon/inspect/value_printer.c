#include "inspect/value_printer.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "inspect/value_float.h"

#define DEEPEST_VALUE 20
#define LONGEST_TEXT 65536
#define LARGEST_NUMBER 32

bool print_missing(struct printer *printer)
{
    if (!printer->first_reason)
        printer->first_reason = printer->reader->reason;
    buffer_format(printer->out, "<%s>", printer->reader->reason);
    return true;
}

void print_format(struct printer *printer, const char *format, ...)
{
    char words[128]; /* names are added by themselves */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);

    buffer_add_string(printer->out, words);
    printer->has_shown = true;
}

bool print_separator(struct printer *printer, uint64_t items_shown)
{
    bool has_room = items_shown < MOST_ELEMENTS && printer->out->size < LONGEST_TEXT;

    buffer_add_string(printer->out, !has_room ? "..." : items_shown ? ", " : "");
    return has_room;
}

/* Numbers */

static void add_number(struct buffer *out, uint64_t number, bool is_signed)
{
    bool is_negative = is_signed && (int64_t)number < 0;

    buffer_add_string(out, is_negative ? "-" : "");
    buffer_add_decimal(out, is_negative ? -number : number);
}

/* By long division. `bytes` has the most significant first, and is used up. */
static void add_digits(struct buffer *out, uint8_t *bytes, size_t size)
{
    unsigned remainder = 0;
    bool has_more = false;

    for (size_t i = 0; i < size; i++) {
        remainder = remainder << 8 | bytes[i];
        bytes[i] = (uint8_t)(remainder / 10);
        remainder %= 10;
        has_more |= bytes[i] != 0;
    }

    if (has_more)
        add_digits(out, bytes, size);
    buffer_add_char(out, (char)('0' + remainder));
}

static void add_wide_number(struct printer *printer, const struct type *type, const uint8_t *stored)
{
    bool big_endian = printer->reader->big_endian;
    bool is_negative = type->is_signed && stored[big_endian ? 0 : type->size - 1] & 0x80;
    uint8_t bytes[LARGEST_NUMBER];
    unsigned carry = is_negative;

    for (size_t i = type->size; i-- > 0; carry >>= 8) {
        carry += stored[big_endian ? i : type->size - 1 - i] ^ (is_negative ? 0xffU : 0);
        bytes[i] = (uint8_t)carry;
    }

    buffer_add_string(printer->out, is_negative ? "-" : "");
    add_digits(printer->out, bytes, type->size);
}

static bool add_complex(struct printer *printer, const struct type *type, const uint8_t *bytes)
{
    size_t half = type->size / 2;

    if (!float_add_text(printer->reader, type->name, (struct span){bytes, half}, printer->out))
        return false;

    buffer_add_string(printer->out, " + ");
    float_add_text(printer->reader, type->name, (struct span){bytes + half, half}, printer->out);
    buffer_add_char(printer->out, 'i');
    return true;
}

/* Enums */

static void add_enumerator(struct printer *printer, struct type *type, Dwarf_Die *enumerator)
{
    if (type->language == LANGUAGE_CXX || type->language == LANGUAGE_RUST)
        buffer_add_text(printer->out, entry_qualifiers(printer->reader, type->object, &type->die));
    if (dwarf_hasattr(&type->die, DW_AT_enum_class) || type->language == LANGUAGE_RUST)
        buffer_format(printer->out, "%.*s::", TEXT_ARGS(type->name));
    buffer_add_text(printer->out, die_string(enumerator, DW_AT_name, 0));
}

static void add_flags(struct printer *printer, struct type *type, uint64_t number)
{
    const char *separator = "(";
    Dwarf_Die die;

    for (int status = dwarf_child(&type->die, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        uint64_t flag = die_number(&die, DW_AT_const_value, 0);

        if (number & flag) {
            buffer_add_string(printer->out, separator);
            add_enumerator(printer, type, &die);
            number &= ~flag;
            separator = " | ";
        }
    }

    if (number)
        buffer_format(printer->out, "%sunknown: 0x%" PRIx64, separator, number);
    buffer_add_char(printer->out, ')');
}

/* An enum whose every value is one bit is taken for a set of flags. */
static void add_enum(struct printer *printer, struct type *type, uint64_t number)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
    bool has_flags = dwarf_haschildren(&type->die) > 0;
    Dwarf_Die die;

    for (int status = dwarf_child(&type->die, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        uint64_t value = die_number(&die, DW_AT_const_value, 0) & mask;

        if (dwarf_tag(&die) == DW_TAG_enumerator && value == (number & mask)) {
            add_enumerator(printer, type, &die);
            return;
        }
        has_flags &= (value & (value - 1)) == 0;
    }

    if (has_flags && number)
        add_flags(printer, type, number & mask);
    else
        add_number(printer->out, number, type->is_signed);
}

static void add_integer(struct printer *printer, struct type *type, const uint8_t *bytes)
{
    uint64_t number = reader_decode(printer->reader, bytes, type->size);

    if (type->is_signed)
        number = (uint64_t)sign_extend(number, 8 * (unsigned)type->size);

    if (type->kind == TYPE_ENUM)
        add_enum(printer, type, number);
    else if (type->kind == TYPE_BOOLEAN && number <= 1)
        buffer_add_string(printer->out, number ? "true" : "false");
    else
        add_number(printer->out, number, type->is_signed);

    if (type->kind == TYPE_CHARACTER)
        print_character(printer, type, reader_decode(printer->reader, bytes, type->size));
}

static bool print_scalar(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct type *type = value.type;
    uint8_t bytes[LARGEST_NUMBER];
    bool is_known = true;

    if (type->size == 0 || type->size > sizeof bytes)
        return reader_fail(reader, "its type is not supported");
    if (!value_read(reader, value, bytes,
                    type->kind == TYPE_FLOAT ? float_used_size(reader, type->name, type->size)
                                             : type->size))
        return false;

    if (type->kind == TYPE_FLOAT)
        is_known =
            float_add_text(reader, type->name, (struct span){bytes, type->size}, printer->out);
    else if (type->kind == TYPE_COMPLEX)
        is_known = add_complex(printer, type, bytes);
    else if (type->size > sizeof(uint64_t))
        add_wide_number(printer, type, bytes);
    else
        add_integer(printer, type, bytes);

    printer->has_shown |= is_known;
    return is_known || reader_fail(reader, "its type is not supported");
}

/* Pointers */

static void print_address(struct printer *printer, struct type *target, uint64_t address)
{
    const char *symbol = address ? reader_symbol_at_address(printer->reader, address) : "";

    printer->has_shown = true;
    buffer_add_hex(printer->out, address);
    if (*symbol)
        buffer_format(printer->out, " <%s>", symbol);

    if (address && target->kind == TYPE_CHARACTER && target->language != LANGUAGE_RUST) {
        buffer_add_char(printer->out, ' ');
        print_string(printer, (struct sequence){value_at(target, address)}, ENDS_AT_NUL);
    }
}

/* A reference that is a member is not followed, so that none can lead back to its owner. */
static bool print_pointer(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    bool is_followed = value.type->kind == TYPE_REFERENCE && printer->depth == 1;
    uint64_t address;

    if (value_implicit_pointer(value)) {
        print_format(printer, "<synthetic pointer>");
    } else if (!value_number(reader, value, &address)) {
        return false;
    } else if (value.type->kind == TYPE_REFERENCE) {
        print_format(printer, "@0x%" PRIx64, address);
    } else {
        print_address(printer, type_target(reader, value.type), address);
    }

    if (is_followed) {
        buffer_add_string(printer->out, ": ");
        print_value(printer, value_dereference(reader, value));
    }
    return true;
}

/* Arrays */

static uint64_t count_repeats(struct span bytes, size_t size, uint64_t first)
{
    const uint8_t *model = span_part(bytes, first * size, size).data;
    uint64_t count = 1;

    while (model && size && (first + count + 1) * size <= bytes.size &&
           memcmp(model, model + count * size, size) == 0)
        count++;
    return count;
}

void print_elements(struct printer *printer, struct sequence elements)
{
    size_t size = MIN_OF(elements.first.type->size, LARGEST_VALUE + 1);
    bool may_repeat = elements.count > MOST_REPEATS_SPELLED && size;
    size_t compared = may_repeat ? MIN_OF(elements.count, LARGEST_VALUE / size) * size : 0;
    AUTO_FREE uint8_t *bytes = must_alloc(compared + 1);

    if (!value_read(printer->reader, elements.first, bytes, compared))
        compared = 0;

    for (uint64_t at = 0, shown = 0; at < elements.count;) {
        if (!print_separator(printer, compared && at * size >= compared ? MOST_ELEMENTS : shown))
            break;

        uint64_t repeats = count_repeats((struct span){bytes, compared}, size, at);
        bool is_folded = repeats > MOST_REPEATS_SPELLED;

        print_value(printer, value_step(elements.first, at));
        if (is_folded)
            buffer_format(printer->out, " <repeats %" PRIu64 " times>", repeats);

        at += is_folded ? repeats : 1;
        shown += is_folded ? MOST_REPEATS_SPELLED : 1;
    }
}

static bool print_array(struct printer *printer, struct value value)
{
    struct type *array = value.type;
    bool is_rust = array->language == LANGUAGE_RUST;
    struct sequence elements = {value, array->count};

    elements.first.type = array->target;
    if (array->has_variable_count)
        return reader_fail(printer->reader, "its length is not known");

    /* A flexible array member. */
    if (array->count == 0 && !value.contents && !is_rust) {
        print_address(printer, array->target, value.address);
    } else if (array->target->kind == TYPE_CHARACTER && !is_rust) {
        print_string(printer, elements, ENDS_WITH_ARRAY);
    } else {
        buffer_add_char(printer->out, is_rust ? '[' : '{');
        print_elements(printer, elements);
        buffer_add_char(printer->out, is_rust ? ']' : '}');
    }
    return true;
}

/* Structs */

static bool print_go_string(struct printer *printer, struct value value)
{
    struct value bytes;
    uint64_t size;

    if (!text_is(value.type->name, "string") ||
        !value_find_member(printer->reader, value, text_of("str"), &bytes))
        return false;
    if (!value_member_number(printer->reader, value, "len", &size))
        return print_missing(printer);

    print_bytes_as_string(printer, value_dereference(printer->reader, bytes), size);
    return true;
}

static bool print_by_library(struct printer *printer, struct value value)
{
    /* clang-format off */
    switch (value.type->language) {
    case LANGUAGE_CXX: return print_cxx_class(printer, value) || print_cxx_container(printer, value);
    case LANGUAGE_RUST: return print_rust_struct(printer, value);
    case LANGUAGE_GO: return print_go_string(printer, value);
    default: return false;
    }
    /* clang-format on */
}

static bool print_struct(struct printer *printer, struct value value)
{
    struct type *type = value.type;
    struct buffer *out = printer->out;

    if (print_by_library(printer, value))
        return true;

    type_complete(printer->reader, type);
    if (type->is_incomplete)
        return reader_fail(printer->reader, "incomplete type");

    buffer_add_string(out, type->member_count ? "{" : "{<No data fields>");

    for (size_t i = 0; i < type->member_count && print_separator(printer, i > 0); i++) {
        const struct member *member = &type->members[i];

        if (member->is_base)
            buffer_format(out, "<%.*s>", TEXT_ARGS(type_name(printer->reader, member->type)));
        buffer_add_text(out, member->name);
        buffer_add_string(out, member->is_base || member->name.data ? " = " : "");
        print_value(printer, value_member(printer->reader, value, member));
    }

    if (type->member_count && type->members[type->member_count - 1].is_base)
        buffer_add_string(out, ", <No data fields>");
    buffer_add_char(out, '}');
    return true;
}

static bool print_by_kind(struct printer *printer, struct value value)
{
    switch (value.type->kind) {
    case TYPE_UNKNOWN:
    case TYPE_VOID:
        return reader_fail(printer->reader, "its type is not known");
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        return print_pointer(printer, value);
    case TYPE_FUNCTION:
        print_address(printer, value.type, value.address);
        return true;
    case TYPE_ARRAY:
        return print_array(printer, value);
    case TYPE_STRUCT:
        return print_struct(printer, value);
    default:
        return print_scalar(printer, value);
    }
}

void print_value(struct printer *printer, struct value value)
{
    if (printer->depth == DEEPEST_VALUE) {
        print_format(printer, "{...}");
        return;
    }

    printer->depth++;
    if (value.reason ? !reader_fail(printer->reader, value.reason) : !print_by_kind(printer, value))
        print_missing(printer);
    printer->depth--;
}
