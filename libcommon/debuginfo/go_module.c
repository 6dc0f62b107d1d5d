#include "debuginfo/go_module.h"

#include "elf/dynamic_table.h"
#include "elf/relocations.h"
#include "elf/symbol_table.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#define MOST_TEXT_PARTS 1024

/* The words of runtime.moduledata. A slice takes three: pointer, length and capacity. */
enum {
    WORD_HEADER = 0,
    WORD_FUNCTION_NAMES = 1,
    WORD_UNIT_FILES = 4,
    WORD_FILE_NAMES = 7,
    WORD_VALUES = 10,
    WORD_RECORDS = 13,
    WORD_FUNCTIONS = 16,
    WORD_FIRST_VADDR = 20,
    WORD_END_VADDR = 21,
    WORD_TEXT = 22,
    WORD_FUNCTION_DATA_1_18 = 38,
    WORD_FUNCTION_DATA_1_20 = 40,
    WORD_FUNCTION_DATA_1_27 = 43,
};

/* The words of an entry in its list of text parts. */
enum { PART_START, PART_END, PART_VADDR, PART_WORDS };

uint64_t go_module_word(const struct go_module *module, uint64_t vaddr)
{
    struct cursor cursor = elf_cursor(module->binary, elf_bytes_from(module->binary, vaddr));
    uint64_t relocated = number_map_get(&module->relocated, vaddr);

    return relocated ? relocated : elf_read_word(module->binary, &cursor);
}

static uint64_t field(const struct go_module *module, uint64_t start, size_t word)
{
    return go_module_word(module, start + word * elf_word_size(module->binary));
}

uint64_t go_module_code_vaddr(const struct go_module *module, uint32_t distance)
{
    size_t low = 0;
    size_t high = module->text_part_count;

    if (high <= 1)
        return module->text + distance;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        if (field(module, module->text_parts, middle * PART_WORDS + PART_START) <= distance)
            low = middle;
        else
            high = middle;
    }
    return field(module, module->text_parts, low * PART_WORDS + PART_VADDR) + distance -
           field(module, module->text_parts, low * PART_WORDS + PART_START);
}

/* Some linkers write a relocated pointer into its place as well, and others leave a 0 there. */
static void read_relocations(struct go_module *module)
{
    const struct elf_file *binary = module->binary;
    struct relocation_reader reader =
        relocations_in(binary, elf_dynamic_table(binary, DT_RELA, DT_RELASZ), true);
    CLEANUP(symbol_table_deinit) struct symbol_table symbols;
    struct relocation relocation;

    symbol_table_init_dynamic(&symbols, binary);

    while (relocation_next(&reader, &relocation)) {
        struct cursor place = elf_cursor(binary, elf_bytes_from(binary, relocation.place));
        struct elf_symbol target = {0};

        if (relocation.symbol && !symbol_table_get(&symbols, relocation.symbol, &target))
            continue;

        uint64_t value = target.value + (uint64_t)relocation.addend;

        if (value && elf_read_word(binary, &place) != value)
            number_map_put(&module->relocated, relocation.place, value);
    }
}

/* True when `start` points at a table's header, and then at the names that the header places. */
static bool read_header(struct go_module *module, uint64_t start)
{
    const struct elf_file *binary = module->binary;
    uint64_t header = field(module, start, WORD_HEADER);
    struct cursor cursor = elf_cursor(binary, elf_bytes_from(binary, header));
    uint32_t magic = cursor_u32(&cursor);

    if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&cursor))
        return false;

    module->format = magic == MAGIC_1_16 ? GO_1_16 : magic == MAGIC_1_18 ? GO_1_18 : GO_1_20;
    module->quantum = cursor_u8(&cursor);

    size_t word_size = cursor_u8(&cursor);

    module->function_count = elf_read_word(binary, &cursor);
    cursor_skip(&cursor, word_size * (module->format == GO_1_16 ? 1 : 2));

    return word_size == elf_word_size(binary) && module->quantum &&
           header + elf_read_word(binary, &cursor) == field(module, start, WORD_FUNCTION_NAMES);
}

/* Lengths need no relocation, so they sift the candidates cheaply. */
static bool starts_with_full_slices(const struct elf_file *binary, struct span bytes)
{
    struct cursor cursor = elf_cursor(binary, bytes);

    elf_read_word(binary, &cursor);
    for (unsigned word = WORD_FUNCTION_NAMES; word <= WORD_FUNCTIONS; word += 3) {
        elf_read_word(binary, &cursor);

        uint64_t length = elf_read_word(binary, &cursor);

        if (length == 0 || length != elf_read_word(binary, &cursor))
            return false;
    }
    return true;
}

static bool search(struct go_module *module, struct span data, uint64_t vaddr, uint64_t *start)
{
    size_t word_size = elf_word_size(module->binary);

    for (size_t position = -vaddr % word_size; position < data.size; position += word_size) {
        *start = vaddr + position;
        if (starts_with_full_slices(module->binary, span_from(data, position)) &&
            read_header(module, *start))
            return true;
    }
    return false;
}

/* Go 1.26 gave it a section of its own. */
static const struct elf_section *data_section(const struct elf_layout *layout)
{
    const struct elf_section *section = layout_find_section(layout, ".go.module");

    return section ? section : layout_find_section(layout, ".noptrdata");
}

static bool find(struct go_module *module, uint64_t *start)
{
    const struct elf_file *binary = module->binary;
    const struct elf_section *section = data_section(&binary->layout);
    size_t room = binary->bytes.size; /* segments may overlap */

    if (section)
        return search(module, elf_section_bytes(binary, section), section->vaddr, start);

    for (size_t i = 0; i < binary->layout.segment_count; i++) {
        const struct elf_segment *segment = &binary->layout.segments[i];
        struct span data = elf_segment_bytes(binary, segment);

        if (segment->type != PT_LOAD || !(segment->flags & PF_W) || data.size > room)
            continue;
        if (search(module, data, segment->vaddr, start))
            return true;
        room -= data.size;
    }
    return false;
}

/* Cut to what the file holds: some releases give a length in bytes where items are meant. */
static struct span slice(const struct go_module *module, uint64_t start, size_t word,
                         size_t item_size)
{
    struct span bytes = elf_bytes_from(module->binary, field(module, start, word));
    uint64_t length = field(module, start, word + 1);

    return span_part(bytes, 0, MIN_OF(length, bytes.size / item_size) * item_size);
}

static bool read_text_parts(struct go_module *module, uint64_t start, size_t word)
{
    uint64_t count = field(module, start, word + 1);

    module->text_parts = field(module, start, word);
    module->text_part_count = count;
    return count >= 1 && count <= MOST_TEXT_PARTS && count == field(module, start, word + 2) &&
           field(module, module->text_parts, PART_START) == 0 &&
           field(module, module->text_parts, PART_VADDR) == module->text;
}

/* Go 1.26 moved the function data into the table, whose end it put before the list of text parts.
 */
static bool read_data_in_table(struct go_module *module, uint64_t start, size_t word)
{
    module->function_data = field(module, start, word);
    return field(module, start, WORD_HEADER) < module->function_data &&
           module->function_data <= field(module, start, word + 1) &&
           read_text_parts(module, start, word + 2);
}

/*
 * Releases move these fields without changing the magic number. The list of text parts can be
 * recognised, so finding it where it is expected vouches for the field before it.
 */
static bool read_bases(struct go_module *module, uint64_t start)
{
    size_t word = module->format == GO_1_18 ? WORD_FUNCTION_DATA_1_18 : WORD_FUNCTION_DATA_1_20;

    module->text = field(module, start, WORD_TEXT);
    module->function_data = field(module, start, word);
    return read_text_parts(module, start, word + 1) || read_data_in_table(module, start, word) ||
           read_data_in_table(module, start, WORD_FUNCTION_DATA_1_27);
}

bool go_module_init(struct go_module *module, const struct elf_file *binary, struct error *error)
{
    const struct elf_layout *layout = &binary->layout;
    bool is_go = data_section(layout) != NULL;
    uint64_t start;

    *module = (struct go_module){.binary = binary};
    *error = (struct error){0};

    if (binary->debug_only || (layout->type != ET_EXEC && layout->type != ET_DYN) ||
        (!is_go && layout->section_count))
        return false;

    read_relocations(module);
    if (!find(module, &start))
        return is_go &&
               FAIL(error, "its Go table is older than Go 1.16, damaged, or of a new format");

    module->function_names = slice(module, start, WORD_FUNCTION_NAMES, 1);
    module->unit_files = slice(module, start, WORD_UNIT_FILES, sizeof(uint32_t));
    module->file_names = slice(module, start, WORD_FILE_NAMES, 1);
    module->values = slice(module, start, WORD_VALUES, 1);
    module->records = slice(module, start, WORD_RECORDS, 1);
    module->records_vaddr = field(module, start, WORD_RECORDS);
    module->functions_vaddr = field(module, start, WORD_FUNCTIONS);
    module->functions = elf_bytes_from(binary, module->functions_vaddr);
    module->first_vaddr = field(module, start, WORD_FIRST_VADDR);
    module->end_vaddr = field(module, start, WORD_END_VADDR);

    return module->format == GO_1_16 || read_bases(module, start) ||
           FAIL(error, "its Go table is damaged, or of a new format");
}

void go_module_deinit(struct go_module *module)
{
    number_map_deinit(&module->relocated);
}
