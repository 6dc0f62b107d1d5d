#include "space/mapping_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"

/* Far above any vm.max_map_count in real use. */
#define MOST_MAPPINGS ((size_t)1 << 22)

enum side { LOWER, HIGHER };

struct mapping_node {
    struct mapping_node *children[2]; /* beside the bounds, so that a search reads one cache line */
    struct mapping mapping;
    uint32_t holders;
    int height;
    char strings[];
};

/* Nodes */

static struct mapping_node *create_node(struct mapping mapping)
{
    size_t id_size = mapping.build_id ? strlen(mapping.build_id) + 1 : 0;
    struct mapping_node *node = must_calloc(1, sizeof *node + mapping.name.size + 1 + id_size);

    if (mapping.name.size)
        memcpy(node->strings, mapping.name.data, mapping.name.size);
    if (id_size)
        mapping.build_id = memcpy(node->strings + mapping.name.size + 1, mapping.build_id, id_size);

    mapping.name.data = node->strings;
    node->mapping = mapping;
    node->holders = 1;
    node->height = 1;
    return node;
}

static struct mapping_node *hold(struct mapping_node *node)
{
    if (node)
        node->holders++;
    return node;
}

static void release(struct mapping_node *node)
{
    if (!node || --node->holders)
        return;

    release(node->children[LOWER]);
    release(node->children[HIGHER]);
    free(node);
}

/* Takes over a hold, and gives a node that no other table sees, and so may be changed. */
static struct mapping_node *unshare(struct mapping_node *node)
{
    if (node->holders == 1)
        return node;

    struct mapping_node *copy = create_node(node->mapping);

    copy->children[LOWER] = hold(node->children[LOWER]);
    copy->children[HIGHER] = hold(node->children[HIGHER]);
    copy->height = node->height;
    node->holders--;
    return copy;
}

/* The tree */

static int height_of(const struct mapping_node *node, enum side side)
{
    return node->children[side] ? node->children[side]->height : 0;
}

static struct mapping_node *measure(struct mapping_node *node)
{
    node->height = 1 + MAX_OF(height_of(node, LOWER), height_of(node, HIGHER));
    return node;
}

/* The child on that side takes the node's place. */
static struct mapping_node *rotate(struct mapping_node *node, enum side side)
{
    node = unshare(node);

    struct mapping_node *child = unshare(node->children[side]);

    node->children[side] = child->children[!side];
    child->children[!side] = measure(node);
    return measure(child);
}

static struct mapping_node *balance(struct mapping_node *node)
{
    enum side tall = height_of(node, HIGHER) > height_of(node, LOWER);

    if (height_of(node, tall) - height_of(node, !tall) < 2)
        return measure(node);

    if (height_of(node->children[tall], !tall) > height_of(node->children[tall], tall))
        node->children[tall] = rotate(node->children[tall], !tall);
    return rotate(node, tall);
}

static struct mapping_node *insert(struct mapping_node *node, struct mapping_node *added)
{
    if (!node)
        return added;

    enum side side = added->mapping.start > node->mapping.start;

    node = unshare(node);
    node->children[side] = insert(node->children[side], added);
    return balance(node);
}

/* Unlinks the node that starts there, which must exist, and hands it over unshared. */
static struct mapping_node *detach(struct mapping_node *node, uint64_t start,
                                   struct mapping_node **detached)
{
    node = unshare(node);

    if (start != node->mapping.start) {
        enum side side = start > node->mapping.start;

        node->children[side] = detach(node->children[side], start, detached);
        return balance(node);
    }

    struct mapping_node *lower = take_pointer(&node->children[LOWER]);
    struct mapping_node *higher = take_pointer(&node->children[HIGHER]);
    struct mapping_node *next = higher;

    *detached = node;
    if (!higher)
        return lower;

    while (next->children[LOWER])
        next = next->children[LOWER];

    higher = detach(higher, next->mapping.start, &next);
    next->children[LOWER] = lower;
    next->children[HIGHER] = higher;
    return balance(next);
}

/* The table */

void mapping_table_deinit(struct mapping_table *table)
{
    release(table->root);
    *table = (struct mapping_table){0};
}

struct mapping_table mapping_table_copy(const struct mapping_table *table)
{
    return (struct mapping_table){hold(table->root), table->count};
}

const struct mapping *mapping_table_from(const struct mapping_table *table, uint64_t address)
{
    const struct mapping *found = NULL;

    for (const struct mapping_node *node = table->root; node;) {
        if (node->mapping.limit > address)
            found = &node->mapping;
        node = node->children[node->mapping.limit <= address];
    }
    return found;
}

const struct mapping *mapping_table_before(const struct mapping_table *table, uint64_t address)
{
    const struct mapping *found = NULL;

    for (const struct mapping_node *node = table->root; node;) {
        if (node->mapping.start < address)
            found = &node->mapping;
        node = node->children[node->mapping.start < address];
    }
    return found;
}

const struct mapping *mapping_table_find(const struct mapping_table *table, uint64_t address)
{
    const struct mapping *mapping = mapping_table_from(table, address);

    return mapping && mapping->start <= address ? mapping : NULL;
}

static void link_node(struct mapping_table *table, struct mapping_node *node)
{
    table->root = insert(table->root, node);
    table->count++;
}

bool mapping_table_cut(struct mapping_table *table, uint64_t start, uint64_t limit)
{
    const struct mapping *overlapped;
    bool has_cut = false;

    while (start < limit && (overlapped = mapping_table_from(table, start)) &&
           overlapped->start < limit) {
        struct mapping_node *node;

        table->root = detach(table->root, overlapped->start, &node);
        table->count--;

        struct mapping below = node->mapping;
        struct mapping above = node->mapping;

        below.limit = start;
        above.offset += limit - above.start;
        above.start = limit;
        if (below.start < below.limit)
            link_node(table, create_node(below));
        if (above.start < above.limit)
            link_node(table, create_node(above));

        release(node);
        has_cut = true;
    }
    return has_cut;
}

void mapping_table_add(struct mapping_table *table, struct mapping mapping)
{
    if (mapping.start >= mapping.limit)
        return;

    /* First, since its strings may be those of a mapping that it replaces. */
    struct mapping_node *node = create_node(mapping);

    mapping_table_cut(table, mapping.start, mapping.limit);
    link_node(table, node);
}

bool mapping_table_add_apart(struct mapping_table *table, struct mapping mapping,
                             struct error *error)
{
    const struct mapping *next = mapping_table_from(table, mapping.start);

    /* The kernel writes a page at a time, and repeats a mapping that grew in between. */
    if (next && next->start == mapping.start && next->offset == mapping.offset &&
        mapping_same_file(next, &mapping)) {
        mapping_table_cut(table, next->start, next->limit);
        next = mapping_table_from(table, mapping.start);
    }

    if (next && next->start < mapping.limit)
        return FAIL(error, "mappings overlap at 0x%" PRIx64 "; are they of several processes?",
                    MAX_OF(next->start, mapping.start));

    mapping_table_add(table, mapping);
    return true;
}

/* A maps file */

/* Tells a damaged mapping from a title, a prompt or a field of smaps. */
static bool starts_with_range(struct text line)
{
    uint64_t ignored;

    line = text_trim(line);
    return line.size && text_take_hex(&line, &ignored) && text_take_prefix(&line, "-") &&
           text_take_hex(&line, &ignored) && ignored > 0xfff;
}

bool mapping_table_read(struct mapping_table *table, struct line_reader *reader,
                        struct error *error)
{
    size_t first_damaged = 0;
    size_t listed = 0; /* a repeated mapping takes no room in the table */
    struct mapping mapping;
    struct line line;

    while (line_reader_next(reader, &line)) {
        if (listed == MOST_MAPPINGS)
            return FAIL_AS(error, ERROR_LIMIT, "%s: more than the limit of %zu mappings",
                           reader->name, MOST_MAPPINGS);

        if (starts_with_range(text_skip(line.text, text_find(line.text, "\r"))))
            return FAIL(error, "%s: its lines end in CR alone; convert them with tr '\\r' '\\n'",
                        reader->name);

        if (!line.overlong && mapping_parse(line.text, &mapping) && mapping.start < mapping.limit) {
            listed++;
            if (!mapping_table_add_apart(table, mapping, error)) {
                error_prefix(error, reader->name);
                return false;
            }
        } else if (!first_damaged && starts_with_range(line.text)) {
            first_damaged = reader->number;
        }
    }

    if (!line_reader_check(reader, error))
        return false;
    if (table->count == 0)
        return FAIL(error, "%s: holds no mapping as /proc/PID/maps spells them", reader->name);
    if (first_damaged)
        report_warning("%s: line %zu is a damaged mapping; any such line is left out", reader->name,
                       first_damaged);
    return true;
}
