/* Finds a frame's address among the mappings that the log has listed, above it or else below it. */
#include "logs/parsers.h"
#include "logs/resolver.h"
#include "space/symbolize.h"

/* How many overlaid mappings of one name are tried for a profiler's frame. */
#define MOST_OVERLAID 256

/* A table has a library's real name, and a frame may have that of a link to it. */
static bool may_be_same_file(struct text path, struct text name)
{
    struct text real = log_file_name(path);

    name = log_file_name(name);
    return text_equal(text_head(real, text_find(name, ".so")),
                      text_head(name, text_find(name, ".so")));
}

/* Each mapping that is passed replaces what it overlaps, so the nearest one wins. */
static void move_view(const struct log_mappings *mappings, struct log_view *view, uint32_t goal)
{
    struct log_position *at = &view->position;

    while (at->range_count != goal) {
        uint32_t tag = at->range_count < goal ? at->range_count++ : --at->range_count;
        const struct log_range *range = &mappings->ranges.items[tag];

        if (range->process != at->process)
            mapping_table_deinit(&view->table);
        at->process = range->process;
        mapping_table_add(&view->table,
                          (struct mapping){range->start, range->start + range->size, .tag = tag});
    }
}

static const struct log_range *find_range(const struct log_mappings *mappings,
                                          const struct log_view *view, uint32_t process,
                                          const struct log_frame *frame)
{
    uint64_t byte = lookup_byte(frame->address, frame->pc_kind == PC_RETURN);
    const struct mapping *mapping = mapping_table_find(&view->table, byte);
    const struct log_range *range = log_range_at(mappings, process, mapping ? mapping->tag + 1 : 0);

    if (!range || !(frame->form->traits & FORM_SAMPLED) ||
        may_be_same_file(range->name, frame->object))
        return range;

    /* A profile mixes processes, so another's mapping may have replaced the frame's own. */
    range = log_code_named(mappings, process, frame->object);

    for (size_t i = 0; range && i < MOST_OVERLAID; i++) {
        if (byte - range->start < range->size)
            return range;
        range = log_range_at(mappings, process, range->older_of_name);
    }
    return NULL;
}

static void place(struct log_mappings *mappings, struct log_view *view,
                  struct log_position position, struct log_frame *frame)
{
    if (frame->number_kinds != NUMBER_IS_ADDRESS || !frame->address || frame->is_kernel)
        return;

    move_view(mappings, view, position.range_count);

    const struct log_range *range = find_range(mappings, view, position.process, frame);

    if (!range)
        return;

    set_object(frame, range->name);
    frame->title = (struct text){0};
    frame->build_id = range->build_id;
    frame->number_kinds = range->number_kinds;
    frame->number = frame->address - range->start + range->number;
    frame->mapping_size = range->size_is_known ? range->size : 0;
    frame->may_be_prose = false;
}

/* The JVM gives a frame only its library's name, and lists the paths further down. */
static void complete_name(const struct log_mappings *mappings, uint32_t process,
                          struct log_frame *frame)
{
    const struct log_range *range = log_code_named(mappings, process, frame->object);

    if (range && text_equal(log_file_name(range->name), frame->object)) {
        frame->object = range->name;
        frame->mapping_size = range->size_is_known ? range->size : 0;
    }
}

void log_apply_mappings(struct log_mappings *mappings, struct log_entries *entries)
{
    struct log_view below = {.position.range_count = (uint32_t)mappings->ranges.count};

    for (size_t i = 0; i < entries->count; i++) {
        struct log_entry *entry = &entries->items[i];

        if (entry->frame.number_kinds == NUMBER_FROM_FIRST_PAGE && entry->frame.object.size)
            complete_name(mappings, entry->position.process, &entry->frame);
        place(mappings, &mappings->above, entry->position, &entry->frame);
    }

    for (size_t i = entries->count; i-- > 0;)
        place(mappings, &below, entries->items[i].position, &entries->items[i].frame);
    mapping_table_deinit(&below.table);
}
