#include "space/mapping.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/report.h"
#include "base/sort.h"

#define DELETED " (deleted)"
#define ESCAPED_NEWLINE "\\012"

/* Far above any vm.max_map_count in real use. */
#define MOST_MAPPINGS ((size_t)1 << 22)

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

void mapping_list_add(struct mapping_list *list, struct mapping mapping)
{
    mapping.name = arena_copy(&list->names, mapping.name.data ? mapping.name : text_of(""));
    if (mapping.build_id)
        mapping.build_id = arena_copy(&list->names, text_of(mapping.build_id)).data;
    *ARRAY_PUSH(list) = mapping;
}

void mapping_list_overlay(struct mapping_list *list, struct mapping mapping)
{
    if (mapping.start >= mapping.limit)
        return;

    size_t first = count_keys_up_to(list->items, list->count, sizeof mapping, mapping.start);
    size_t end = count_keys_up_to(list->items, list->count, sizeof mapping, mapping.limit - 1);
    struct mapping pieces[3];
    size_t count = 0;

    if (first && list->items[first - 1].limit > mapping.start)
        first--;

    if (first < end && list->items[first].start < mapping.start) {
        pieces[count] = list->items[first];
        pieces[count++].limit = mapping.start;
    }

    mapping_list_add(list, mapping);
    pieces[count++] = list->items[--list->count];

    if (first < end && list->items[end - 1].limit > mapping.limit) {
        pieces[count] = list->items[end - 1];
        pieces[count].offset += mapping.limit - pieces[count].start;
        pieces[count++].start = mapping.limit;
    }

    list->items = array_reserve(list->items, &list->capacity, list->count + count, sizeof mapping);
    memmove(list->items + first + count, list->items + end, (list->count - end) * sizeof mapping);
    memcpy(list->items + first, pieces, count * sizeof mapping);
    list->count += count - (end - first);
}

bool mapping_list_overlaps(const struct mapping_list *list, uint64_t start, uint64_t limit)
{
    size_t count = count_keys_up_to(list->items, list->count, sizeof *list->items, limit - 1);

    return start < limit && count && list->items[count - 1].limit > start;
}

void mapping_list_cut(struct mapping_list *list, uint64_t start, uint64_t limit)
{
    if (start >= limit)
        return;

    mapping_list_overlay(list, (struct mapping){start, limit});

    size_t next = count_keys_up_to(list->items, list->count, sizeof *list->items, start);

    memmove(list->items + next - 1, list->items + next, (list->count - next) * sizeof *list->items);
    list->count--;
}

void mapping_list_deinit(struct mapping_list *list)
{
    free(list->items);
    arena_deinit(&list->names);
    *list = (struct mapping_list){0};
}

bool mapping_list_sort(struct mapping_list *list, struct error *error)
{
    size_t kept = 0;

    sort_by_key(list->items, list->count, sizeof *list->items);

    for (size_t i = 0; i < list->count; i++) {
        const struct mapping *next = &list->items[i];
        const struct mapping *last = kept ? &list->items[kept - 1] : NULL;

        /* The kernel writes a page at a time, and repeats a mapping that grew in between. */
        if (last && last->start == next->start && mapping_same_file(last, next) &&
            last->offset == next->offset)
            kept--;
        else if (last && last->limit > next->start)
            return FAIL(error, "mappings overlap at 0x%" PRIx64 "; are they of several processes?",
                        next->start);

        list->items[kept++] = *next;
    }

    list->count = kept;
    return true;
}

/* Tells a damaged mapping from a title, a prompt or a field of smaps. */
static bool starts_with_range(struct text line)
{
    uint64_t ignored;

    line = text_trim(line);
    return line.size && text_take_hex(&line, &ignored) && text_take_prefix(&line, "-") &&
           text_take_hex(&line, &ignored) && ignored > 0xfff;
}

bool mapping_list_read(struct mapping_list *list, struct line_reader *reader, struct error *error)
{
    size_t first_damaged = 0;
    struct mapping mapping;
    struct line line;

    while (line_reader_next(reader, &line)) {
        if (list->count == MOST_MAPPINGS)
            return FAIL(error, "%s: more than the limit of %zu mappings", reader->name,
                        MOST_MAPPINGS);

        if (starts_with_range(text_skip(line.text, text_find(line.text, "\r"))))
            return FAIL(error, "%s: its lines end in CR alone; convert them with tr '\\r' '\\n'",
                        reader->name);

        if (!line.overlong && mapping_parse(line.text, &mapping) && mapping.start < mapping.limit)
            mapping_list_add(list, mapping);
        else if (!first_damaged && starts_with_range(line.text))
            first_damaged = reader->number;
    }

    if (!line_reader_check(reader, error))
        return false;
    if (list->count == 0)
        return FAIL(error, "%s: holds no mapping as /proc/PID/maps spells them", reader->name);
    if (first_damaged)
        report_warning("%s: line %zu is a damaged mapping; any such line is left out", reader->name,
                       first_damaged);

    if (mapping_list_sort(list, error))
        return true;

    error_prefix(error, reader->name);
    return false;
}

const struct mapping *mapping_list_find(const struct mapping_list *list, uint64_t address)
{
    size_t count = count_keys_up_to(list->items, list->count, sizeof *list->items, address);

    return count && address < list->items[count - 1].limit ? &list->items[count - 1] : NULL;
}

bool mapping_has_file(const struct mapping *mapping)
{
    /* Shared and huge anonymous memory have names like those of files. */
    static const char *const not_files[] = {"[",         "anon_inode:", "//anon", "/anon_hugepage ",
                                            "/dev/zero", "socket:",     "/SYSV"};

    for (size_t i = 0; i < COUNT_OF(not_files); i++) {
        if (text_starts_with(mapping->name, not_files[i]))
            return false;
    }
    return mapping->name.size > 0;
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
    return a->device == b->device && a->inode == b->inode && text_equal(a->name, b->name) &&
           text_equal(text_of(a->build_id), text_of(b->build_id));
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
