#include "inspect/value_type.h"

#include <dwarf.h>

#define DEEPEST_TYPE 64
#define MOST_DIMENSIONS 16
#define MOST_MEMBERS 65536

enum language language_of(uint64_t dwarf_language)
{
    return dwarf_language == DW_LANG_Rust  ? LANGUAGE_RUST
           : dwarf_language == DW_LANG_Go  ? LANGUAGE_GO
           : language_is_c(dwarf_language) ? LANGUAGE_C
                                           : LANGUAGE_CXX;
}

/* Making types */

static struct type *new_type(struct value_reader *reader, struct type type)
{
    return memcpy(arena_new(&reader->lasting, 1, sizeof type), &type, sizeof type);
}

static struct type *target_of(struct value_reader *reader, const struct type *context,
                              Dwarf_Die die, unsigned depth);

static void read_base_type(struct type *type)
{
    uint64_t encoding = die_number(&type->die, DW_AT_encoding, 0);
    bool is_integer = encoding == DW_ATE_signed || encoding == DW_ATE_unsigned;

    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

    if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
        encoding == DW_ATE_UTF || text_is(type->name, "wchar_t"))
        type->kind =
            type->size == 1 || type->size == 2 || type->size == 4 ? TYPE_CHARACTER : TYPE_INTEGER;
    else if (is_integer || encoding == DW_ATE_address)
        type->kind = TYPE_INTEGER;
    else if (encoding == DW_ATE_boolean)
        type->kind = TYPE_BOOLEAN;
    else if (encoding == DW_ATE_float)
        type->kind = TYPE_FLOAT;
    else if (encoding == DW_ATE_complex_float)
        type->kind = TYPE_COMPLEX;
}

static void read_enum(struct value_reader *reader, struct type *type, unsigned depth)
{
    const struct type *base = target_of(reader, type, type->die, depth);
    Dwarf_Attribute value;
    Dwarf_Die child;

    type->kind = TYPE_ENUM;
    type->size = type->size ? type->size : base->size;
    type->is_signed = base->is_signed;

    /* Before DWARF 3, only its values tell. */
    for (int status = base->kind == TYPE_VOID ? dwarf_child(&type->die, &child) : 1; status == 0;
         status = dwarf_siblingof(&child, &child))
        type->is_signed |= dwarf_attr(&child, DW_AT_const_value, &value) &&
                           value.form == DW_FORM_sdata && (int64_t)attribute_number(&value) < 0;
}

static void set_element(struct type *array, struct type *element, Dwarf_Die subrange)
{
    bool has_bound =
        dwarf_hasattr(&subrange, DW_AT_count) || dwarf_hasattr(&subrange, DW_AT_upper_bound);

    array->kind = TYPE_ARRAY;
    array->target = element;
    array->subrange = subrange;
    array->has_variable_count =
        (!subrange_count(&subrange, &array->count) && has_bound) || element->has_variable_count;
    array->size = array->count * element->size;
}

static void read_array(struct value_reader *reader, struct type *type, unsigned depth)
{
    struct type *element = target_of(reader, type, type->die, depth);
    Dwarf_Die subranges[MOST_DIMENSIONS];
    size_t count = 0;
    Dwarf_Die child;

    for (int status = dwarf_child(&type->die, &child); status == 0 && count < MOST_DIMENSIONS;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subrange_type)
            subranges[count++] = child;
    }

    /* Fortran's and Ada's descriptors are not read. */
    if (count == 0 || dwarf_hasattr(&type->die, DW_AT_data_location))
        return;
    type_find_size(reader, element);

    /* In Fortran, it is the first index whose elements lie side by side. */
    bool is_column_major = die_number(&type->die, DW_AT_ordering, 0) == DW_ORD_col_major;

    for (size_t i = 0; i < count; i++) {
        struct type *row = i + 1 < count ? new_type(reader, *type) : type;

        set_element(row, element, subranges[is_column_major ? i : count - 1 - i]);
        element = row;
    }
}

/* In C, only the typedef tells a wide character from a number. */
static void read_alias(struct value_reader *reader, struct type **type, unsigned depth)
{
    struct text name = (*type)->name;
    struct type *target = target_of(reader, *type, (*type)->die, depth);

    if (target->kind == TYPE_INTEGER && (target->size == 2 || target->size == 4) &&
        (text_is(name, "wchar_t") || text_is(name, "char16_t") || text_is(name, "char32_t"))) {
        (*type)->kind = TYPE_CHARACTER;
        (*type)->size = target->size;
        (*type)->is_signed = target->is_signed;
    } else {
        *type = target;
    }
}

static void read_type(struct value_reader *reader, struct type **place, unsigned depth)
{
    struct type *type = *place;
    int tag = dwarf_tag(&type->die);

    switch (tag) {
    case DW_TAG_base_type:
        read_base_type(type);
        break;
    case DW_TAG_enumeration_type:
        read_enum(reader, type, depth);
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_unspecified_type:
        type->kind = TYPE_POINTER;
        type->size = reader->word_size;
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type->kind = TYPE_REFERENCE;
        type->size = reader->word_size;
        break;
    case DW_TAG_ptr_to_member_type:
        /* An offset; or a function's address, with an adjustment to `this`. */
        type->target = target_of(reader, type, type->die, depth);
        type->kind = type->target->kind == TYPE_FUNCTION ? TYPE_POINTER : TYPE_INTEGER;
        type->is_signed = true;
        type->size = (uint64_t)reader->word_size * (type->kind == TYPE_POINTER ? 2U : 1U);
        break;
    case DW_TAG_array_type:
        read_array(reader, type, depth);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        type->kind = TYPE_STRUCT;
        break;
    case DW_TAG_subroutine_type:
        type->kind = TYPE_FUNCTION;
        break;
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
    case DW_TAG_immutable_type:
    case DW_TAG_subrange_type:
        read_alias(reader, place, depth);
        break;
    default:
        break;
    }
}

/* `context` gives the object and the language. */
static struct type *target_of(struct value_reader *reader, const struct type *context,
                              Dwarf_Die die, unsigned depth)
{
    struct type blank = {TYPE_UNKNOWN, context->object, context->language, die};
    Dwarf_Attribute attribute;

    if (!die_inherited(&die, DW_AT_type, &attribute))
        blank.kind = TYPE_VOID;
    if (depth == DEEPEST_TYPE || !die_follow_type(&die))
        return new_type(reader, blank);

    struct type *type = pointer_map_get(&reader->types, (uintptr_t)die.addr);

    if (type)
        return type;

    blank.die = die;
    blank.name = die_inherited_string(die, DW_AT_name);
    blank.size = die_number(&die, DW_AT_byte_size, 0);
    type = new_type(reader, blank);

    number_map_put(&reader->types, (uintptr_t)die.addr, (uintptr_t)type);
    read_type(reader, &type, depth + 1);
    number_map_put(&reader->types, (uintptr_t)die.addr, (uintptr_t)type);
    return type;
}

struct type *type_of_entry(struct value_reader *reader, struct debug_object *object,
                           enum language language, Dwarf_Die *die)
{
    return target_of(reader, &(struct type){.object = object, .language = language}, *die, 0);
}

struct type *type_target(struct value_reader *reader, struct type *type)
{
    if (!type->target)
        type->target = target_of(reader, type, type->die, 0);
    return type->target;
}

/* Structs */

struct definition_search {
    struct value_reader *reader;
    const struct type *declared;
    Dwarf_Die found;
};

/* C++ has one definition for a name. In C, two files may each have their own. */
static bool consider_definition(void *argument, Dwarf_Die *die)
{
    struct definition_search *search = argument;
    struct debug_object *object = search->declared->object;
    Dwarf_Die declaration = search->declared->die;

    if (search->declared->language != LANGUAGE_C) {
        if (text_equal(entry_qualifiers(search->reader, object, die),
                       entry_qualifiers(search->reader, object, &declaration)))
            search->found = *die;
        return !search->found.addr;
    }

    bool is_alike =
        !search->found.addr ||
        (die_number(die, DW_AT_byte_size, 0) == die_number(&search->found, DW_AT_byte_size, 0) &&
         die_number(die, DW_AT_decl_line, 0) == die_number(&search->found, DW_AT_decl_line, 0));

    search->found = is_alike ? *die : (Dwarf_Die){0};
    return is_alike;
}

static bool find_definition(struct value_reader *reader, struct type *type)
{
    struct definition_search search = {reader, type};

    if (type->name.data)
        named_entries_visit(&type->object->names, type->object->study, NAMED_TYPE, type->name,
                            consider_definition, &search);
    if (!search.found.addr)
        return false;

    type->die = search.found;
    type->size = die_number(&type->die, DW_AT_byte_size, 0);
    return true;
}

/* Before DWARF 4, the offset counts from the most significant bit of a unit of storage. */
static void read_bit_field(const struct value_reader *reader, struct member *member)
{
    uint64_t bits = 8 * member->offset;
    uint64_t number;

    if (die_constant(&member->die, DW_AT_data_bit_offset, &number)) {
        bits += number;
    } else if (die_constant(&member->die, DW_AT_bit_offset, &number)) {
        uint64_t unit = member->type->size;

        die_constant(&member->die, DW_AT_byte_size, &unit);
        bits += reader->big_endian ? number : 8 * unit - number - member->bit_size;
    }

    member->offset = bits / 8;
    member->bit_offset = bits % 8;
}

bool type_read_member(struct value_reader *reader, const struct type *owner, Dwarf_Die *die,
                      struct member *member)
{
    int tag = dwarf_tag(die);
    Dwarf_Attribute attribute;

    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(die, DW_AT_declaration))
        return false;

    *member = (struct member){
        .name = die_string(die, DW_AT_name, 0),
        .die = *die,
        .type = target_of(reader, owner, *die, 0),
        .bit_size = (uint32_t)die_number(die, DW_AT_bit_size, 0),
        .expression = attribute_expression(dwarf_attr(die, DW_AT_data_member_location, &attribute)),
        .is_base = tag == DW_TAG_inheritance,
    };

    struct cursor cursor = cursor_over(member->expression, reader->big_endian);

    if (!member->expression.data)
        member->offset = die_number(die, DW_AT_data_member_location, 0);
    else if (cursor_u8(&cursor) == DW_OP_plus_uconst)
        member->offset = cursor_uleb128(&cursor);

    if (!cursor_left(&cursor))
        member->expression = (struct span){0};
    if (member->bit_size)
        read_bit_field(reader, member);
    return true;
}

void type_find_size(struct value_reader *reader, struct type *type)
{
    if (type->kind != TYPE_STRUCT || type->size || type->is_incomplete ||
        !dwarf_hasattr(&type->die, DW_AT_declaration))
        return;

    /* clang leaves std::string to libstdc++'s own DWARF: a pointer, a length and 16 bytes. */
    if (text_starts_with(type->name, "basic_string<") &&
        text_is(entry_qualifiers(reader, type->object, &type->die), "std::__cxx11::"))
        type->size = 2 * (uint64_t)reader->word_size + 16;
    else
        type->is_incomplete = !find_definition(reader, type);
}

void type_complete(struct value_reader *reader, struct type *type)
{
    size_t count = 0;
    Dwarf_Die child;

    if (type->was_completed || type->kind != TYPE_STRUCT)
        return;

    type->was_completed = true;
    type_find_size(reader, type);
    type->is_incomplete = dwarf_hasattr(&type->die, DW_AT_declaration);

    for (int status = dwarf_child(&type->die, &child); status == 0 && count < MOST_MEMBERS;
         status = dwarf_siblingof(&child, &child))
        count += dwarf_tag(&child) == DW_TAG_member || dwarf_tag(&child) == DW_TAG_inheritance;

    type->members = arena_new(&reader->lasting, count, sizeof *type->members);

    for (int status = dwarf_child(&type->die, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            type->variants = child;
        else if (type->member_count < count &&
                 type_read_member(reader, type, &child, &type->members[type->member_count]))
            type->member_count++;
    }
}

struct type *type_parameter(struct value_reader *reader, struct type *type, size_t number)
{
    Dwarf_Die child;

    type_complete(reader, type);

    for (int status = dwarf_child(&type->die, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter && number-- == 0) {
            struct type *parameter = target_of(reader, type, child, 0);

            type_find_size(reader, parameter);
            return parameter;
        }
    }
    return NULL;
}
