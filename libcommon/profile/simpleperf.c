#include "profile/simpleperf.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/sort.h"

enum { DSO_KERNEL, DSO_KERNEL_MODULE, DSO_ELF_FILE, DSO_DEX_FILE, DSO_SYMBOL_MAP_FILE };

/* The fields of the messages FileFeature, Symbol and ElfFile. */
enum { FILE_PATH = 1, FILE_TYPE, FILE_MIN_VADDR, FILE_SYMBOL, FILE_ELF = 6 };
enum { SYMBOL_VADDR = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { ELF_OFFSET_OF_MIN_VADDR = 1 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

struct listed_symbol {
    uint64_t vaddr, size;
    struct text name;
};

struct simpleperf_file {
    struct text path;
    uint64_t type, min_vaddr, min_offset;

    struct listed_symbol *items;
    size_t count, capacity;
};

void simpleperf_files_deinit(struct simpleperf_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].items);

    free(files->items);
    text_map_deinit(&files->by_path);
}

/* The older form */

static bool read_struct(struct cursor cursor, struct simpleperf_file *file)
{
    file->path = cursor_string(&cursor);
    file->type = cursor_u32(&cursor);
    file->min_vaddr = cursor_u64(&cursor);

    for (uint32_t count = cursor_u32(&cursor); count && !cursor.failed; count--) {
        struct listed_symbol *symbol = ARRAY_PUSH(file);

        symbol->vaddr = cursor_u64(&cursor);
        symbol->size = cursor_u32(&cursor);
        symbol->name = cursor_string(&cursor);
    }

    /* The first releases leave it out. */
    file->min_offset =
        file->type == DSO_ELF_FILE && cursor_left(&cursor) ? cursor_u64(&cursor) : file->min_vaddr;
    return !cursor.failed;
}

/* The newer form, a protocol buffer */

struct field {
    uint64_t number, value;
    struct span bytes;
};

static bool next_field(struct cursor *cursor, struct field *field)
{
    if (!cursor_left(cursor))
        return false;

    uint64_t key = cursor_uleb128(cursor);

    *field = (struct field){key >> 3, cursor_uleb128(cursor)};
    if ((key & 7) == WIRE_BYTES)
        field->bytes = cursor_span(cursor, field->value);
    else if ((key & 7) != WIRE_VARINT)
        cursor_fail(cursor);
    return !cursor->failed;
}

static struct field find_field(struct span message, unsigned number)
{
    struct cursor cursor = cursor_over(message, false);
    struct field field;

    while (next_field(&cursor, &field)) {
        if (field.number == number)
            return field;
    }
    return (struct field){0};
}

static bool read_message(struct cursor cursor, struct simpleperf_file *file)
{
    file->path = span_padded_string(find_field(cursor.bytes, FILE_PATH).bytes);
    file->type = find_field(cursor.bytes, FILE_TYPE).value;
    file->min_vaddr = find_field(cursor.bytes, FILE_MIN_VADDR).value;
    file->min_offset =
        find_field(find_field(cursor.bytes, FILE_ELF).bytes, ELF_OFFSET_OF_MIN_VADDR).value;

    for (struct field field; next_field(&cursor, &field);) {
        if (field.number == FILE_SYMBOL)
            *ARRAY_PUSH(file) = (struct listed_symbol){
                find_field(field.bytes, SYMBOL_VADDR).value,
                find_field(field.bytes, SYMBOL_SIZE).value,
                span_padded_string(find_field(field.bytes, SYMBOL_NAME).bytes)};
    }
    return !cursor.failed;
}

/* Both */

bool simpleperf_files_read(struct simpleperf_files *files, unsigned feature, struct span bytes)
{
    for (struct cursor list = cursor_over(bytes, false); cursor_left(&list);) {
        struct cursor entry = cursor_over(cursor_span(&list, cursor_u32(&list)), false);
        struct simpleperf_file file = {0};

        if (!(feature == FEATURE_SIMPLEPERF_FILE ? read_struct : read_message)(entry, &file) ||
            !file.path.size) {
            free(file.items);
            return false;
        }

        sort_by_key(file.items, file.count, sizeof *file.items);
        *ARRAY_PUSH(files) = file;
        *text_map_insert(&files->by_path, file.path) = files->count;
    }
    return true;
}

const struct simpleperf_file *simpleperf_files_find(const struct simpleperf_files *files,
                                                    struct text path)
{
    const uint64_t *position = text_map_find(&files->by_path, path);

    return position ? &files->items[*position - 1] : NULL;
}

bool simpleperf_file_is_generated(const struct simpleperf_file *file)
{
    static const char *const marks[] = {"_jit_app_cache:", "_jit_zygote_cache:", "/TemporaryFile-",
                                        NULL};

    return file->type == DSO_SYMBOL_MAP_FILE || text_contains_any(file->path, marks);
}

bool simpleperf_file_is_never_loaded(const struct simpleperf_file *file)
{
    return file->type == DSO_DEX_FILE || simpleperf_file_is_generated(file);
}

bool simpleperf_file_symbol(const struct simpleperf_file *file, uint64_t number,
                            struct index_symbol *symbol)
{
    bool is_elf = file->type == DSO_ELF_FILE && !simpleperf_file_is_generated(file);
    uint64_t shift = is_elf ? file->min_vaddr - file->min_offset : 0;
    size_t count = count_keys_up_to(file->items, file->count, sizeof *file->items, number + shift);
    const struct listed_symbol *found = count ? &file->items[count - 1] : NULL;

    if (!found || number + shift - found->vaddr >= found->size || !found->name.size ||
        file->type == DSO_KERNEL_MODULE)
        return false;

    *symbol = (struct index_symbol){found->name, .vaddr = found->vaddr - shift, .size = found->size,
                                    .type = SYMBOL_FUNCTION};
    return true;
}

/* It is pairs of strings. One value has a line of "NAME,TYPE,CONFIG" for each event. */
struct text simpleperf_event_name(struct span meta_info, uint32_t type, uint64_t config)
{
    for (struct cursor cursor = cursor_over(meta_info, false); cursor_left(&cursor);) {
        bool is_wanted = text_is(cursor_string(&cursor), "event_type_info");

        for (struct text lines = cursor_string(&cursor); is_wanted && lines.size;) {
            struct text line = text_take_field(&lines, '\n');
            struct text name = text_take_field(&line, ',');
            uint64_t numbers[2];

            if (text_parse_decimal(text_take_field(&line, ','), &numbers[0]) &&
                text_parse_decimal(line, &numbers[1]) && numbers[0] == type && numbers[1] == config)
                return name;
        }
    }
    return (struct text){0};
}
