#include "kernel/types.h"

#include <errno.h>
#include <inttypes.h>

#include "kernel/query.h"

#define MOST_DEPTH 32

/* Anonymous members that contain one another would otherwise take for ever. */
#define MOST_STEPS 1000000

void type_source_close_pointee(struct type_source **source)
{
    if (*source)
        (*source)->close(*source);
    *source = NULL;
}

struct walk {
    struct type_source *source;
    size_t steps;
    uint64_t type, bit_offset;
    bool is_bit_field;
};

static bool enter_member(struct walk *walk, uint64_t record, struct text name, unsigned depth)
{
    struct type_source *source = walk->source;
    struct type_member member;
    uint64_t position = 0;

    if (depth == MOST_DEPTH || source->resolve(source, &record).kind != TYPE_RECORD)
        return false;

    while (walk->steps++ < MOST_STEPS && source->next_member(source, record, &position, &member)) {
        if (text_equal(member.name, name)) {
            walk->type = member.type;
            walk->is_bit_field = member.is_bit_field;
        } else if (member.name.size || !enter_member(walk, member.type, name, depth + 1)) {
            continue;
        }

        walk->bit_offset += member.bit_offset;
        return true;
    }
    return false;
}

static struct text take_name(struct text *text)
{
    size_t length = 0;

    while (length < text->size && text->data[length] != '.' &&
           is_symbol_character(text->data[length]))
        length++;

    struct text name = text_head(*text, length);

    *text = text_skip(*text, length);
    return name;
}

static bool take_index(struct text *text, uint64_t *index)
{
    return text_take_prefix(text, "[") && text_take_decimal(text, index) && *index <= UINT32_MAX &&
           text_take_prefix(text, "]");
}

static bool is_well_formed(struct text steps)
{
    uint64_t index;

    while (steps.size) {
        if (text_take_prefix(&steps, ".") ? !take_name(&steps).size : !take_index(&steps, &index))
            return false;
    }
    return true;
}

static bool take_step(struct walk *walk, struct text *steps, struct text done, struct error *error)
{
    struct type_facts facts = walk->source->resolve(walk->source, &walk->type);
    uint64_t index = 0;

    if (facts.kind == TYPE_POINTER)
        return FAIL(error, "%.*s is a pointer, so what it leads to has no offset", TEXT_ARGS(done));

    if (text_take_prefix(steps, ".")) {
        struct text name = take_name(steps);

        if (enter_member(walk, walk->type, name, 0))
            return true;
        error_set(error, ENOENT, "%.*s has no member %.*s", TEXT_ARGS(done), TEXT_ARGS(name));
        return false;
    }

    take_index(steps, &index);
    if (facts.element_size == 0)
        return FAIL(error, "%.*s is not an array", TEXT_ARGS(done));
    if (facts.count && index >= facts.count)
        return FAIL(error, "%.*s has only %" PRIu64 " elements", TEXT_ARGS(done), facts.count);

    walk->type = facts.element;
    walk->bit_offset += 8 * index * facts.element_size;
    return true;
}

static bool follow(struct walk *walk, struct text path, struct text steps, struct error *error)
{
    while (steps.size) {
        if (!take_step(walk, &steps, text_head(path, path.size - steps.size), error))
            return false;
    }

    if (walk->is_bit_field || walk->bit_offset % 8)
        return FAIL(error, "a bit-field, at bit %" PRIu64 " of byte 0x%" PRIx64,
                    walk->bit_offset % 8, walk->bit_offset / 8);
    return true;
}

bool member_offset(struct type_source *source, struct text path, bool is_unique, uint64_t *offset,
                   struct error *error)
{
    if (text_take_prefix(&path, "struct ") || text_take_prefix(&path, "union "))
        path = text_trim(path);

    struct text steps = path;
    struct text name = take_name(&steps);
    struct walk walk = {source};
    uint64_t type = 0;
    bool found = false;

    if (!name.size || !steps.size || !is_well_formed(steps))
        return FAIL(error, "not of the form TYPE.MEMBER, as in task_struct.thread.fsbase");

    error_set(error, ENOENT, "no struct, union or typedef is named %.*s", TEXT_ARGS(name));

    while (!(found && is_unique) && source->next_named(source, name, &type)) {
        walk = (struct walk){source, walk.steps, type};

        if (!follow(&walk, path, steps, error)) {
            if (is_unique || error->code != ENOENT)
                return false;
            continue;
        }

        if (found && *offset != walk.bit_offset / 8)
            return FAIL(error,
                        "several types are named %.*s, with it at 0x%" PRIx64 " and 0x%" PRIx64,
                        TEXT_ARGS(name), *offset, walk.bit_offset / 8);
        *offset = walk.bit_offset / 8;
        found = true;
    }
    return found;
}
