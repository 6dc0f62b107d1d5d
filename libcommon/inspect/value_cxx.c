/* The strings, vectors, optionals and smart pointers of libstdc++ and libc++. */
#include <inttypes.h>

#include "inspect/value_printer.h"

#define LOCAL_STRING_BYTES 16
#define MOST_BASES_SEARCHED 64

bool is_cxx_class(struct value_reader *reader, struct type *type, const char *name)
{
    struct text rest = type->name;

    return type->kind == TYPE_STRUCT && text_take_prefix(&rest, name) &&
           text_starts_with(rest, "<") &&
           text_starts_with(entry_qualifiers(reader, type->object, &type->die), "std::");
}

static bool find(struct value_reader *reader, struct value whole, const char *path,
                 struct value *found)
{
    return value_find_member(reader, whole, text_of(path), found);
}

static void print_type_name(struct printer *printer, struct type *type)
{
    buffer_add_text(printer->out, type_name(printer->reader, type));
}

/* Strings. clang only declares std::string, so these go by the ABI, and not by the members. */

static bool read_word(struct value_reader *reader, struct value value, uint64_t index,
                      uint64_t *word)
{
    struct type type = {TYPE_INTEGER, .size = reader->word_size};

    value.type = &type;
    return value_number(reader, value_step(value, index), word);
}

/* A pointer, a length, and then either the characters themselves or the capacity. */
static bool read_gnu_string(struct value_reader *reader, struct value value, struct sequence *text)
{
    uint64_t capacity = LOCAL_STRING_BYTES / text->first.type->size - 1;

    if (!read_word(reader, value, 0, &text->first.address) ||
        !read_word(reader, value, 1, &text->count))
        return false;
    if (!value.contents && text->first.address != value.address + 2 * (uint64_t)reader->word_size &&
        !read_word(reader, value, 2, &capacity))
        return false;
    return value.contents || (text->count <= capacity && text->first.address) ||
           reader_fail(reader, NOT_CONSTRUCTED);
}

/* Before C++11, a pointer alone. The length, the capacity and a count lie before the text. */
static bool read_shared_string(struct value_reader *reader, struct value value,
                               struct sequence *text)
{
    uint64_t capacity;

    return read_word(reader, value, 0, &text->first.address) &&
           read_word(reader, text->first, (uint64_t)-3, &text->count) &&
           read_word(reader, text->first, (uint64_t)-2, &capacity) &&
           (text->count <= capacity || reader_fail(reader, NOT_CONSTRUCTED));
}

/* The first bit tells a capacity, a length and a pointer from a length byte and the characters. */
static bool read_llvm_string(struct value_reader *reader, struct value value, struct sequence *text)
{
    struct type *character = text->first.type;
    uint8_t first;

    if (!value_read(reader, value, &first, 1))
        return false;
    if (first & (reader->big_endian ? 0x80 : 1))
        return read_word(reader, value, 1, &text->count) &&
               read_word(reader, value, 2, &text->first.address);

    value.type = character;
    *text = (struct sequence){value_step(value, 1), reader->big_endian ? first : first >> 1};
    return text->count < 3 * (uint64_t)reader->word_size / character->size ||
           reader_fail(reader, NOT_CONSTRUCTED);
}

static struct type *character_type(struct value_reader *reader, struct type *string)
{
    static const struct {
        const char *name;
        unsigned size;
    } known[] = {{"char", 1}, {"char8_t", 1}, {"char16_t", 2}, {"char32_t", 4}, {"wchar_t", 4}};
    struct text arguments = text_skip(string->name, text_find(string->name, "<") + 1);
    struct text name = text_take_field(&arguments, ',');
    struct type *type = arena_new(&reader->scratch, 1, sizeof *type);

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        *type = (struct type){TYPE_CHARACTER, .name = name, .size = known[i].size};
        if (text_is(name, known[i].name))
            return type;
    }
    return NULL;
}

static bool as_string(struct value_reader *reader, struct value value, struct sequence *text)
{
    bool is_view = is_cxx_class(reader, value.type, "basic_string_view");
    struct type *character = is_view || is_cxx_class(reader, value.type, "basic_string")
                                 ? character_type(reader, value.type)
                                 : NULL;

    /* An allocator with a state, as in std::pmr, comes before the rest. */
    if (!character ||
        (!is_view && text_find(value.type->name, " std::allocator<") == value.type->name.size &&
         text_find(value.type->name, "::__1::allocator<") == value.type->name.size))
        return false;

    struct text scope = entry_qualifiers(reader, value.type->object, &value.type->die);
    bool is_llvm = text_is(scope, "std::__1::");
    bool is_read;

    *text = (struct sequence){value_at(character, 0)};
    if (is_view)
        is_read = read_word(reader, value, is_llvm, &text->count) &&
                  read_word(reader, value, !is_llvm, &text->first.address);
    else if (is_llvm)
        is_read = read_llvm_string(reader, value, text);
    else if (text_is(scope, "std::"))
        is_read = read_shared_string(reader, value, text);
    else
        is_read = read_gnu_string(reader, value, text);

    if (!is_read)
        *text = (struct sequence){value_missing(character, reader->reason), 1};
    return true;
}

/* Vectors */

static bool as_vector(struct value_reader *reader, struct value value, struct sequence *elements,
                      uint64_t *capacity)
{
    struct value start;
    uint64_t bounds[3];

    if (!is_cxx_class(reader, value.type, "vector") ||
        !(find(reader, value, "_M_impl._M_start", &start) ||
          find(reader, value, "__begin_", &start)) ||
        start.type->kind != TYPE_POINTER || text_starts_with(value.type->name, "vector<bool,"))
        return false;

    struct type *element = type_target(reader, start.type);

    type_find_size(reader, element);
    *elements = (struct sequence){value_missing(element, NOT_CONSTRUCTED), 1};

    /* In both libraries, the end and the end of the storage follow the start. */
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (!read_word(reader, start, i, &bounds[i]) ||
            (element->size == 0 && !reader_fail(reader, "incomplete type"))) {
            elements->first.reason = reader->reason;
            return true;
        }
    }

    if (bounds[0] <= bounds[1] && bounds[1] <= bounds[2] && (bounds[0] || !bounds[2]) &&
        (bounds[1] - bounds[0]) % element->size == 0) {
        *elements = (struct sequence){value_at(element, bounds[0]),
                                      (bounds[1] - bounds[0]) / element->size};
        *capacity = (bounds[2] - bounds[0]) / element->size;
    }
    return true;
}

bool cxx_as_sequence(struct value_reader *reader, struct value value, struct sequence *elements)
{
    struct value array;
    uint64_t capacity;

    if (!is_cxx_class(reader, value.type, "array") ||
        !(find(reader, value, "_M_elems", &array) || find(reader, value, "__elems_", &array)) ||
        array.type->kind != TYPE_ARRAY)
        return as_string(reader, value, elements) || as_vector(reader, value, elements, &capacity);

    *elements = (struct sequence){array, array.type->count};
    elements->first.type = array.type->target;
    return true;
}

static bool print_vector(struct printer *printer, struct value value)
{
    struct sequence elements;
    uint64_t capacity = 0;

    if (!as_vector(printer->reader, value, &elements, &capacity))
        return false;

    if (elements.first.reason) {
        print_value(printer, elements.first);
        return true;
    }

    print_format(printer, "std::vector of length %" PRIu64 ", capacity %" PRIu64, elements.count,
                 capacity);
    if (elements.count) {
        buffer_add_string(printer->out, " = {");
        print_elements(printer, elements);
        buffer_add_char(printer->out, '}');
    }
    return true;
}

/* Optionals */

static bool print_optional(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct value engaged;
    struct value payload;
    uint64_t is_engaged;

    if (!is_cxx_class(reader, value.type, "optional") ||
        !(find(reader, value, "_M_payload._M_engaged", &engaged) ||
          find(reader, value, "__engaged_", &engaged)) ||
        !(find(reader, value, "_M_payload._M_payload._M_value", &payload) ||
          find(reader, value, "_M_payload._M_payload", &payload) ||
          find(reader, value, "__val_", &payload)))
        return false;

    if (!value_number(reader, engaged, &is_engaged) ||
        (is_engaged > 1 && !reader_fail(reader, NOT_CONSTRUCTED)))
        return print_missing(printer);

    print_type_name(printer, value.type);
    print_format(printer, is_engaged ? " = {[contained value] = " : " [no contained value]");
    if (is_engaged) {
        print_value(printer, payload);
        buffer_add_char(printer->out, '}');
    }
    return true;
}

/* Smart pointers */

/* Looks down through the tuple or pair that holds a unique_ptr's pointer and its deleter. */
static bool find_first_of_tuple(struct value_reader *reader, struct value value, unsigned *searched,
                                struct value *found)
{
    struct type *type = value.type;

    if (text_starts_with(type->name, "_Head_base<0"))
        return find(reader, value, "_M_head_impl", found);

    type_complete(reader, type);
    for (size_t i = type->member_count; i-- > 0 && ++*searched < MOST_BASES_SEARCHED;) {
        if (find_first_of_tuple(reader, value_member(reader, value, &type->members[i]), searched,
                                found))
            return true;
    }
    return false;
}

static bool is_shared(struct value_reader *reader, struct type *type)
{
    return is_cxx_class(reader, type, "shared_ptr") || is_cxx_class(reader, type, "weak_ptr");
}

bool cxx_as_pointer(struct value_reader *reader, struct value value, struct value *pointer)
{
    unsigned searched = 0;
    bool is_found = false;

    if (is_shared(reader, value.type))
        is_found = find(reader, value, "_M_ptr", pointer) || find(reader, value, "__ptr_", pointer);
    else if (is_cxx_class(reader, value.type, "unique_ptr"))
        is_found = find(reader, value, "__ptr_.__value_", pointer) ||
                   find(reader, value, "__ptr_", pointer) ||
                   find_first_of_tuple(reader, value, &searched, pointer);
    return is_found && pointer->type->kind == TYPE_POINTER;
}

/* The counts follow a vtable's pointer. All the owners together hold one weak count. */
static void print_counts(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct value control;
    bool is_llvm = find(reader, value, "__cntrl_", &control);
    size_t size = is_llvm ? reader->word_size : sizeof(int32_t);
    uint64_t address;
    uint64_t owners;
    uint64_t weak;

    if ((!is_llvm && !find(reader, value, "_M_refcount._M_pi", &control)) ||
        !value_number(reader, control, &address))
        return;

    if (address == 0) {
        print_format(printer, " (empty)");
    } else if (reader_read_number(reader, address + reader->word_size, size, &owners) &&
               reader_read_number(reader, address + reader->word_size + size, size, &weak)) {
        int32_t use_count = (int32_t)(owners + is_llvm); /* libc++ counts from -1 */

        if (use_count)
            print_format(printer, " (use count %d, weak count %d)", use_count,
                         (int32_t)(weak + is_llvm - 1));
        else
            print_format(printer, " (expired, weak count %d)", (int32_t)(weak + is_llvm));
    }
}

static bool print_smart_pointer(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    struct value pointer;

    if (!cxx_as_pointer(reader, value, &pointer))
        return false;

    buffer_format(printer->out, "std::%.*s<",
                  TEXT_ARGS(text_head(value.type->name, text_find(value.type->name, "<"))));
    print_type_name(printer, type_target(reader, pointer.type));
    buffer_add_char(printer->out, '>');
    print_counts(printer, value);

    buffer_add_string(printer->out, " = {get() = ");
    print_value(printer, pointer);
    buffer_add_char(printer->out, '}');
    return true;
}

bool print_cxx_class(struct printer *printer, struct value value)
{
    struct sequence text;

    if (!as_string(printer->reader, value, &text))
        return print_vector(printer, value) || print_optional(printer, value) ||
               print_smart_pointer(printer, value);

    print_string(printer, text, ENDS_AT_COUNT);
    return true;
}
