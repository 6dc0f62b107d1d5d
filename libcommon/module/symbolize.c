/* Answering from a module, which may mean building a unit or replacing the index first. */
#include "index/reader.h"
#include "module/kind.h"
#include "module/state.h"

/* Past either, this is no passing question, and all cores can soon build the rest. */
#define MOST_UNITS_ON_DEMAND 64
#define MOST_LOOKUPS_ON_DEMAND 1000

/* After a step that failed half-way the builder is in no known state, so the failure is final. */
static bool survives(struct module *module, bool succeeded, const struct error *error)
{
    if (!succeeded && error->kind != ERROR_CANCELLED)
        module->broken = *error;
    return succeeded;
}

static bool get_ready(struct module *module, struct error *error)
{
    if (module->broken.message[0]) {
        *error = module->broken;
        return false;
    }

    /* A co-process may have sat idle for hours while something wrote to the entry. */
    if (module->epoch != module->context->epoch) {
        module->epoch = module->context->epoch;
        image_forget_checks(&module->index->image);
        if (module->demangled)
            image_forget_checks(&module->demangled->image);
        module->since_wait.lookups = module->since_wait.units = 0;
    }
    return true;
}

static bool is_sound(const struct index *index, bool read_succeeded)
{
    return read_succeeded && index_is_intact(index);
}

static bool repair(struct module *module, struct error *error)
{
    return survives(module, module_repair(module, error), error);
}

static bool is_many(size_t lookups, size_t units)
{
    return lookups > MOST_LOOKUPS_ON_DEMAND || units >= MOST_UNITS_ON_DEMAND;
}

static bool make_ready_for_many(struct module *module, struct error *error)
{
    struct image *image = &module->index->image;

    /* By now most pages have been touched, and asking which costs more than checking the rest. */
    if (!module->builder)
        return module->since_wait.lookups < image_page_count(image) / 2 || image_check_all(image) ||
               repair(module, error);

    /* A batch is answered soonest from the whole. A client that waits for each reply is not. */
    if (is_many(module->since_wait.lookups, module->since_wait.units))
        return survives(module, module_complete(module, error), error);
    if (module->completion || is_many(module->lookups, module->unit_indexes.count))
        return survives(module, module_complete_soon(module, error), error);
    return true;
}

bool module_prepare(struct module *module, size_t count, struct error *error)
{
    if (module->kind)
        return true;
    if (!get_ready(module, error))
        return false;

    module->lookups += count;
    module->since_wait.lookups += count;

    bool is_ready = make_ready_for_many(module, error);

    module->round = ++module->context->rounds;
    return is_ready;
}

/* Assembly, and clang's line tables alone, give lines but have no entry for the function. */
static inline bool name_outermost_frame(struct resolution *resolution)
{
    size_t count = resolution->frame_count;

    if (count && !resolution->frames[count - 1].function.data &&
        resolution->symbol.type != SYMBOL_OBJECT)
        resolution->frames[count - 1].function = resolution->symbol.name;
    return true;
}

static inline bool read_resolution(const struct module *module, struct index_hint *hint,
                                   uint64_t vaddr, struct resolution *resolution,
                                   uint32_t *missing_unit)
{
    const struct image *image = &module->index->image;

    resolution->frame_count = 0;
    *missing_unit = 0;
    return is_sound(module->index,
                    reader_symbol_at(image, hint, vaddr, &resolution->symbol) &&
                        (module->context->settings.symbols_only ||
                         reader_frames_at(image, hint, vaddr, resolution, missing_unit))) &&
           name_outermost_frame(resolution);
}

bool module_try_symbolize(const struct module *module, struct lookup_hint *hint, uint64_t vaddr,
                          struct resolution *resolution)
{
    uint32_t missing_unit;

    if (hint->round != module->round || module->round == 0)
        *hint = (struct lookup_hint){module->round};

    return !module->kind && !module->runtime && !module->broken.message[0] &&
           read_resolution(module, &hint->in_index, vaddr, resolution, &missing_unit) &&
           !missing_unit;
}

static bool read_missing_unit(struct module *module, size_t unit, uint64_t vaddr,
                              struct resolution *resolution, struct error *error)
{
    const struct index *index = module_unit_index(module, unit, error);

    return survives(module, index, error) &&
           (reader_frames_at(&index->image, &(struct index_hint){0}, vaddr, resolution,
                             &(uint32_t){0}) ||
            repair(module, error)) &&
           name_outermost_frame(resolution);
}

/* A debug file has no PLT to name the stubs by. */
static bool name_stub(struct module *runtime, uint64_t vaddr, struct index_symbol *symbol,
                      struct error *error)
{
    struct index_symbol found;

    if (!module_symbol_at(runtime, vaddr, &found, error))
        return false;

    if (found.name.data && (found.type == SYMBOL_PLT || !symbol->name.data))
        *symbol = found;
    return true;
}

static bool ask_kind(const struct module *module, uint64_t vaddr, struct resolution *resolution)
{
    resolution->symbol = (struct index_symbol){0};
    resolution->frame_count = 0;
    resolution->has_details = false;
    if (!resolution->capacity)
        resolution_grow(resolution);
    module->kind->symbolize(module->state, vaddr, resolution);

    if (module->context->settings.symbols_only)
        resolution->frame_count = 0;
    return name_outermost_frame(resolution);
}

bool module_symbol_at(struct module *module, uint64_t vaddr, struct index_symbol *symbol,
                      struct error *error)
{
    if (module->kind) {
        ask_kind(module, vaddr, &module->scratch);
        *symbol = module->scratch.symbol;
        return true;
    }
    if (!get_ready(module, error))
        return false;

    while (!is_sound(module->index, reader_symbol_at(&module->index->image, &(struct index_hint){0},
                                                     vaddr, symbol))) {
        if (!repair(module, error))
            return false;
    }
    return !module->runtime || name_stub(module->runtime, vaddr, symbol, error);
}

bool module_symbolize(struct module *module, uint64_t vaddr, struct resolution *resolution,
                      struct error *error)
{
    uint32_t missing_unit;

    if (module->kind)
        return ask_kind(module, vaddr, resolution);
    if (!module_prepare(module, 1, error))
        return false;

    while (!read_resolution(module, &(struct index_hint){0}, vaddr, resolution, &missing_unit) ||
           (missing_unit && !module->builder)) {
        if (!repair(module, error))
            return false;
    }

    if (missing_unit && !read_missing_unit(module, missing_unit - 1, vaddr, resolution, error))
        return false;
    return !module->runtime || name_stub(module->runtime, vaddr, &resolution->symbol, error);
}

bool module_tail_calls_at(struct module *module, uint64_t vaddr, struct function_tail_calls *calls,
                          struct error *error)
{
    bool unit_is_missing = false;

    calls->count = calls->unit = calls->function = 0;
    if (module->kind || module->context->settings.symbols_only)
        return true;
    if (!get_ready(module, error))
        return false;

    while (!is_sound(module->index,
                     reader_tail_calls_at(&module->index->image, vaddr, calls, &unit_is_missing)) ||
           (unit_is_missing && !module->builder)) {
        if (!repair(module, error))
            return false;
    }
    if (!unit_is_missing)
        return true;

    const struct index *index = module_unit_index(module, calls->unit - 1, error);

    return survives(module, index, error) &&
           (reader_tail_calls_at(&index->image, vaddr, calls, &unit_is_missing) ||
            repair(module, error));
}

bool module_symbol(struct module *module, size_t number, struct index_symbol *symbol,
                   struct error *error)
{
    if (!get_ready(module, error))
        return false;

    while (!is_sound(module->index, reader_symbol(&module->index->image, number, symbol))) {
        if (!repair(module, error))
            return false;
    }
    return true;
}

bool module_symbol_named(struct module *module, struct text name, size_t match,
                         struct index_symbol *symbol, struct error *error)
{
    if (module->kind) {
        *symbol = (struct index_symbol){0};
        return true;
    }
    if (!get_ready(module, error))
        return false;

    while (!is_sound(module->index, reader_symbol_named(&module->index->image, &module->name_hint,
                                                        name, match, symbol))) {
        if (!repair(module, error))
            return false;
    }
    return true;
}

const char *module_explain_miss(const struct module *module, uint64_t vaddr)
{
    const struct elf_layout *layout = module_layout(module);

    if (module->kind)
        return "no symbol covers it";
    if (layout->type != ET_REL && !layout_segment_at(layout, vaddr))
        return "it is in no load segment; is it a run-time address?";
    if (!module_has_lines(module) && !module->context->settings.symbols_only)
        return "no symbol covers it, and no debug file was found";
    return "no symbol covers it";
}
