/* libstdc++'s other containers. Their links may be damaged, so every walk is counted. */
#include <dwarf.h>
#include <inttypes.h>

#include "inspect/value_printer.h"

#define TALLEST_TREE 128
#define MOST_ALIGNED 256
#define DEQUE_BLOCK_SIZE 512

enum shape { TREE, HASH_TABLE, LIST, DEQUE, BITS };

static const struct container {
    const char *name;
    enum shape shape;
    bool has_keys;
} containers[] = {
    {"map", TREE, true},
    {"multimap", TREE, true},
    {"set", TREE},
    {"multiset", TREE},
    {"unordered_map", HASH_TABLE, true},
    {"unordered_multimap", HASH_TABLE, true},
    {"unordered_set", HASH_TABLE},
    {"unordered_multiset", HASH_TABLE},
    {"list", LIST},
    {"deque", DEQUE},
    {"vector", BITS},
};

/* The members that hold the count, and the first node or element. */
static const char *const shape_members[][2] = {
    [TREE] = {"_M_t._M_impl._M_node_count", "_M_t._M_impl._M_header._M_left"},
    [HASH_TABLE] = {"_M_h._M_element_count", "_M_h._M_before_begin._M_nxt"},
    [LIST] = {"_M_impl._M_node._M_size", "_M_impl._M_node._M_next"},
    [DEQUE] = {"_M_impl._M_map_size", "_M_impl._M_start._M_cur"},
    [BITS] = {"_M_impl._M_finish._M_offset", "_M_impl._M_start._M_p"},
};

/* How many words of links come before a node's element. */
static const unsigned link_words[] = {[TREE] = 4, [HASH_TABLE] = 1, [LIST] = 2};

enum tree_link { PARENT = 1, LEFT, RIGHT };

struct iterator {
    struct value_reader *reader;
    enum shape shape;
    struct type *element;
    uint64_t count, at;
    uint64_t block, block_end, block_size; /* a deque's: `block` is its slot in the map */
};

static uint64_t alignment_of(struct value_reader *reader, struct type *type, unsigned *steps)
{
    uint64_t alignment = 1;

    if (++*steps > MOST_ALIGNED)
        return alignment;
    if (type->kind == TYPE_ARRAY)
        return alignment_of(reader, type->target, steps);
    if (type->kind != TYPE_STRUCT)
        return MAX_OF(type->kind == TYPE_COMPLEX ? type->size / 2 : type->size, 1);

    type_complete(reader, type);
    if (type->is_incomplete)
        return reader->word_size;

    for (size_t i = 0; i < type->member_count; i++) {
        uint64_t own = alignment_of(reader, type->members[i].type, steps);

        alignment = MAX_OF(alignment, own);
    }
    return MAX_OF(alignment, die_number(&type->die, DW_AT_alignment, 0));
}

static bool read_link(const struct iterator *iterator, uint64_t node, uint64_t index,
                      uint64_t *link)
{
    size_t size = iterator->reader->word_size;

    return reader_read_number(iterator->reader, node + index * size, size, link);
}

static bool advance_in_tree(struct iterator *iterator)
{
    uint64_t next;
    uint64_t right;

    if (!read_link(iterator, iterator->at, RIGHT, &next))
        return false;

    /* The least of the right subtree; or else the first ancestor that it lies to the left of. */
    for (unsigned steps = 0, goes_down = next != 0; steps < TALLEST_TREE; steps++) {
        uint64_t from = goes_down ? next : iterator->at;

        if (!read_link(iterator, from, goes_down ? LEFT : PARENT, &next) ||
            (!goes_down && !read_link(iterator, next, RIGHT, &right)))
            return false;

        iterator->at = goes_down ? from : next;
        if (goes_down ? next == 0 : right != from)
            return true;
    }
    return reader_fail(iterator->reader, NOT_CONSTRUCTED);
}

static bool advance(struct iterator *iterator)
{
    if (iterator->shape == TREE)
        return advance_in_tree(iterator);
    if (iterator->shape == HASH_TABLE || iterator->shape == LIST)
        return read_link(iterator, iterator->at, 0, &iterator->at);
    if (iterator->shape == BITS || (iterator->at += iterator->element->size) != iterator->block_end)
        return true;

    iterator->block += iterator->reader->word_size;
    if (!read_link(iterator, iterator->block, 0, &iterator->at))
        return false;

    iterator->block_end = iterator->at + iterator->block_size;
    return true;
}

static bool count_deque(struct iterator *iterator, struct value deque)
{
    struct value_reader *reader = iterator->reader;
    uint64_t size = iterator->element->size;
    uint64_t last_block;
    uint64_t last_start;
    uint64_t end;

    if (!value_member_number(reader, deque, "_M_impl._M_start._M_node", &iterator->block) ||
        !value_member_number(reader, deque, "_M_impl._M_start._M_last", &iterator->block_end) ||
        !value_member_number(reader, deque, "_M_impl._M_finish._M_node", &last_block) ||
        !value_member_number(reader, deque, "_M_impl._M_finish._M_first", &last_start) ||
        !value_member_number(reader, deque, "_M_impl._M_finish._M_cur", &end))
        return false;

    uint64_t blocks = (last_block - iterator->block) / reader->word_size;

    iterator->block_size = MAX_OF(DEQUE_BLOCK_SIZE / size, 1) * size;
    if (blocks >= iterator->count || end - last_start >= iterator->block_size ||
        iterator->block_end - iterator->at > iterator->block_size)
        return reader_fail(reader, NOT_CONSTRUCTED);

    iterator->count = ((blocks - 1) * iterator->block_size + (end - last_start) +
                       (iterator->block_end - iterator->at)) /
                      size;
    return true;
}

static bool start(struct iterator *iterator, struct value value)
{
    struct value_reader *reader = iterator->reader;
    const char *const *members = shape_members[iterator->shape];
    uint64_t end;

    if (!value_member_number(reader, value, members[0], &iterator->count) ||
        !value_member_number(reader, value, members[1], &iterator->at))
        return false;

    if (iterator->shape == DEQUE)
        return iterator->element->size ? count_deque(iterator, value)
                                       : reader_fail(reader, "incomplete type");
    if (iterator->shape == BITS) {
        if (!value_member_number(reader, value, "_M_impl._M_finish._M_p", &end))
            return false;
        iterator->count += 8 * (end - iterator->at);
    }

    /* Each element takes some memory. */
    return (iterator->count <= space_limit(reader->space) / reader->word_size &&
            (iterator->at || !iterator->count)) ||
           reader_fail(reader, NOT_CONSTRUCTED);
}

static struct value current(const struct iterator *iterator, uint64_t index, uint64_t offset)
{
    uint64_t bits = 8 * (uint64_t)iterator->reader->word_size;
    uint64_t word;

    if (iterator->shape != BITS)
        return value_at(iterator->element, iterator->at + offset);
    if (!read_link(iterator, iterator->at, index / bits, &word))
        return value_missing(iterator->element, iterator->reader->reason);
    return value_of_number(iterator->reader, iterator->element, word >> index % bits & 1, false);
}

static uint64_t element_offset(const struct iterator *iterator)
{
    struct value_reader *reader = iterator->reader;
    unsigned steps = 0;

    if (iterator->shape >= DEQUE)
        return 0;

    /* i386 aligns no number to more than 4 bytes. */
    uint64_t alignment =
        reader->arch->machine == EM_386 ? 4 : alignment_of(reader, iterator->element, &steps);

    return ((uint64_t)link_words[iterator->shape] * reader->word_size + alignment - 1) / alignment *
           alignment;
}

static void print_items(struct printer *printer, const struct container *container,
                        struct iterator *iterator)
{
    uint64_t offset = element_offset(iterator);

    for (uint64_t i = 0; i < iterator->count && print_separator(printer, i); i++) {
        if (i && !advance(iterator)) {
            print_missing(printer);
            break;
        }

        struct value item = current(iterator, i, offset);
        struct value key;

        if (container->has_keys &&
            value_find_member(printer->reader, item, text_of("first"), &key) &&
            value_find_member(printer->reader, item, text_of("second"), &item)) {
            buffer_add_char(printer->out, '[');
            print_value(printer, key);
            buffer_add_string(printer->out, "] = ");
        } else if (container->shape < DEQUE) {
            buffer_format(printer->out, "[%" PRIu64 "] = ", i);
        }
        print_value(printer, item);
    }
}

/* The pair of a map is the second parameter of the tree or the table within it. */
static struct type *element_type(struct value_reader *reader, const struct container *container,
                                 struct value value)
{
    struct value inner;

    if (!container->has_keys)
        return type_parameter(reader, value.type, 0);
    if (!value_find_member(reader, value, text_of(container->shape == TREE ? "_M_t" : "_M_h"),
                           &inner))
        return NULL;
    return type_parameter(reader, inner.type, 1);
}

bool print_cxx_container(struct printer *printer, struct value value)
{
    struct value_reader *reader = printer->reader;
    const struct container *container = containers;
    struct value count;

    while (!is_cxx_class(reader, value.type, container->name)) {
        if (++container == containers + COUNT_OF(containers))
            return false;
    }

    struct iterator iterator = {reader, container->shape, element_type(reader, container, value)};

    if (!iterator.element ||
        !value_find_member(reader, value, text_of(shape_members[container->shape][0]), &count))
        return false;
    if (!start(&iterator, value))
        return print_missing(printer);

    if (container->shape == BITS)
        print_format(printer, "std::vector<bool> of length %" PRIu64, iterator.count);
    else
        print_format(printer, "std::%s with %" PRIu64 " element%s", container->name, iterator.count,
                     iterator.count == 1 ? "" : "s");

    if (iterator.count) {
        buffer_add_string(printer->out, " = {");
        print_items(printer, container, &iterator);
        buffer_add_char(printer->out, '}');
    }
    return true;
}
