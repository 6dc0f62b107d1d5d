#include "common/frame_cells.h"

#include "base/demangle.h"
#include "base/short_name.h"

struct frame_settings frame_settings;

const struct option_spec frame_options[] = {
    {"no-inlines", 0, NULL, "show only the function that really exists, not those inlined into it",
     .flag = &frame_settings.no_inlines},
    {"no-demangle", 0, NULL, "show C++, Rust and D names as they are stored",
     .flag = &frame_settings.no_demangle},
    {"short-names", 0, NULL, "show names without return type, parameters or template arguments",
     .flag = &frame_settings.short_names},
    {0},
};

static inline struct text shown_name_in(struct module *module, struct text name)
{
    if (frame_settings.no_demangle)
        return name;
    if (frame_settings.short_names)
        return demangle_short(name);
    return starts_as_mangled(name) ? module_demangle(module, name) : name;
}

struct text shown_name(struct text name)
{
    return shown_name_in(NULL, name);
}

void prepare_shown_names(struct module *module)
{
    if (!frame_settings.no_demangle && !frame_settings.short_names)
        module_prepare_demangled(module);
}

const struct frame *shown_frames(const struct resolution *resolution, size_t *count)
{
    *count =
        frame_settings.no_inlines ? MIN_OF(resolution->frame_count, 1) : resolution->frame_count;
    return resolution->frames + (resolution->frame_count - *count);
}

struct filling {
    struct module *module;
    const struct frame *frames;
    bool shows_function;
    struct text symbol, shown_symbol; /* the outermost function is most often the same string */
    struct more_frame_cells more;
};

static void fill_frame(void *context, size_t number, struct cell *cells)
{
    const struct filling *filling = context;
    const struct frame *frame = &filling->frames[number];

    if (filling->shows_function)
        cells[COLUMN_FUNCTION] = cell_text(frame->function.data == filling->symbol.data
                                               ? filling->shown_symbol
                                               : shown_name_in(filling->module, frame->function));

    cells[COLUMN_SOURCE] = cell_text(frame->source);
    cells[COLUMN_LINE] = cell_number_if(frame->line, frame->line);
    cells[COLUMN_COLUMN] = cell_number_if(frame->column, frame->column);
    cells[COLUMN_LOCATION] = cell_location(frame->source, frame->line, frame->column);
    if (filling->more.fill)
        filling->more.fill(filling->more.context, number, cells);
}

static inline void add_record(const struct table *table, struct buffer *out, struct cell *cells,
                              struct module *module, const struct resolution *resolution,
                              uint64_t vaddr, struct more_frame_cells more)
{
    struct filling filling = {module, .shows_function = table_shows(table, COLUMN_FUNCTION),
                              .more = more};
    size_t frame_count = 0;

#pragma GCC unroll 8
    for (unsigned i = 0; i < FRAME_COLUMN_COUNT; i++)
        cells[i].kind = CELL_UNKNOWN;

    if (resolution && resolution->symbol.name.data) {
        struct text name = shown_name_in(module, resolution->symbol.name);
        uint64_t offset = vaddr - resolution->symbol.vaddr;

        filling.symbol = resolution->symbol.name;
        filling.shown_symbol = name;
        cells[COLUMN_SYMBOL] = cell_text(name);
        cells[COLUMN_SYMBOL_OFFSET] = cell_hex(offset);
        cells[COLUMN_PLACE] = cell_place(name, offset);
    }

    if (resolution)
        filling.frames = shown_frames(resolution, &frame_count);
    table_add(table, out, cells, frame_count, fill_frame, &filling);
}

void add_batched_record(const struct table *table, struct buffer *out, struct cell *cells,
                        struct module *module, const struct resolution *resolution, uint64_t vaddr)
{
    add_record(table, out, cells, module, resolution, vaddr, (struct more_frame_cells){0});
}

void add_extended_record(const struct table *table, struct buffer *out, struct cell *cells,
                         const struct resolution *resolution, uint64_t vaddr,
                         struct more_frame_cells more)
{
    add_record(table, out, cells, NULL, resolution, vaddr, more);
}

void add_resolved_record(const struct table *table, struct buffer *out, struct cell *cells,
                         const struct resolution *resolution, uint64_t vaddr)
{
    add_batched_record(table, out, cells, NULL, resolution, vaddr);
}
