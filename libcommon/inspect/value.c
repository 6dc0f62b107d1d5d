#include "inspect/value.h"

#include "inspect/value_location.h"

/* Of base classes and anonymous members, in one search. */
#define MOST_SEARCHED 256

struct contents *contents_new(struct value_reader *reader, uint64_t size)
{
    struct contents *contents = arena_new(&reader->scratch, 1, sizeof *contents);

    contents->size = MIN_OF(size, LARGEST_VALUE);
    contents->bytes = arena_new(&reader->scratch, 2, contents->size);
    contents->known = contents->bytes + contents->size;
    contents->reason = OPTIMIZED_OUT;
    return contents;
}

static uint8_t bit_mask(const struct value_reader *reader, uint64_t position)
{
    return (uint8_t)(reader->big_endian ? 0x80 >> position % 8 : 1 << position % 8);
}

void contents_add_bits(const struct value_reader *reader, struct contents *contents,
                       uint64_t position, struct span from, uint64_t from_position, uint64_t count)
{
    while (count && position / 8 < contents->size && from_position / 8 < from.size) {
        bool is_whole_byte = count >= 8 && position % 8 == 0 && from_position % 8 == 0;
        uint8_t mask = is_whole_byte ? 0xff : bit_mask(reader, position);
        uint8_t byte = from.data[from_position / 8];
        unsigned step = is_whole_byte ? 8 : 1;

        if (is_whole_byte)
            contents->bytes[position / 8] = byte;
        else if (byte & bit_mask(reader, from_position))
            contents->bytes[position / 8] |= mask;

        contents->known[position / 8] |= mask;
        position += step;
        from_position += step;
        count -= step;
    }
}

struct value value_of_number(struct value_reader *reader, struct type *type, uint64_t number,
                             bool is_negative)
{
    struct contents *contents = contents_new(reader, type->size);
    size_t size = MIN_OF(contents->size, sizeof number);

    memset(contents->bytes, is_negative ? 0xff : 0, contents->size);
    memset(contents->known, 0xff, contents->size);
    reader_encode(reader, number,
                  contents->bytes + (reader->big_endian ? contents->size - size : 0), size);
    return (struct value){type, contents};
}

/* Reading */

static bool is_inside(struct value value, size_t size)
{
    return value.address <= value.contents->size && size <= value.contents->size - value.address;
}

bool value_read(struct value_reader *reader, struct value value, uint8_t *bytes, size_t size)
{
    if (value.reason)
        return reader_fail(reader, value.reason);
    if (!value.contents)
        return reader_read(reader, value.address, bytes, size);
    if (!is_inside(value, size))
        return reader_fail(reader, OPTIMIZED_OUT);

    for (size_t i = 0; i < size; i++) {
        if (value.contents->known[value.address + i] != 0xff)
            return reader_fail(reader, value.contents->reason);
        bytes[i] = value.contents->bytes[value.address + i];
    }
    return true;
}

bool value_number(struct value_reader *reader, struct value value, uint64_t *number)
{
    size_t size = value.type->kind == TYPE_POINTER ? reader->word_size : value.type->size;
    uint8_t bytes[sizeof *number];

    if (value.type->size == 0 || size > sizeof bytes)
        return reader_fail(reader, value.reason ? value.reason : MALFORMED_DWARF);
    if (!value_read(reader, value, bytes, size))
        return false;

    *number = reader_decode(reader, bytes, size);
    if (value.type->is_signed && value.type->kind != TYPE_POINTER)
        *number = (uint64_t)sign_extend(*number, 8 * (unsigned)size);
    return true;
}

const struct implicit_pointer *value_implicit_pointer(struct value value)
{
    const struct implicit_pointer *pointer = value.contents ? value.contents->pointers : NULL;

    while (pointer && pointer->position != value.address)
        pointer = pointer->next;
    return pointer;
}

/* Steps */

struct value value_dereference(struct value_reader *reader, struct value pointer)
{
    const struct implicit_pointer *implicit = value_implicit_pointer(pointer);
    struct type *type = type_target(reader, pointer.type);
    uint64_t address;

    if (!implicit)
        return value_number(reader, pointer, &address) ? value_at(type, address)
                                                       : value_missing(type, reader->reason);

    struct value target = value_of_entry(implicit->frame, implicit->target);

    target.type = type;
    target.address += implicit->offset;
    return target;
}

struct value value_step(struct value first, uint64_t index)
{
    first.address += index * first.type->size;
    return first;
}

/* In a value that lies in pieces, the rest of its bytes may be missing. */
static struct value read_bit_field(struct value_reader *reader, struct value at,
                                   const struct member *member)
{
    size_t size = (member->bit_offset + (size_t)member->bit_size + 7) / 8;
    uint8_t bytes[sizeof(uint64_t) + 1];
    uint64_t number = 0;

    if (member->bit_size > 64)
        return value_missing(at.type, "it is wider than 64 bits");
    if (at.contents && is_inside(at, size))
        memcpy(bytes, at.contents->bytes + at.address, size);
    else if (!value_read(reader, at, bytes, size))
        return value_missing(at.type, reader->reason);

    for (uint32_t i = 0; i < member->bit_size; i++) {
        uint32_t position =
            member->bit_offset + (reader->big_endian ? i : member->bit_size - 1 - i);
        uint8_t mask = bit_mask(reader, position);

        if (at.contents && !(at.contents->known[at.address + position / 8] & mask))
            return value_missing(at.type, at.contents->reason);
        number = number << 1 | ((bytes[position / 8] & mask) != 0);
    }

    if (at.type->is_signed)
        number = (uint64_t)sign_extend(number, member->bit_size);
    return value_of_number(reader, at.type, number, at.type->is_signed && (int64_t)number < 0);
}

struct value value_member(struct value_reader *reader, struct value whole,
                          const struct member *member)
{
    struct value part = {member->type, whole.contents, whole.address + member->offset,
                         whole.reason};

    if (part.reason)
        return part;
    if (member->bit_size)
        return read_bit_field(reader, part, member);
    if (!member->expression.data)
        return part;

    if (whole.contents)
        part.reason = OPTIMIZED_OUT;
    else if (!locate_virtual_base(reader, member->expression, whole.address, &part.address))
        part.reason = reader->reason;
    return part;
}

/* A class's own members hide those of its bases. */
static bool find_member(struct value_reader *reader, struct value whole, struct text name,
                        unsigned *searched, struct value *found, Dwarf_Die *die)
{
    struct type *type = whole.type;

    type_complete(reader, type);

    for (size_t i = 0; i < type->member_count; i++) {
        if (type->members[i].name.data && text_equal(type->members[i].name, name)) {
            *found = value_member(reader, whole, &type->members[i]);
            *die = type->members[i].die;
            return true;
        }
    }

    for (size_t i = 0; i < type->member_count; i++) {
        if (!type->members[i].name.data && ++*searched < MOST_SEARCHED &&
            find_member(reader, value_member(reader, whole, &type->members[i]), name, searched,
                        found, die))
            return true;
    }
    return false;
}

bool value_find_declared(struct value_reader *reader, struct value whole, struct text name,
                         struct value *found, Dwarf_Die *die)
{
    unsigned searched = 0;

    return find_member(reader, whole, name, &searched, found, die);
}

bool value_find_member(struct value_reader *reader, struct value whole, struct text path,
                       struct value *found)
{
    Dwarf_Die die;

    while (path.size) {
        if (!value_find_declared(reader, whole, text_take_field(&path, '.'), &whole, &die))
            return false;
    }

    *found = whole;
    return true;
}

bool value_member_number(struct value_reader *reader, struct value whole, const char *path,
                         uint64_t *number)
{
    struct value member;

    if (!value_find_member(reader, whole, text_of(path), &member))
        return reader_fail(reader, "its layout is not known");
    return value_number(reader, member, number);
}
