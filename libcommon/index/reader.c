#include "index/reader.h"

#include "index/packed.h"

static inline bool fill_symbol(const struct image *image, const struct stored_symbol *row,
                               struct index_symbol *symbol)
{
    symbol->vaddr = row->vaddr;
    symbol->size = row->size;
    symbol->type = (enum symbol_type)row->type;
    return image_string(image, row->name, &symbol->name) &&
           image_string(image, row->version, &symbol->version);
}

static bool search_symbols(const struct image *image, struct index_hint *hint, uint64_t vaddr)
{
    struct packed_table table = packed_table_at(image, 0, image->header.symbols, SYMBOL_SHAPE);
    struct stored_symbol row;
    struct packed_match match;
    uint64_t reach;

    hint->symbol_reach = 0;
    table.last_chunk = &hint->symbol_chunk;
    if (!packed_find(&table, vaddr, &match, &row))
        return false;

    while (vaddr - row.vaddr >= (reach = row.size | row.sizeless_reach)) {
        if (row.outer == 0) {
            hint->symbol = (struct index_symbol){0};
            return true;
        }
        if (row.outer >= match.count)
            return false;

        match.reach = 0;
        match.count -= row.outer;
        if (!packed_get(&table, match.count - 1, &row))
            return false;
    }

    if (!fill_symbol(image, &row, &hint->symbol))
        return false;

    hint->symbol_reach = MIN_OF(reach, match.reach);
    return true;
}

bool reader_symbol_at(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                      struct index_symbol *symbol)
{
    if (vaddr - hint->symbol.vaddr >= hint->symbol_reach && !search_symbols(image, hint, vaddr))
        return false;

    *symbol = hint->symbol;
    return true;
}

bool reader_symbol(const struct image *image, size_t number, struct index_symbol *symbol)
{
    struct packed_table table = packed_table_at(image, 0, image->header.symbols, SYMBOL_SHAPE);
    struct stored_symbol row;

    return packed_get(&table, number, &row) && fill_symbol(image, &row, symbol);
}

bool reader_symbol_named(const struct image *image, struct name_hint *hint, struct text name,
                         size_t match, struct index_symbol *symbol)
{
    struct packed_table table = packed_table_at(image, 0, image->header.names, HASHED_SHAPE);
    uint64_t wanted = index_name_key(name.data, name.size);
    struct packed_match before = {0};
    size_t passed = 0;
    struct hashed_row named;

    if (hint->match && hint->match <= match && packed_get(&table, hint->row, &named) &&
        reader_symbol(image, named.value, symbol) && text_equal(symbol->name, name)) {
        before.count = hint->row;
        passed = hint->match;
    } else if (wanted && !packed_find(&table, wanted - 1, &before, &named)) {
        return false;
    }

    for (size_t row = before.count; row < table.row_count; row++) {
        if (!packed_get(&table, row, &named))
            return false;
        if (named.hash != wanted)
            break;
        if (!reader_symbol(image, named.value, symbol))
            return false;
        if (text_equal(symbol->name, name) && passed++ == match) {
            *hint = (struct name_hint){match, row};
            return true;
        }
    }

    *symbol = (struct index_symbol){0};
    return true;
}

/* The `number`th of a block's `count` strings whose offsets start at `list`. */
static inline bool listed_string(const struct image *image, uint64_t list, uint32_t count,
                                 uint32_t number, struct text *string)
{
    uint32_t offset = 0;

    if (number > count ||
        (number && !image_copy(image, list + 4 * (uint64_t)(number - 1), &offset, sizeof offset)))
        return false;
    return image_string(image, offset, string);
}

/* Describes the last frame so far, whose scope is `number`. The discriminator is its caller's. */
__attribute__((noinline)) static bool read_detail(const struct image *image, uint64_t start,
                                                  const struct unit_block *block, uint32_t number,
                                                  struct resolution *resolution,
                                                  uint32_t *discriminator)
{
    struct packed_table details = packed_table_at(image, start, block->details, DETAIL_SHAPE);
    struct frame_detail *detail = &resolution->details[resolution->frame_count - 1];
    struct scope_detail row;

    if (!packed_get(&details, number - 1, &row))
        return false;

    *detail = (struct frame_detail){{0}, row.start_line, row.has_start_vaddr, row.start_vaddr};
    *discriminator = row.call_discriminator;
    return listed_string(image, start + sizeof *block, block->file_count, row.start_file,
                         &detail->start_source);
}

static bool read_frames(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                        struct resolution *resolution)
{
    uint64_t start = hint->unit_block;
    struct unit_block block;
    struct packed_match match;
    struct unit_row row;
    struct unit_scope scope;

    if (!image_copy(image, start, &block, sizeof block))
        return false;

    struct packed_table rows = packed_table_at(image, start, block.rows, ROW_SHAPE);
    struct packed_table scopes = packed_table_at(image, start, block.scopes, SCOPE_SHAPE);
    uint64_t files = start + sizeof block;
    uint64_t names = files + 4 * (uint64_t)block.file_count;

    rows.last_chunk = &hint->row_chunk;
    if (!packed_find(&rows, vaddr, &match, &row))
        return false;
    if (row.file == 0 && row.scope == 0)
        return true;

    uint32_t number = row.scope;
    uint32_t discriminator = row.discriminator;

    resolution->has_details = block.details.row_count && number;

    /* Each scope gives its frame a name, and the next frame its place. */
    while (resolution->frame_count < LIMIT_NESTING) {
        struct frame *frame = resolution_add_frame(resolution);

        scope = (struct unit_scope){0};
        frame->line = row.line;
        frame->column = row.column;
        frame->discriminator = discriminator;
        discriminator = 0;

        if ((number && !packed_get(&scopes, number - 1, &scope)) ||
            !listed_string(image, files, block.file_count, row.file, &frame->source) ||
            !listed_string(image, names, block.name_count, scope.name, &frame->function))
            break;

        frame->qualifier_size = scope.qualifier_size;
        if (resolution->has_details &&
            !read_detail(image, start, &block, number, resolution, &discriminator))
            break;
        if (scope.parent == 0)
            return true;

        number -= scope.parent;
        row.file = scope.call_file;
        row.line = scope.call_line;
        row.column = scope.call_column;
    }
    resolution->frame_count = 0;
    return false;
}

/* Gives the unit's number plus one, or 0. The hint then has its block, unless that is missing. */
static bool search_units(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                         uint32_t *owner)
{
    struct packed_table owners = packed_table_at(image, 0, image->header.owners, OWNER_SHAPE);
    struct packed_match match;
    struct step step;

    hint->unit_reach = hint->unit_block = 0;

    if (!packed_find(&owners, vaddr, &match, &step) ||
        (*owner = step.value) > image->header.unit_count)
        return false;
    if (*owner && !image_copy(image, image->header.units + 4 * (uint64_t)(*owner - 1),
                              &hint->unit_block, sizeof hint->unit_block))
        return false;

    hint->unit_start = step.start;
    hint->unit_reach = *owner && !hint->unit_block ? 0 : match.reach;
    return true;
}

bool reader_frames_at(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                      struct resolution *resolution, uint32_t *missing_unit)
{
    uint32_t owner = 0;

    resolution->frame_count = 0;
    if (vaddr - hint->unit_start >= hint->unit_reach && !search_units(image, hint, vaddr, &owner))
        return false;

    *missing_unit = hint->unit_block ? 0 : owner;
    return hint->unit_block == 0 || read_frames(image, hint, vaddr, resolution);
}

/* The outermost scope at a vaddr, or 0. */
static bool read_function(const struct image *image, uint64_t start, const struct unit_block *block,
                          uint64_t vaddr, uint32_t *function)
{
    struct packed_table rows = packed_table_at(image, start, block->rows, ROW_SHAPE);
    struct packed_table scopes = packed_table_at(image, start, block->scopes, SCOPE_SHAPE);
    struct packed_match match;
    struct unit_row row;
    struct unit_scope scope;

    if (!packed_find(&rows, vaddr, &match, &row))
        return false;

    for (*function = row.scope; *function; *function -= scope.parent) {
        if (!packed_get(&scopes, *function - 1, &scope) || scope.parent >= *function)
            return false;
        if (scope.parent == 0)
            break;
    }
    return true;
}

static bool read_tail_calls(const struct image *image, uint64_t start, uint64_t vaddr,
                            struct function_tail_calls *calls)
{
    struct unit_block block;
    struct packed_match before;
    struct unit_tail_call row;

    if (!image_copy(image, start, &block, sizeof block) ||
        !read_function(image, start, &block, vaddr, &calls->function))
        return false;

    struct packed_table table = packed_table_at(image, start, block.tail_calls, TAIL_CALL_SHAPE);
    uint64_t names = start + sizeof block + 4 * (uint64_t)block.file_count;

    if (calls->function == 0)
        return true;
    if (!packed_find(&table, calls->function - 1, &before, &row))
        return false;

    for (size_t at = before.count; at < table.row_count; at++) {
        if (!packed_get(&table, at, &row))
            return false;
        if (row.function != calls->function)
            break;

        struct tail_call *call = ARRAY_PUSH(calls);

        call->vaddr = row.vaddr;
        call->target = row.target;
        if (!listed_string(image, names, block.name_count, row.target_name, &call->target_name))
            return false;
    }
    return true;
}

bool reader_tail_calls_at(const struct image *image, uint64_t vaddr,
                          struct function_tail_calls *calls, bool *unit_is_missing)
{
    struct index_hint hint;

    calls->count = calls->function = 0;
    if (!search_units(image, &hint, vaddr, &calls->unit))
        return false;

    *unit_is_missing = calls->unit && !hint.unit_block;
    return !hint.unit_block || read_tail_calls(image, hint.unit_block, vaddr, calls);
}

bool reader_visit_names(const struct image *image, void (*visit)(void *context, struct text name),
                        void *context)
{
    for (size_t i = 0; i < image->header.symbols.row_count; i++) {
        struct index_symbol symbol;

        if (!reader_symbol(image, i, &symbol))
            return false;
        visit(context, symbol.name);
    }

    for (uint64_t unit = 0; unit < image->header.unit_count; unit++) {
        struct unit_block block = {0};
        uint32_t start;

        if (!image_copy(image, image->header.units + 4 * unit, &start, sizeof start) ||
            (start && !image_copy(image, start, &block, sizeof block)))
            return false;

        uint64_t names = start + sizeof block + 4 * (uint64_t)block.file_count;

        for (uint32_t i = 0; i < block.name_count; i++) {
            struct text name;

            if (!listed_string(image, names, block.name_count, i + 1, &name))
                return false;
            visit(context, name);
        }
    }
    return true;
}

bool reader_layout(const struct image *image, struct elf_layout *layout, struct arena *names)
{
    const struct index_header *header = &image->header;
    uint64_t segments_size = (uint64_t)header->segment_count * sizeof(struct elf_segment);
    uint64_t sections_size = (uint64_t)header->section_count * sizeof(struct stored_section);
    const uint8_t *segments = image_read(image, header->segments, segments_size);
    const uint8_t *sections = image_read(image, header->sections, sections_size);

    *layout = (struct elf_layout){
        .type = header->type,
        .machine = header->machine,
        .offsets_rewritten = header->flags & INDEX_OFFSETS_REWRITTEN,
    };
    if (!segments || !sections)
        return false;

    layout->segment_count = header->segment_count;
    layout->segments = memcpy(must_alloc(segments_size), segments, segments_size);
    layout->sections = must_calloc(header->section_count, sizeof *layout->sections);

    for (size_t i = 0; i < header->section_count; i++) {
        struct stored_section stored;
        struct text name;

        memcpy(&stored, sections + i * sizeof stored, sizeof stored);
        if (!image_string(image, stored.name, &name))
            return false;

        layout->sections[layout->section_count++] = (struct elf_section){
            .name = arena_copy(names, name).data,
            .type = stored.type,
            .flags = stored.flags,
            .vaddr = stored.vaddr,
            .offset = stored.offset,
            .size = stored.size,
        };
    }
    return true;
}
