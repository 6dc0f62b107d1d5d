#include "index/writer.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "base/map.h"
#include "base/sort.h"
#include "cache/cache.h"
#include "index/packed.h"

#define PREFETCH_DISTANCE 8
#define USUAL_SYMBOL_SIZE 20 /* in the two tables together */
#define MOST_RESERVED ((size_t)64 << 20)
#define LARGEST_IMAGE (UINT32_MAX - (UINT32_C(16) << 20))

struct string_slot {
    uint32_t hash, offset;
};

/* Strings */

static uint32_t string_hash(struct text string)
{
    return (uint32_t)index_name_key(string.data, string.size);
}

static void reserve_strings(struct writer *writer, size_t extra)
{
    struct string_slot *old = writer->strings;
    size_t old_capacity = writer->string_capacity;
    size_t capacity = MAX_OF(old_capacity, 64);

    while (capacity / 4 * 3 < writer->string_count + extra)
        capacity *= 2;
    if (capacity == old_capacity)
        return;

    writer->strings = must_realloc(NULL, capacity, sizeof *writer->strings);
    memset(writer->strings, 0, capacity * sizeof *writer->strings);
    writer->string_capacity = capacity;

    for (size_t i = 0; i < old_capacity; i++) {
        size_t at = old[i].hash & (capacity - 1);

        while (old[i].offset && writer->strings[at].offset)
            at = (at + 1) & (capacity - 1);
        if (old[i].offset)
            writer->strings[at] = old[i];
    }
    free(old);
}

struct text writer_string(const struct writer *writer, uint32_t offset)
{
    struct image image = {.bytes = buffer_span(&writer->image), .checked_size = writer->image.size};
    struct text stored;

    return image_string(&image, offset, &stored) ? stored : (struct text){0};
}

/* Room in the table must have been reserved. */
static uint32_t add_hashed_string(struct writer *writer, struct text string, uint32_t hash)
{
    struct string_slot *slot;

    if (!string.data || !writer_fits(writer))
        return 0;

    for (size_t at = hash; (slot = &writer->strings[at & (writer->string_capacity - 1)])->offset;
         at++) {
        if (slot->hash == hash && text_equal(writer_string(writer, slot->offset), string))
            return slot->offset;
    }

    uint32_t size = (uint32_t)string.size;

    *slot = (struct string_slot){hash, (uint32_t)writer->image.size};
    writer->string_count++;
    writer->header.mangled_bytes += starts_as_mangled(string) ? size : 0;

    buffer_add_char(&writer->image, (char)MIN_OF(size, INDEX_LONG_STRING));
    if (size >= INDEX_LONG_STRING)
        buffer_add(&writer->image, &size, sizeof size);
    buffer_add_text(&writer->image, string);
    return slot->offset;
}

uint32_t writer_add_string(struct writer *writer, struct text string)
{
    if (string.size == 0)
        return 0;

    reserve_strings(writer, 1);
    return add_hashed_string(writer, string, string_hash(string));
}

static void prefetch_slot(const struct writer *writer, uint32_t hash)
{
    __builtin_prefetch(&writer->strings[hash & (writer->string_capacity - 1)]);
}

static uint32_t add_bytes(struct writer *writer, const void *bytes, size_t size)
{
    uint32_t offset = (uint32_t)writer->image.size;

    buffer_add(&writer->image, bytes, size);
    return offset;
}

/* The object and its symbols */

static void add_layout(struct writer *writer, const struct elf_layout *layout)
{
    struct index_header *header = &writer->header;
    AUTO_FREE struct stored_section *sections =
        must_calloc(layout->section_count, sizeof *sections);

    header->type = layout->type;
    header->machine = layout->machine;
    header->segment_count = (uint32_t)layout->segment_count;
    header->segments =
        add_bytes(writer, layout->segments, layout->segment_count * sizeof *layout->segments);

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_ALLOC)
            sections[header->section_count++] = (struct stored_section){
                writer_add_string(writer, text_of(section->name)),
                section->type,
                section->flags,
                section->vaddr,
                section->offset,
                section->size,
            };
    }
    header->sections = add_bytes(writer, sections, header->section_count * sizeof *sections);
}

/* A small string table may hold many long names, each the end of another. */
static bool names_may_fit(const struct symbol_set *symbols)
{
    CLEANUP(number_map_deinit) struct number_map seen = {0};
    uint64_t total = 0;

    for (size_t i = 0; i < symbols->count; i++)
        total += symbols->items[i].name.size;

    for (size_t i = 0; i < symbols->count && total > LARGEST_IMAGE; i++) {
        struct text name = symbols->items[i].name;

        if (number_map_get(&seen, (uintptr_t)name.data))
            total -= name.size;
        number_map_put(&seen, (uintptr_t)name.data, 1);
    }
    return total <= LARGEST_IMAGE;
}

static void add_symbols(struct writer *writer, const struct symbol_set *symbols)
{
    size_t count = symbols->count;
    size_t name_bytes = 0;
    AUTO_FREE struct hashed_row *names = must_realloc(NULL, count, sizeof *names);
    AUTO_FREE struct stored_symbol *rows = must_realloc(NULL, count, sizeof *rows);

    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = &symbols->items[i];

        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(symbol[PREFETCH_DISTANCE].name.data);

        names[i] = (struct hashed_row){string_hash(symbol->name), (uint32_t)i};
        rows[i] = (struct stored_symbol){
            .vaddr = symbol->vaddr,
            .size = symbol->size,
            .sizeless_reach = symbol->size ? 0 : (uint32_t)MIN_OF(symbol->reach, UINT32_MAX),
            .outer = (uint32_t)symbol->outer,
            .version = writer_add_string(writer, symbol->version),
            .type = symbol->type,
        };
        name_bytes += symbol->name.size;
    }

    reserve_strings(writer, count);
    buffer_room(&writer->image, MIN_OF(name_bytes + count * USUAL_SYMBOL_SIZE, MOST_RESERVED));

    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_slot(writer, (uint32_t)names[i + PREFETCH_DISTANCE].hash);
        rows[i].name = add_hashed_string(writer, symbols->items[i].name, (uint32_t)names[i].hash);
    }

    sort_by_key(names, count, sizeof *names);
    writer->header.symbols = packed_write(&writer->image, rows, count, SYMBOL_SHAPE);
    writer->header.names = packed_write(&writer->image, names, count, HASHED_SHAPE);
}

void writer_init_bare(struct writer *writer)
{
    struct index_header *header = &writer->header;

    *writer = (struct writer){.lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(header->magic, INDEX_MAGIC, sizeof header->magic);
    header->builder_version = cache_version;
    add_bytes(writer, header, sizeof *header);
}

void writer_init(struct writer *writer, const struct elf_file *binary,
                 const struct symbol_set *symbols)
{
    struct index_header *header = &writer->header;

    writer_init_bare(writer);
    header->flags = (symbols->has_static_table ? INDEX_HAS_SYMTAB : 0) |
                    (binary->debug_only ? 0 : INDEX_FROM_RUNTIME_FILE) |
                    (binary->layout.offsets_rewritten ? INDEX_OFFSETS_REWRITTEN : 0);
    header->build_id = writer_add_string(writer, text_of(binary->build_id));
    add_layout(writer, &binary->layout);

    writer->has_overflowed = !names_may_fit(symbols);
    add_symbols(writer, writer->has_overflowed ? &(struct symbol_set){0} : symbols);
}

void writer_deinit(struct writer *writer)
{
    buffer_deinit(&writer->image);
    free(writer->strings);
    *writer = (struct writer){0};
}

/* Units */

void writer_add_owners(struct writer *writer, const struct step_list *owners, size_t unit_count)
{
    AUTO_FREE uint32_t *no_blocks = must_calloc(unit_count, sizeof *no_blocks);
    struct index_header *header = &writer->header;

    header->owners = packed_write(&writer->image, owners->items, owners->count, OWNER_SHAPE);
    header->units = add_bytes(writer, no_blocks, unit_count * sizeof *no_blocks);
    header->unit_count = (uint32_t)unit_count;
}

static char *block_slot(const struct writer *writer, size_t number)
{
    return writer->image.data + writer->header.units + sizeof(uint32_t) * number;
}

static struct text unit_string(const struct unit *unit, size_t position)
{
    return position < unit->files.count ? unit->files.items[position]
                                        : unit->names.items[position - unit->files.count];
}

static uint32_t *string_offsets(const struct buffer *block)
{
    return (void *)(block->data + sizeof(struct unit_block));
}

/* Does all that needs no lock. Each string's hash stands where its offset is to go. */
static void pack_unit(struct unit *unit, struct buffer *out)
{
    size_t string_count = unit->files.count + unit->names.count;
    struct unit_block block = {
        .file_count = (uint32_t)unit->files.count,
        .name_count = (uint32_t)unit->names.count,
    };

    out->size = 0;
    buffer_room(out, sizeof block + 4 * string_count);
    out->size = sizeof block + 4 * string_count;

    for (uint32_t i = 0; i < unit->scopes.count; i++) {
        uint32_t *parent = &unit->scopes.items[i].parent;

        *parent = *parent ? i + 1 - *parent : 0;
    }

    block.rows = packed_write(out, unit->rows.items, unit->rows.count, ROW_SHAPE);
    block.scopes = packed_write(out, unit->scopes.items, unit->scopes.count, SCOPE_SHAPE);
    block.details = packed_write(out, unit->details.items, unit->details.count, DETAIL_SHAPE);
    block.tail_calls =
        packed_write(out, unit->tail_calls.items, unit->tail_calls.count, TAIL_CALL_SHAPE);
    memcpy(out->data, &block, sizeof block);

    for (size_t i = 0; i < string_count; i++)
        string_offsets(out)[i] = string_hash(unit_string(unit, i));
}

void writer_add_unit(struct writer *writer, size_t number, struct unit *unit, struct buffer *block)
{
    pack_unit(unit, block);

    uint32_t *strings = string_offsets(block);
    size_t count = unit->files.count + unit->names.count;

    pthread_mutex_lock(&writer->lock);
    reserve_strings(writer, count);

    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_slot(writer, strings[i + PREFETCH_DISTANCE]);
        strings[i] = add_hashed_string(writer, unit_string(unit, i), strings[i]);
    }

    if (writer_fits(writer)) {
        uint32_t offset = add_bytes(writer, block->data, block->size);

        memcpy(block_slot(writer, number), &offset, sizeof offset);
    }
    pthread_mutex_unlock(&writer->lock);
}

/* The whole */

bool writer_fits(const struct writer *writer)
{
    return !writer->has_overflowed && writer->image.size <= LARGEST_IMAGE;
}

struct index *writer_snapshot(const struct writer *writer)
{
    struct buffer copy = {0};

    buffer_add(&copy, &writer->header, sizeof writer->header);
    buffer_add_text(&copy, text_skip(buffer_text(&writer->image), sizeof writer->header));
    return index_adopt(&copy);
}

struct index *writer_seal(struct writer *writer, struct hash128 key, const char *path,
                          const char *damage)
{
    struct index_header *header = &writer->header;

    header->key = key;
    header->path = writer_add_string(writer, text_of(path));
    header->damage = writer_add_string(writer, text_of(damage));
    header->salt = hash64(block_slot(writer, 0), sizeof(uint32_t) * header->unit_count, 0);
    memcpy(writer->image.data, header, sizeof *header);

    for (size_t page = 0, size = writer->image.size; page * INDEX_PAGE_SIZE < size; page++) {
        size_t start = page * INDEX_PAGE_SIZE;
        uint64_t sum = index_page_sum(header, writer->image.data + start,
                                      MIN_OF(size - start, INDEX_PAGE_SIZE), page);

        add_bytes(writer, &sum, sizeof sum);
    }
    return index_adopt(&writer->image);
}
