#include "debuginfo/line_program.h"

#include <dwarf.h>
#include <stdlib.h>

#define MOST_ENTRY_FORMATS 255
#define EMBEDDED_SOURCE 0x2001 /* DW_LNCT_LLVM_source */

struct decoder {
    struct line_program *program;
    const struct debug_sections *sections;
    struct cursor cursor;
    unsigned offset_size;

    uint8_t instruction_length, line_range, opcode_base;
    int8_t line_base;
    bool default_is_statement;
    struct span argument_counts;
};

void line_program_deinit(struct line_program *program)
{
    free(program->directories.items);
    free(program->files.items);
    free(program->rows.items);
    free(program->statements.items);
    free(program->sequences.items);
    *program = (struct line_program){0};
}

/* The header */

static struct text string_in(struct decoder *decoder, const struct debug_sections *sections,
                             enum debug_section which)
{
    uint64_t offset = cursor_uint(&decoder->cursor, decoder->offset_size);

    return sections ? span_string(sections->bytes[which], offset) : (struct text){0};
}

/* Reads one value into the member of its kind. */
static struct line_file read_form(struct decoder *decoder, uint64_t form)
{
    struct cursor *cursor = &decoder->cursor;

    switch (form) {
    case DW_FORM_string:
        return (struct line_file){.name = cursor_string(cursor)};
    case DW_FORM_line_strp:
        return (struct line_file){.name = string_in(decoder, decoder->sections, DEBUG_LINE_STR)};
    case DW_FORM_strp:
        return (struct line_file){.name = string_in(decoder, decoder->sections, DEBUG_STR)};
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return (struct line_file){.name = string_in(decoder, decoder->sections->alt, DEBUG_STR)};
    case DW_FORM_udata:
        return (struct line_file){.directory = cursor_uleb128(cursor)};
    case DW_FORM_data1:
        return (struct line_file){.directory = cursor_u8(cursor)};
    case DW_FORM_data2:
        return (struct line_file){.directory = cursor_u16(cursor)};
    case DW_FORM_data4:
        return (struct line_file){.directory = cursor_u32(cursor)};
    case DW_FORM_data8:
        return (struct line_file){.directory = cursor_u64(cursor)};
    case DW_FORM_data16:
        cursor_skip(cursor, 16);
        break;
    case DW_FORM_block:
        cursor_skip(cursor, cursor_uleb128(cursor));
        break;
    default:
        cursor_fail(cursor);
    }
    return (struct line_file){0};
}

static void read_version_5_list(struct decoder *decoder, struct line_file_list *list)
{
    struct cursor *cursor = &decoder->cursor;
    uint64_t contents[MOST_ENTRY_FORMATS];
    uint64_t forms[MOST_ENTRY_FORMATS];
    uint8_t format_count = cursor_u8(cursor);

    for (unsigned i = 0; i < format_count; i++) {
        contents[i] = cursor_uleb128(cursor);
        forms[i] = cursor_uleb128(cursor);
    }

    for (uint64_t left = cursor_uleb128(cursor); left && format_count && !cursor->failed; left--) {
        struct line_file entry = {0};

        for (unsigned i = 0; i < format_count; i++) {
            struct line_file value = read_form(decoder, forms[i]);

            if (contents[i] == DW_LNCT_path)
                entry.name = value.name;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.directory = value.directory;
            else if (contents[i] == EMBEDDED_SOURCE)
                entry.contents = value.name;
        }
        *ARRAY_PUSH(list) = entry;
    }
}

static bool read_older_file(struct cursor *cursor, struct line_file_list *files)
{
    struct line_file file = {.name = cursor_string(cursor)};

    if (file.name.size == 0)
        return false;

    file.directory = cursor_uleb128(cursor);
    cursor_uleb128(cursor); /* time */
    cursor_uleb128(cursor); /* size */
    *ARRAY_PUSH(files) = file;
    return true;
}

/* Before version 5 both lists count from 1. */
static void read_older_lists(struct decoder *decoder)
{
    struct line_program *program = decoder->program;

    *ARRAY_PUSH(&program->directories) = (struct line_file){text_of(""), 0};
    *ARRAY_PUSH(&program->files) = (struct line_file){0};

    for (struct text name; (name = cursor_string(&decoder->cursor)).size;)
        *ARRAY_PUSH(&program->directories) = (struct line_file){name, 0};

    while (read_older_file(&decoder->cursor, &program->files))
        continue;
}

static bool read_header(struct decoder *decoder, struct error *error)
{
    struct line_program *program = decoder->program;
    struct cursor *cursor = &decoder->cursor;

    program->version = cursor_u16(cursor);
    if (!cursor->failed && !dwarf_version_check(program->version, error)) {
        error_prefix(error, "line table");
        return false;
    }

    if (program->version >= 5)
        cursor_skip(cursor, 2); /* the sizes of an address and of a segment */

    uint64_t header_size = cursor_uint(cursor, decoder->offset_size);
    uint64_t first_opcode = cursor->position + header_size;

    decoder->instruction_length = cursor_u8(cursor);
    if (program->version >= 4 && cursor_u8(cursor) > 1)
        return FAIL_UNSUPPORTED(error, "line tables for VLIW machines are not supported");

    decoder->default_is_statement = cursor_u8(cursor);
    decoder->line_base = (int8_t)cursor_u8(cursor);
    decoder->line_range = cursor_u8(cursor);
    decoder->opcode_base = cursor_u8(cursor);
    decoder->argument_counts = cursor_span(cursor, (uint64_t)decoder->opcode_base - 1);

    if (program->version >= 5) {
        read_version_5_list(decoder, &program->directories);
        read_version_5_list(decoder, &program->files);
    } else {
        read_older_lists(decoder);
    }

    cursor_seek(cursor, first_opcode);
    return (!cursor->failed && decoder->line_range) || FAIL(error, "malformed line table header");
}

/* The state machine */

struct machine {
    struct line_row row;
    struct line_sequence sequence;
    bool keeps_statement;
};

static struct line_sequence new_sequence(const struct line_program *program)
{
    return (struct line_sequence){.first_row = program->rows.count,
                                  .first_statement = program->statements.count};
}

static void start_sequence(struct machine *machine, const struct decoder *decoder)
{
    machine->row = (struct line_row){.file = 1, .line = 1};
    machine->sequence = new_sequence(decoder->program);
    machine->keeps_statement = decoder->program->keeps_statements && decoder->default_is_statement;
}

static void end_sequence(struct machine *machine, struct line_program *program, uint64_t end)
{
    struct line_sequence *sequence = &machine->sequence;

    while (program->rows.count > sequence->first_row &&
           program->rows.items[program->rows.count - 1].address >= end)
        program->rows.count--;

    sequence->row_count = program->rows.count - sequence->first_row;
    sequence->end_statement = program->statements.count;
    sequence->end = end;

    if (sequence->row_count) {
        sequence->start = program->rows.items[sequence->first_row].address;
        *ARRAY_PUSH(&program->sequences) = *sequence;
    }
    *sequence = new_sequence(program);
}

static struct line_row borrow_line(const struct machine *machine,
                                   const struct line_program *program)
{
    if (program->rows.count == machine->sequence.first_row)
        return machine->row;

    struct line_row row = program->rows.items[program->rows.count - 1];

    row.address = machine->row.address;
    row.discriminator |= APPROXIMATE_LINE;
    return row.line ? row : machine->row;
}

static inline __attribute__((always_inline)) void add_row(struct machine *machine,
                                                          struct line_program *program)
{
    bool borrows = machine->row.line == 0 && program->options.skip_line_zero;
    struct line_row row = borrows ? borrow_line(machine, program) : machine->row;

    if (program->rows.count > machine->sequence.first_row) {
        uint64_t last = program->rows.items[program->rows.count - 1].address;

        /* Addresses go back only where a tombstone wraps around, or in a corrupt table. */
        if (machine->row.address < last)
            end_sequence(machine, program, last);
        else
            program->rows.count -= machine->row.address == last;
    } else {
        machine->sequence.first_line = machine->row.line;
        machine->sequence.first_file = machine->row.file;
    }

    *ARRAY_PUSH(&program->rows) = row;
    if (machine->keeps_statement)
        *ARRAY_PUSH(&program->statements) = machine->row;
    machine->row.discriminator = 0;
}

static void run_extended(struct decoder *decoder, struct span instruction, struct machine *machine)
{
    struct cursor cursor = cursor_over(instruction, decoder->cursor.big_endian);

    switch (cursor_u8(&cursor)) {
    case DW_LNE_end_sequence:
        end_sequence(machine, decoder->program, machine->row.address);
        start_sequence(machine, decoder);
        break;
    case DW_LNE_set_address:
        machine->row.address = cursor_uint(&cursor, cursor_left(&cursor));
        break;
    case DW_LNE_define_file:
        read_older_file(&cursor, &decoder->program->files);
        break;
    case DW_LNE_set_discriminator:
        machine->row.discriminator = (uint32_t)cursor_uleb128(&cursor);
        break;
    default:
        break;
    }
}

static bool run_program(struct decoder *decoder, struct error *error)
{
    struct cursor cursor = decoder->cursor;
    struct machine machine;
    uint16_t address_steps[256];
    int16_t line_steps[256];

    /* Dividing once for each opcode value is cheaper than once for each row. */
    for (unsigned opcode = decoder->opcode_base, address = 0, line = 0; opcode < 256; opcode++) {
        address_steps[opcode] = (uint16_t)(address * decoder->instruction_length);
        line_steps[opcode] = (int16_t)(decoder->line_base + (int)line);
        if (++line == decoder->line_range) {
            line = 0;
            address++;
        }
    }

    start_sequence(&machine, decoder);

    while (cursor_left(&cursor)) {
        uint8_t opcode = cursor_u8(&cursor);

        if (opcode >= decoder->opcode_base) {
            machine.row.address += address_steps[opcode];
            machine.row.line += (uint32_t)line_steps[opcode];
            add_row(&machine, decoder->program);
            continue;
        }

        switch (opcode) {
        case 0:
            run_extended(decoder, cursor_span(&cursor, cursor_uleb128(&cursor)), &machine);
            break;
        case DW_LNS_copy:
            add_row(&machine, decoder->program);
            break;
        case DW_LNS_advance_pc:
            machine.row.address += cursor_uleb128(&cursor) * decoder->instruction_length;
            break;
        case DW_LNS_advance_line:
            machine.row.line += (uint32_t)cursor_sleb128(&cursor);
            break;
        case DW_LNS_set_file:
            machine.row.file = (uint32_t)cursor_uleb128(&cursor);
            break;
        case DW_LNS_set_column:
            machine.row.column = (uint32_t)cursor_uleb128(&cursor);
            break;
        case DW_LNS_const_add_pc:
            machine.row.address += address_steps[255];
            break;
        case DW_LNS_fixed_advance_pc:
            machine.row.address += cursor_u16(&cursor);
            break;
        case DW_LNS_negate_stmt:
            machine.keeps_statement ^= decoder->program->keeps_statements;
            break;
        default:
            for (uint8_t left = decoder->argument_counts.data[opcode - 1]; left; left--)
                cursor_uleb128(&cursor);
        }
    }

    return !cursor.failed || FAIL(error, "truncated line table");
}

bool line_program_read(struct line_program *program, const struct debug_sections *sections,
                       uint64_t offset, struct error *error)
{
    struct cursor outer = cursor_over(sections->bytes[DEBUG_LINE], sections->big_endian);
    struct decoder decoder = {program, sections};

    program->directories.count = program->files.count = 0;
    program->rows.count = program->statements.count = program->sequences.count = 0;

    cursor_seek(&outer, offset);
    decoder.cursor = dwarf_take_unit(&outer, &decoder.offset_size);
    program->next_offset = outer.position;

    if (outer.failed)
        return FAIL(error, "line table lies outside .debug_line");
    return read_header(&decoder, error) &&
           (program->options.files_only || run_program(&decoder, error));
}

static void add_component(struct buffer *path, size_t start, struct text component)
{
    if (text_starts_with(component, "/"))
        path->size = start;
    else if (component.size && path->size > start && path->data[path->size - 1] != '/')
        buffer_add_char(path, '/');
    buffer_add_text(path, component);
}

bool line_program_add_path(const struct line_program *program, uint64_t file,
                           struct text compilation_directory, struct buffer *path)
{
    if (file >= program->files.count || program->files.items[file].name.size == 0)
        return false;

    const struct line_file *entry = &program->files.items[file];
    const struct line_file_list *directories = &program->directories;
    size_t start = path->size;

    /* In version 5, directory 0 is the compilation directory itself. */
    if (program->version >= 5 && directories->count && directories->items[0].name.size &&
        (entry->directory == 0 || !compilation_directory.data))
        compilation_directory = directories->items[0].name;

    if (!program->options.relative_paths)
        add_component(path, start, compilation_directory);
    if (entry->directory != 0 && entry->directory < directories->count)
        add_component(path, start, directories->items[entry->directory].name);
    add_component(path, start, entry->name);
    return true;
}
