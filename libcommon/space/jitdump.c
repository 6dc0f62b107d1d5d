#include "space/jitdump.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sort.h"
#include "debuginfo/cfi.h"

#define MAGIC "JiTD"
#define SWAPPED_MAGIC "DTiJ"
#define HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_ARCH_TIMESTAMP 1

/* V8 fills its header's padding so, and adds the size of an ELF header to each line's address. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_SHIFT 0x40

#define SAME_SOURCE "\xff"

enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO, JIT_CODE_CLOSE, JIT_CODE_UNWINDING_INFO };

struct record {
    uint32_t kind, size;
    uint64_t time;
    struct cursor body;
};

/* A function's lines and unwind rules */

struct line_row {
    uint64_t address;
    struct frame frame;
};

struct details {
    struct {
        struct line_row *items;
        size_t count, capacity;
    } rows;
    struct cfi cfi;
};

static void find_line(void *state, uint64_t address, struct resolution *resolution)
{
    const struct details *details = state;
    const struct line_row *rows = details->rows.items;
    size_t count = count_keys_up_to(rows, details->rows.count, sizeof *rows, address);

    if (count)
        *resolution_add_frame(resolution) = rows[count - 1].frame;
}

static bool find_row(void *state, uint64_t address, struct frame_row *row)
{
    return cfi_find_row(&((struct details *)state)->cfi, address, row);
}

static void close_details(void *state)
{
    struct details *details = state;

    cfi_deinit(&details->cfi);
    free(details->rows.items);
    free(details);
}

static const struct module_kind details_kind = {find_line, find_row, close_details};

static void read_lines(const struct jitdump *dump, struct cursor body, uint64_t function_address,
                       struct details *details)
{
    struct text source = {0};

    if (cursor_u64(&body) != function_address)
        return;

    for (uint64_t count = cursor_u64(&body); count; count--) {
        struct line_row row = {cursor_u64(&body) - (dump->is_of_v8 ? V8_LINE_SHIFT : 0)};
        int32_t line = (int32_t)cursor_u32(&body);
        int32_t place = (int32_t)cursor_u32(&body);
        struct text name = cursor_string(&body);

        if (body.failed)
            break;
        if (!text_is(name, SAME_SOURCE) && !text_equal(name, source))
            source = name.size ? arena_copy(&dump->code->names, name) : (struct text){0};

        row.frame = (struct frame){.source = source, .line = (uint32_t)MAX_OF(line, 0)};
        *(dump->is_of_v8 ? &row.frame.column : &row.frame.discriminator) =
            (uint32_t)MAX_OF(place, 0);
        *ARRAY_PUSH(&details->rows) = row;
    }
    sort_by_key(details->rows.items, details->rows.count, sizeof *details->rows.items);
}

/* .eh_frame comes before its header, whatever the specification says, and follows the code. */
static void read_unwinding(const struct jitdump *dump, struct cursor body,
                           const struct jit_function *function, struct details *details)
{
    uint64_t size = cursor_u64(&body);
    uint64_t header_size = cursor_u64(&body);

    cursor_skip(&body, sizeof(uint64_t));

    struct span table = span_part(cursor_span(&body, size), 0, size - header_size);

    if (!table.size || !dump->target.arch->unwind)
        return;

    table.data = memcpy(arena_alloc(&dump->code->names, table.size), table.data, table.size);
    details->cfi = (struct cfi){
        dump->target, RULES_EH_FRAME, {function->address + ((function->size + 7) & ~7ULL), table}};
}

/* Records */

/* False when it is not all there. */
static bool read_record(const struct jitdump *dump, struct span file, uint64_t position,
                        struct record *record)
{
    struct cursor cursor = cursor_over(span_from(file, position), dump->target.big_endian);

    record->kind = cursor_u32(&cursor);
    record->size = cursor_u32(&cursor);
    record->time = cursor_u64(&cursor);
    record->body = cursor_over(
        cursor_span(&cursor, MAX_OF(record->size, RECORD_HEADER_SIZE) - RECORD_HEADER_SIZE),
        cursor.big_endian);
    return !cursor.failed;
}

static void add_details(struct jitdump *dump, struct span file, struct jit_function *function)
{
    struct details details = {0};
    struct record record;

    if (dump->lines && read_record(dump, file, dump->lines, &record))
        read_lines(dump, record.body, function->address, &details);
    if (dump->unwinding && read_record(dump, file, dump->unwinding, &record))
        read_unwinding(dump, record.body, function, &details);
    dump->lines = dump->unwinding = 0;

    if (details.rows.count || details.cfi.table.bytes.size) {
        function->kind = &details_kind;
        function->details = memcpy(must_alloc(sizeof details), &details, sizeof details);
    }
}

static bool load_function(struct jitdump *dump, struct span file, struct cursor body)
{
    struct jit_function function = {0};

    cursor_skip(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */
    function.address = cursor_u64(&body);
    function.size = cursor_u64(&body);

    uint64_t index = cursor_u64(&body);

    function.name = cursor_string(&body);
    if (body.failed)
        return false;
    if (!function.name.size)
        function.name.data = NULL;

    add_details(dump, file, &function);
    if (jit_code_add(dump->code, function))
        number_map_put(&dump->by_index, index, dump->code->functions.count);
    else if (function.details)
        close_details(function.details);
    return true;
}

static bool move_function(struct jitdump *dump, struct cursor body)
{
    cursor_skip(&body, 2 * sizeof(uint32_t) + 2 * sizeof(uint64_t)); /* pid, tid, vma, from */

    uint64_t address = cursor_u64(&body);

    cursor_skip(&body, sizeof(uint64_t));

    uint64_t position = number_map_get(&dump->by_index, cursor_u64(&body));

    if (position && !body.failed)
        jit_code_move(dump->code, position - 1, address);
    return !body.failed;
}

static bool take_record(struct jitdump *dump, struct span file, const struct record *record)
{
    if (record->kind == JIT_CODE_LOAD)
        return load_function(dump, file, record->body);
    if (record->kind == JIT_CODE_MOVE)
        return move_function(dump, record->body);

    if (record->kind == JIT_CODE_DEBUG_INFO)
        dump->lines = dump->position;
    else if (record->kind == JIT_CODE_UNWINDING_INFO)
        dump->unwinding = dump->position;
    return record->size >= RECORD_HEADER_SIZE;
}

bool jitdump_read_until(struct jitdump *dump, struct span file, uint64_t time, uint64_t *next_time,
                        struct error *error)
{
    struct record record;

    *next_time = UINT64_MAX;
    for (; read_record(dump, file, dump->position, &record); dump->position += record.size) {
        if (record.kind <= JIT_CODE_MOVE && record.time > time) {
            *next_time = record.time;
            break;
        }
        if (!take_record(dump, file, &record))
            return FAIL(error, "is damaged at byte %" PRIu64, dump->position);
    }
    return true;
}

/* The file */

static bool machine_is_64(uint16_t machine)
{
    return machine != EM_386 && machine != EM_ARM;
}

bool jitdump_read_header(struct jitdump *dump, struct span file, struct error *error)
{
    bool big_endian = span_starts_with(file, MAGIC, strlen(MAGIC));
    struct cursor cursor = cursor_over(span_from(file, strlen(MAGIC)), big_endian);
    uint32_t version = cursor_u32(&cursor);
    uint32_t size = cursor_u32(&cursor);
    uint16_t machine = (uint16_t)cursor_u32(&cursor);

    dump->is_of_v8 = cursor_u32(&cursor) == V8_PADDING;
    cursor_skip(&cursor, sizeof(uint32_t) + sizeof(uint64_t)); /* pid, time */
    dump->counts_cycles = cursor_u64(&cursor) & FLAG_ARCH_TIMESTAMP;

    if (cursor.failed)
        return FAIL(error, "ends inside its header");
    if (size < HEADER_SIZE ||
        (!big_endian && !span_starts_with(file, SWAPPED_MAGIC, strlen(SWAPPED_MAGIC))))
        return FAIL(error, "not a jitdump");
    if (version > 2)
        return FAIL_UNSUPPORTED(error, "version %u of the jitdump format is not supported",
                                version);

    dump->target =
        (struct frame_target){arch_for_machine(machine), machine_is_64(machine), big_endian};
    dump->position = size;
    module_set_machine(dump->code->object.module, machine);
    return true;
}

bool jitdump_is_named(struct text path)
{
    if (!text_ends_with(path, ".dump"))
        return false;

    const char *slash = memrchr(path.data, '/', path.size);
    struct text name = text_skip(path, slash ? (size_t)(slash - path.data) : path.size);
    uint64_t pid;

    return text_take_prefix(&name, "/jit-") && text_take_decimal(&name, &pid);
}

void jitdump_deinit(struct jitdump *dump)
{
    number_map_deinit(&dump->by_index);
}
