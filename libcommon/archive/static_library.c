#include "archive/static_library.h"

#include <limits.h>

#include "base/memory.h"

#define MAGIC "!<arch>\n"
#define AIX_MAGIC "<bigaf>\n"
#define MAGIC_SIZE 8
#define HEADER_END "`\n"

#define HEADER_SIZE 60
#define NAME_FIELD_SIZE 16
#define SIZE_FIELD 48
#define SIZE_FIELD_SIZE 10

#define AIX_HEADER_SIZE 112
#define AIX_FIRST_MEMBER 68
#define AIX_LAST_MEMBER 88
#define AIX_NUMBER_SIZE 20

struct walk {
    struct span library;
    library_visitor *visit;
    void *context;
};

static struct text text_at(struct span bytes, uint64_t offset, uint64_t size)
{
    struct span part = span_part(bytes, offset, size);

    return (struct text){(const char *)part.data, part.size};
}

static bool number_at(struct span bytes, uint64_t offset, uint64_t size, uint64_t *number)
{
    return text_parse_decimal(text_trim(text_at(bytes, offset, size)), number);
}

static void offer(const struct walk *walk, struct text name, struct span contents)
{
    AUTO_FREE char *copy = text_copy(text_head(name, PATH_MAX));

    if (!text_starts_with(name, "__.SYMDEF"))
        walk->visit(walk->context, copy, contents);
}

static bool walk_aix(const struct walk *walk)
{
    uint64_t offset;
    uint64_t last;

    if (!number_at(walk->library, AIX_FIRST_MEMBER, AIX_NUMBER_SIZE, &offset) ||
        !number_at(walk->library, AIX_LAST_MEMBER, AIX_NUMBER_SIZE, &last))
        return false;

    /* The headers are a linked list, which could run in a circle. */
    for (size_t left = walk->library.size / AIX_HEADER_SIZE; offset && left; left--) {
        struct span member = span_from(walk->library, offset);
        bool is_last = offset == last;
        uint64_t size;
        uint64_t name_size;

        if (!number_at(member, 0, AIX_NUMBER_SIZE, &size) ||
            !number_at(member, AIX_NUMBER_SIZE, AIX_NUMBER_SIZE, &offset) ||
            !number_at(member, AIX_HEADER_SIZE - 4, 4, &name_size))
            return false;

        struct span contents = span_part(
            member, AIX_HEADER_SIZE + name_size + name_size % 2 + strlen(HEADER_END), size);

        if (!contents.data)
            return false;

        offer(walk, text_at(member, AIX_HEADER_SIZE, name_size), contents);
        if (is_last)
            return true;
    }
    return offset == 0;
}

/* GNU keeps a long name in its table, and BSD before the contents. */
static bool offer_by_field(const struct walk *walk, struct text field, struct text long_names,
                           struct span contents)
{
    struct text name = field;
    uint64_t number;

    if (text_starts_with(field, "/") && text_parse_decimal(text_skip(field, 1), &number)) {
        if (number >= long_names.size)
            return false;
        field = text_head(text_skip(long_names, number), PATH_MAX);
        name = text_take_field(&field, '\n');
    } else if (text_starts_with(field, "#1/") && text_parse_decimal(text_skip(field, 3), &number)) {
        if (number > contents.size)
            return false;
        name = text_at(contents, 0, number);
        contents = span_from(contents, number);
    }

    name.size -= text_ends_with(name, "/");
    offer(walk, name, contents);
    return true;
}

static bool walk_unix(const struct walk *walk)
{
    struct text long_names = {0};

    for (uint64_t offset = MAGIC_SIZE, size; offset < walk->library.size;
         offset += HEADER_SIZE + size + size % 2) {
        struct span member = span_from(walk->library, offset);

        if (!text_is(text_at(member, HEADER_SIZE - 2, 2), HEADER_END) ||
            !number_at(member, SIZE_FIELD, SIZE_FIELD_SIZE, &size))
            return false;

        struct text field = text_trim(text_at(member, 0, NAME_FIELD_SIZE));
        struct span contents = span_part(member, HEADER_SIZE, size);

        if (!contents.data)
            return false;

        if (text_is(field, "//"))
            long_names = text_at(contents, 0, size);
        else if (!text_is(field, "/") && !text_is(field, "/SYM64/") &&
                 !offer_by_field(walk, field, long_names, contents))
            return false;
    }
    return true;
}

bool is_static_library(struct span bytes)
{
    return span_starts_with(bytes, MAGIC, MAGIC_SIZE) ||
           span_starts_with(bytes, AIX_MAGIC, MAGIC_SIZE);
}

bool static_library_visit(struct span library, library_visitor *visit, void *context,
                          struct error *error)
{
    struct walk walk = {library, visit, context};
    bool is_aix = span_starts_with(library, AIX_MAGIC, MAGIC_SIZE);

    return (is_static_library(library) && (is_aix ? walk_aix(&walk) : walk_unix(&walk))) ||
           FAIL(error, "truncated or malformed ar archive");
}
