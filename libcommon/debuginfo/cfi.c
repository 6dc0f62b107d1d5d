#include "debuginfo/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"

#define LONGEST_AUGMENTATION 16
#define SEARCH_TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

struct cfi_range {
    uint64_t start, end;
    size_t offset; /* of its entry */
};

void cfi_deinit(struct cfi *cfi)
{
    free(cfi->ranges.items);
    *cfi = (struct cfi){0};
}

/* Pointers */

static uint64_t read_number(struct cursor *cursor, uint8_t encoding, size_t address_size)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    bool is_signed = encoding & DW_EH_PE_signed;

    if ((encoding & 7) == DW_EH_PE_uleb128)
        return cursor_leb128(cursor, is_signed);

    size_t size = encoding & 7 ? sizes[encoding & 7] : address_size;
    uint64_t value = cursor_uint(cursor, size);

    return is_signed && !cursor->failed ? (uint64_t)sign_extend(value, 8 * (unsigned)size) : value;
}

static uint64_t read_pointer(struct frame_table table, struct cursor *cursor, uint8_t encoding,
                             size_t address_size)
{
    uint64_t here =
        table.vaddr + (uint64_t)(cursor->bytes.data - table.bytes.data) + cursor->position;

    if ((encoding & 0x70) == DW_EH_PE_aligned)
        cursor_skip(cursor, -here % address_size);

    uint64_t value = read_number(cursor, encoding, address_size);

    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        value += here;
    else if ((encoding & 0x70) == DW_EH_PE_datarel)
        value += table.vaddr;
    return address_size == 4 ? (uint32_t)value : value;
}

uint64_t cfi_read_vaddr(const struct cfi_entry *entry, struct cursor *cursor)
{
    uint64_t vaddr = read_pointer(entry->cfi->table, cursor, entry->encoding, entry->address_size);

    return (entry->cfi->target.arch->thumb_bit ? vaddr & ~UINT64_C(1) : vaddr) + entry->cfi->shift;
}

/* Entries */

struct record {
    struct cursor body; /* just after the ID */
    bool is_cie;
    uint64_t cie_offset, next;
};

/* False at the end of the table. */
static bool read_record(const struct cfi *cfi, uint64_t offset, struct record *record)
{
    struct cursor cursor = cursor_over(cfi->table.bytes, cfi->target.big_endian);
    bool is_debug_frame = cfi->source == RULES_DEBUG_FRAME;

    cursor_seek(&cursor, offset);

    uint64_t length = cursor_u32(&cursor);
    size_t id_size = length == UINT32_MAX && is_debug_frame ? 8 : 4;

    if (length == UINT32_MAX)
        length = cursor_u64(&cursor);

    uint64_t id_offset = cursor.position;

    record->body = cursor_over(cursor_span(&cursor, length), cursor.big_endian);
    record->next = cursor.position;

    uint64_t id = cursor_uint(&record->body, id_size);

    record->is_cie = is_debug_frame ? id == UINT64_MAX >> (64 - 8 * id_size) : id == 0;
    record->cie_offset = is_debug_frame ? id : id_offset - id;

    /* A length of 0 ends .eh_frame, and is padding in .debug_frame. */
    return !cursor.failed && (length || is_debug_frame);
}

static void read_augmentation(struct cfi_entry *entry, struct text letters, struct cursor data)
{
    for (size_t i = 0; i < letters.size; i++) {
        if (letters.data[i] == 'R') {
            entry->encoding = cursor_u8(&data);
        } else if (letters.data[i] == 'L') {
            cursor_skip(&data, 1);
        } else if (letters.data[i] == 'P') {
            uint8_t encoding = cursor_u8(&data);

            read_pointer(entry->cfi->table, &data, encoding, entry->address_size);
        } else if (letters.data[i] == 'S') {
            entry->is_signal_frame = true;
        }
    }
}

static bool read_cie(struct cfi_entry *entry, uint64_t offset, bool *has_data)
{
    struct record record;
    struct cursor *body = &record.body;

    if (!read_record(entry->cfi, offset, &record) || !record.is_cie)
        return false;

    uint8_t version = cursor_u8(body);
    struct span rest = span_from(body->bytes, body->position);
    struct text letters =
        span_string(span_part(rest, 0, MIN_OF(rest.size, LONGEST_AUGMENTATION)), 0);

    if (!letters.data)
        return false;

    cursor_skip(body, letters.size + 1);
    if (version >= 4) {
        entry->address_size = cursor_u8(body);
        cursor_skip(body, 1);
    }

    entry->code_alignment = cursor_uleb128(body);
    entry->data_alignment = cursor_sleb128(body);
    entry->return_column = version == 1 ? cursor_u8(body) : cursor_uleb128(body);

    struct span data = {0};

    *has_data = text_take_prefix(&letters, "z");
    if (*has_data)
        data = cursor_span(body, cursor_uleb128(body));
    else if (letters.size && !text_is(letters, "S"))
        return false;

    if (version > 5 || (entry->address_size != 4 && entry->address_size != 8))
        return false;

    read_augmentation(entry, letters, cursor_over(data, body->big_endian));
    entry->initial_instructions = cursor_span(body, cursor_left(body));
    return !body->failed;
}

static bool read_fde(const struct cfi *cfi, struct record *record, struct cfi_entry *entry)
{
    struct cursor *body = &record->body;
    bool has_data;

    *entry = (struct cfi_entry){cfi, .address_size = cfi->target.is_64 ? 8 : 4};
    if (record->is_cie || body->failed || !read_cie(entry, record->cie_offset, &has_data))
        return false;

    entry->start = cfi_read_vaddr(entry, body);
    entry->end = entry->start + read_number(body, entry->encoding, entry->address_size);
    if (has_data)
        cursor_skip(body, cursor_uleb128(body));

    entry->instructions = cursor_span(body, cursor_left(body));
    return !body->failed;
}

/* Finding an entry */

static void make_index(struct cfi *cfi)
{
    struct cfi_entry entry;
    struct record record;

    if (cfi->is_indexed)
        return;

    /* The entries of code that the linker dropped stay, at 0 or at all ones. */
    for (uint64_t offset = 0; read_record(cfi, offset, &record); offset = record.next) {
        if (read_fde(cfi, &record, &entry) && entry.start - cfi->shift > 1 &&
            entry.start - cfi->shift < entry.end - cfi->shift)
            *ARRAY_PUSH(&cfi->ranges) = (struct cfi_range){entry.start, entry.end, offset};
    }

    sort_by_key(cfi->ranges.items, cfi->ranges.count, sizeof *cfi->ranges.items);
    cfi->is_indexed = true;
}

/* Leaves the cursor at the search table, and gives its length, or 0 when it has none. */
static uint64_t read_header(struct frame_target target, struct frame_table header,
                            struct cursor *cursor, uint64_t *table_vaddr)
{
    size_t address_size = target.is_64 ? 8 : 4;

    *cursor = cursor_over(header.bytes, target.big_endian);
    *table_vaddr = 0;
    if (cursor_u8(cursor) != 1)
        return 0;

    uint8_t pointer_encoding = cursor_u8(cursor);
    uint8_t count_encoding = cursor_u8(cursor);
    uint8_t table_encoding = cursor_u8(cursor);

    *table_vaddr = read_pointer(header, cursor, pointer_encoding, address_size);
    if (count_encoding == DW_EH_PE_omit || table_encoding != SEARCH_TABLE_ENCODING)
        return 0;

    uint64_t count = read_pointer(header, cursor, count_encoding, address_size);

    return count <= cursor_left(cursor) / 8 ? count : 0;
}

uint64_t cfi_table_vaddr(struct frame_target target, struct frame_table header)
{
    struct cursor cursor;
    uint64_t vaddr;

    read_header(target, header, &cursor, &vaddr);
    return vaddr;
}

bool cfi_is_searchable(const struct cfi *cfi)
{
    struct cursor cursor;
    uint64_t ignored;

    return read_header(cfi->target, cfi->header, &cursor, &ignored) > 0;
}

static inline uint64_t search_table_word(const struct cfi *cfi, struct cursor table,
                                         uint64_t number)
{
    cursor_skip(&table, 4 * number);

    uint64_t vaddr = cfi->header.vaddr + (uint64_t)sign_extend(cursor_u32(&table), 32);

    return cfi->target.is_64 ? vaddr : (uint32_t)vaddr;
}

/* The offset of the last entry that starts at or before the vaddr. */
static uint64_t find_offset(struct cfi *cfi, uint64_t vaddr)
{
    struct cursor table;
    uint64_t ignored;
    uint64_t count = read_header(cfi->target, cfi->header, &table, &ignored);
    uint64_t row = 0;

    if (count == 0) {
        make_index(cfi);
        row = count_keys_up_to(cfi->ranges.items, cfi->ranges.count, sizeof *cfi->ranges.items,
                               vaddr);
        return row ? cfi->ranges.items[row - 1].offset : UINT64_MAX;
    }

    for (; count > 1; count -= count / 2)
        row += search_table_word(cfi, table, 2 * (row + count / 2)) <= vaddr ? count / 2 : 0;
    return search_table_word(cfi, table, 2 * row + 1) - cfi->table.vaddr;
}

static bool find_row(struct cfi *cfi, uint64_t vaddr, uint64_t extra_column, struct frame_row *row)
{
    struct cfi_entry entry;
    struct record record;

    if (!cfi->table.bytes.size || !read_record(cfi, find_offset(cfi, vaddr), &record) ||
        !read_fde(cfi, &record, &entry) || vaddr < entry.start || vaddr >= entry.end)
        return false;

    entry.extra_column = extra_column;
    row->cfi = cfi;
    row->cfi_vaddr = vaddr;
    return cfi_run_program(&entry, vaddr, row);
}

bool cfi_find_row(struct cfi *cfi, uint64_t vaddr, struct frame_row *row)
{
    return find_row(cfi, vaddr, 0, row);
}

bool cfi_find_rule(struct cfi *cfi, uint64_t vaddr, uint64_t column, struct rule *rule)
{
    struct frame_row row;

    if (!find_row(cfi, vaddr, column, &row))
        return false;

    *rule = row.registers[REGISTER_EXTRA];
    return true;
}

void cfi_visit(struct cfi *cfi, range_visitor *visit, void *argument)
{
    make_index(cfi);
    for (size_t i = 0; i < cfi->ranges.count; i++)
        visit(argument, cfi->ranges.items[i].start, cfi->ranges.items[i].end);
}

/* It opens with the ID, the version and the augmentation of a CIE, and then comes a sound FDE. */
struct frame_table cfi_find_table(struct frame_target target, struct frame_table segment)
{
    static const char opening[] = "\0\0\0\0\1zR";
    const uint8_t *found = NULL;
    struct cfi_entry entry;
    struct record record;

    for (size_t at = 4; at < segment.bytes.size; at = (size_t)(found - segment.bytes.data) + 1) {
        found = memmem(segment.bytes.data + at, segment.bytes.size - at, opening, sizeof opening);
        if (!found)
            break;

        size_t start = (size_t)(found - segment.bytes.data) - 4;
        struct cfi cfi = {
            target, RULES_EH_FRAME, {segment.vaddr + start, span_from(segment.bytes, start)}};

        if (read_record(&cfi, 0, &record) && read_record(&cfi, record.next, &record) &&
            read_fde(&cfi, &record, &entry))
            return cfi.table;
    }
    return (struct frame_table){0};
}
