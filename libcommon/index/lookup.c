/* Answering from an open index, which may mean building a unit or repairing the entry first. */
#include "base/line_reader.h"
#include "index/reader.h"
#include "index/state.h"

/* Past either, this is no passing question, and all cores can soon build the rest. */
#define MOST_UNITS_ON_DEMAND 64
#define MOST_LOOKUPS_ON_DEMAND 1000

const struct elf_layout *index_layout(const struct index *index)
{
    return index->companion ? &index->companion->layout : &index->layout;
}

const char *index_build_id(const struct index *index)
{
    return index->build_id;
}

const char *index_path(const struct index *index)
{
    return index->companion ? index->companion->origin.path : index->origin.path;
}

bool index_has_lines(const struct index *index)
{
    return index->image.header.flags & INDEX_HAS_LINES;
}

bool index_is_complete(const struct index *index)
{
    return index->image.header.flags & INDEX_COMPLETE;
}

size_t index_symbol_count(const struct index *index)
{
    return index->image.header.symbols.row_count;
}

size_t index_footprint(const struct index *index)
{
    if (!index)
        return 0;

    /* An index that is still being built grows in step with its debug information. */
    return sizeof *index + index->storage.total + index->built.capacity +
           (index->builder ? index->builder->survey.size : 0) + index_footprint(index->companion);
}

bool index_check_stored(const struct index *index, struct error *error)
{
    return !index->not_stored.message[0] ||
           FAIL(error, "%s: not cached: %s", index->origin.path, index->not_stored.message);
}

/* After a step that failed half-way the image is in no known state, so the failure is final. */
static bool survives(struct index *index, bool succeeded, const struct error *error)
{
    if (!succeeded)
        index->broken = *error;
    return succeeded;
}

static bool get_ready(struct index *index, struct error *error)
{
    if (index->broken.message[0]) {
        *error = index->broken;
        return false;
    }

    /* A co-process may have sat idle for hours while something wrote to the entry. */
    if (index->waits_seen != line_reader_waits()) {
        index->waits_seen = line_reader_waits();
        image_forget_checks(&index->image);
        if (!index->builder)
            index->lookups = 0;
    }
    return true;
}

static bool is_intact(const struct index *index, bool read_succeeded)
{
    return read_succeeded && !mapped_file_torn(&index->entry);
}

static bool repair(struct index *index, struct error *error)
{
    return survives(index, index_repair(index, error), error);
}

bool index_prepare(struct index *index, size_t count, struct error *error)
{
    static atomic_uint_least64_t rounds;

    if (!get_ready(index, error))
        return false;

    index->round = ++rounds;
    index->lookups += count;

    /* By now most pages have been touched, and asking which costs more than checking the rest. */
    if (!index->builder)
        return index->lookups < image_page_count(&index->image) / 2 ||
               image_check_all(&index->image) || repair(index, error);

    if (index->lookups <= MOST_LOOKUPS_ON_DEMAND &&
        index->builder->units_built < MOST_UNITS_ON_DEMAND)
        return true;
    return survives(index, index_complete(index, error), error);
}

static inline bool read_resolution(const struct index *index, struct reader_trail *trail,
                                   uint64_t vaddr, struct resolution *resolution,
                                   uint32_t *missing_unit)
{
    resolution->frame_count = 0;
    *missing_unit = 0;

    return is_intact(index,
                     reader_symbol_at(&index->image, trail, vaddr, &resolution->symbol) &&
                         (index->options->symbols_only ||
                          reader_frames_at(&index->image, trail, vaddr, resolution, missing_unit)));
}

bool index_try_resolve(const struct index *index, uint64_t vaddr, struct resolution *resolution)
{
    static _Thread_local struct reader_trail trail;
    static _Thread_local uint64_t round_of_trail;
    uint32_t missing_unit;

    if (round_of_trail != index->round) {
        round_of_trail = index->round;
        trail = (struct reader_trail){0};
    }

    return !index->companion && !index->broken.message[0] &&
           read_resolution(index, &trail, vaddr, resolution, &missing_unit) && !missing_unit;
}

static bool build_unit(struct index *index, size_t number, struct error *error)
{
    if (!survives(index, builder_add_unit(index->builder, number, error), error))
        return false;

    index_follow_builder(index);
    return true;
}

/* A debug file has no PLT to name the stubs by. */
static bool ask_companion(struct index *companion, uint64_t vaddr, struct index_symbol *symbol,
                          struct error *error)
{
    struct index_symbol found;

    if (!get_ready(companion, error))
        return false;

    while (!is_intact(
        companion, reader_symbol_at(&companion->image, &(struct reader_trail){0}, vaddr, &found))) {
        if (!repair(companion, error))
            return false;
    }

    if (found.name.data && (found.type == SYMBOL_PLT || !symbol->name.data))
        *symbol = found;
    return true;
}

bool index_resolve(struct index *index, uint64_t vaddr, struct resolution *resolution,
                   struct error *error)
{
    if (!index_prepare(index, 1, error))
        return false;

    for (;;) {
        uint32_t missing_unit;
        bool intact =
            read_resolution(index, &(struct reader_trail){0}, vaddr, resolution, &missing_unit);

        if (intact && !missing_unit)
            return !index->companion ||
                   ask_companion(index->companion, vaddr, &resolution->symbol, error);

        if (!(intact && index->builder ? build_unit(index, missing_unit - 1, error)
                                       : repair(index, error)))
            return false;
    }
}

bool index_symbol(struct index *index, size_t number, struct index_symbol *symbol,
                  struct error *error)
{
    if (!get_ready(index, error))
        return false;

    while (!is_intact(index, reader_symbol(&index->image, number, symbol))) {
        if (!repair(index, error))
            return false;
    }
    return true;
}

bool index_symbol_named(struct index *index, struct text name, size_t match,
                        struct index_symbol *symbol, struct error *error)
{
    if (!get_ready(index, error))
        return false;

    while (!is_intact(index, reader_symbol_named(&index->image, name, match, symbol))) {
        if (!repair(index, error))
            return false;
    }
    return true;
}
