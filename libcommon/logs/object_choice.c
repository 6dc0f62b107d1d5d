#include "logs/object_choice.h"

#include "base/setting.h"
#include "space/symbolize.h"

/* Files of one name are told apart by this many frames. */
#define MOST_FRAMES_COMPARED 64

static const char *keep(struct log_resolver *resolver, const struct error *error)
{
    return arena_copy(&resolver->messages, text_of(error->message)).data;
}

static bool find_in_space(struct log_resolver *resolver, struct log_entry *entry)
{
    struct space *space = resolver->objects.space;
    struct log_frame *frame = &entry->frame;
    uint64_t address = frame->address ? frame->address : frame->number;
    bool is_return_address = frame->pc_kind == PC_RETURN || frame->pc_kind == PC_MAYBE_DECREMENTED;
    struct code_address code;
    struct error error;

    if (!space || !space_place(space, address, is_return_address, &code, &error) ||
        code.object->is_generated)
        return false;

    struct module *module = space_module(space, code.object, &error);

    frame->address = address;
    place_at_bias(entry, address - code.vaddr);
    entry->is_proven = true;
    entry->object = module ? log_object_of(&resolver->objects, module) : NULL;
    entry->failure = module ? NULL : keep(resolver, &error);
    return true;
}

/* The file of -e, or else the program that the log names. */
static struct log_object *default_object(struct log_resolver *resolver,
                                         const struct log_entry *entry)
{
    if (resolver->objects.file)
        return log_object_of(&resolver->objects, resolver->objects.file);
    if (!entry->executable.size || entry->frame.may_be_prose)
        return NULL;

    const struct log_candidates *candidates =
        log_objects_named(&resolver->objects, &(struct log_frame){.object = entry->executable});

    return candidates->count == 1 ? candidates->items[0] : NULL;
}

static void find_by_address(struct log_resolver *resolver, struct log_entry *entry)
{
    struct log_frame *frame = &entry->frame;
    struct log_object *object = default_object(resolver, entry);
    uint64_t number = frame->address ? frame->address : frame->number;
    bool is_inside = object && number >= object->first_page && number < object->limit;
    bool is_fixed = object && object->layout->type == ET_EXEC && !object->is_kernel;

    /* In a report, a small number is a size or an argument. In a list of its own it is a vaddr. */
    bool may_be_vaddr = frame->number_kinds & NUMBER_IS_VADDR && !resolver->objects.space &&
                        !(frame->is_bare && (resolver->has_runtime_frames || !frame->may_be_prose));

    if (is_inside && (may_be_vaddr || (is_fixed && !resolver->objects.space))) {
        frame->address = is_fixed ? number : 0;
        frame->number_kinds = NUMBER_IS_VADDR;
        frame->number = number;
        entry->object = object;
        return;
    }

    frame->address = number;
    frame->number_kinds = NUMBER_IS_ADDRESS;
    if (!object || is_fixed || object->is_kernel ||
        (frame->may_be_prose && frame->style != STYLE_NAMES)) {
        entry->failure = resolver->no_object.message;
        return;
    }

    /* The bias can be inferred only if these addresses follow calls. */
    frame->needs_no_call &= !frame->is_bare;
    entry->object = object;
}

void log_find_candidates(struct log_resolver *resolver, struct log_entry *entry)
{
    const struct log_frame *frame = &entry->frame;
    bool is_named = frame->object.size || frame->build_id.size || frame->title.size;

    if ((frame->number_kinds == NUMBER_IS_ADDRESS ||
         (frame->number_kinds & NUMBER_IS_ADDRESS && !is_named)) &&
        find_in_space(resolver, entry))
        return;

    if (is_named)
        entry->candidates = log_objects_named(&resolver->objects, frame);
    else if (frame->number_kinds == NUMBER_FROM_SYMBOL)
        entry->candidates = log_objects_defining(&resolver->objects, frame->symbol);
    else
        find_by_address(resolver, entry);

    if (entry->candidates && entry->candidates->count == 0)
        entry->failure = is_named ? entry->candidates->failure : resolver->no_symbol.message;
}

/* Counts the frames from here on, in this stack, that do not match this candidate. */
static size_t count_mismatches(const struct log_entry *entry, const struct log_entry *end,
                               struct log_object *object)
{
    size_t mismatches = 0;

    for (const struct log_entry *other = entry; other < end && in_same_stack(entry, other);
         other++) {
        struct log_frame frame = other->frame;

        frame.may_be_exact |= other > entry && other[-1].frame.may_be_trampoline;
        mismatches += other->candidates == entry->candidates &&
                      log_match_frame(object, &frame).mismatch >= FIRST_WEAK_MISMATCH;
    }
    return mismatches;
}

/* Files of one name are told apart by the frames. If two match them all, neither is used. */
static void choose_among(struct log_resolver *resolver, struct log_entry *entry,
                         struct log_entry *end)
{
    const struct log_candidates *candidates = entry->candidates;
    struct log_object *chosen = NULL;
    const char *failure = NULL;
    struct error error;

    for (size_t i = 0; i < candidates->count && !failure; i++) {
        if (count_mismatches(entry, end, candidates->items[i]))
            continue;

        if (chosen) {
            error_set(&error, 0, "frames may be in %s or %s; choose with %s or %s",
                      module_path(chosen->module), module_path(candidates->items[i]->module),
                      setting_name(SETTING_FILE), setting_name(SETTING_SEARCH));
            failure = keep(resolver, &error);
        }
        chosen = candidates->items[i];
    }

    for (struct log_entry *other = entry; other < end && in_same_stack(entry, other); other++) {
        if (other->candidates == candidates) {
            other->failure = failure;
            other->object = failure ? NULL : chosen ? chosen : candidates->items[0];
        }
    }
}

void log_choose_object(struct log_resolver *resolver, struct log_entry *entry,
                       struct log_entry *end)
{
    const struct log_candidates *candidates = entry->candidates;

    if (candidates && candidates->count == 1)
        entry->object = candidates->items[0];
    else if (candidates && !entry->object && !entry->failure)
        choose_among(resolver, entry, entry + MIN_OF(end - entry, MOST_FRAMES_COMPARED));

    entry->is_proven |= candidates && candidates->is_proven;
}
