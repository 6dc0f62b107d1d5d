#include "space/mapping.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "base/buffer.h"

#define DELETED " (deleted)"
#define ESCAPED_NEWLINE "\\012"

static bool parse_permissions(struct text word, unsigned *flags)
{
    static const unsigned bits[] = {MAPPING_READ, MAPPING_WRITE, MAPPING_EXECUTE};
    unsigned found = MAPPING_HAS_PERMISSIONS;

    if (word.size != 3 && word.size != 4)
        return false;

    for (size_t i = 0; i < COUNT_OF(bits); i++) {
        if (tolower((unsigned char)word.data[i]) == "rwx"[i])
            found |= bits[i];
        else if (word.data[i] != '-')
            return false;
    }

    int sharing = word.size == 4 ? tolower((unsigned char)word.data[3]) : 'p';

    if (sharing != 'p' && sharing != 's' && sharing != '-')
        return false;

    *flags = found | (sharing == 's' ? MAPPING_SHARED : 0);
    return true;
}

static bool take_device_and_inode(struct text *line, struct mapping *mapping)
{
    struct text rest = *line;
    struct text device = text_take_word(&rest);
    uint64_t major;
    uint64_t minor;

    if (!text_take_hex(&device, &major) || !text_take_prefix(&device, ":") ||
        !text_parse_hex(device, &minor) ||
        !text_parse_decimal(text_take_word(&rest), &mapping->inode))
        return false;

    mapping->device = makedev(major, minor);
    mapping->flags |= mapping->inode ? 0 : MAPPING_NO_INODE;
    *line = rest;
    return true;
}

bool mapping_parse(struct text line, struct mapping *mapping)
{
    struct text range = text_take_word(&line);
    struct text word = text_take_word(&line);

    *mapping = (struct mapping){0};
    if (!text_take_hex(&range, &mapping->start) || !text_take_prefix(&range, "-") ||
        !text_parse_hex(range, &mapping->limit))
        return false;

    if (parse_permissions(word, &mapping->flags))
        word = text_take_word(&line);
    if (!text_parse_hex(word, &mapping->offset))
        return false;

    if (!take_device_and_inode(&line, mapping))
        mapping->inode = 0;
    mapping->name = text_trim(line);
    return !mapping->name.size || !memchr(mapping->name.data, '\0', mapping->name.size);
}

bool mapping_has_file(const struct mapping *mapping)
{
    /* Shared and huge anonymous memory have names like those of files. */
    static const char *const not_files[] = {"[",         "anon_inode:", "//anon", "/anon_hugepage ",
                                            "/dev/zero", "socket:",     "/SYSV",  NULL};

    return mapping->name.size && !text_starts_with_any(mapping->name, not_files);
}

bool mapping_is_vdso(const struct mapping *mapping)
{
    return text_is(mapping->name, VDSO_NAME);
}

bool mapping_is_deleted(const struct mapping *mapping)
{
    return text_ends_with(mapping->name, DELETED);
}

bool mapping_may_execute(const struct mapping *mapping)
{
    return mapping->flags & MAPPING_EXECUTE || !(mapping->flags & MAPPING_HAS_PERMISSIONS);
}

bool mapping_same_file(const struct mapping *a, const struct mapping *b)
{
    return a->device == b->device && a->inode == b->inode && a->generation == b->generation &&
           text_equal(a->name, b->name) && text_equal(text_of(a->build_id), text_of(b->build_id));
}

char *mapping_path(const struct mapping *mapping)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    struct text rest = mapping->name;

    if (mapping_is_deleted(mapping))
        rest.size -= strlen(DELETED);

    while (rest.size) {
        size_t plain = text_find(rest, ESCAPED_NEWLINE);

        buffer_add_text(&path, text_head(rest, plain));
        rest = text_skip(rest, plain);
        if (text_take_prefix(&rest, ESCAPED_NEWLINE))
            buffer_add_char(&path, '\n');
    }
    return text_copy(buffer_text(&path));
}
