#include "logs/resolver.h"

#include <stdlib.h>

#include "base/report.h"
#include "base/setting.h"
#include "base/sort.h"
#include "logs/build_check.h"
#include "logs/forms.h"
#include "logs/load_bias.h"
#include "space/symbolize.h"

#define MOST_MATCHES (1 << 18)
#define MOST_TALLIES (1 << 16)

/* Linux maps no other object this close to a program. */
#define ROOM_AROUND_A_PROGRAM ((uint64_t)16 << 20)

/* Files of one name are told apart by this many frames. */
#define MOST_FRAMES_COMPARED 64

static void word_failures(struct log_resolver *resolver)
{
    const char *file = setting_name(SETTING_FILE);
    const char *search = setting_name(SETTING_SEARCH);

    resolver->no_object = must_format("some frames give only an address, and nothing shows which "
                                      "file lay there; see %s, %s, %s and %s",
                                      file, setting_name(SETTING_PID), setting_name(SETTING_MAPS),
                                      setting_name(SETTING_CORE));
    resolver->no_symbol =
        must_format("some frames give only a name, which no file has; give one with %s, or %s",
                    file, setting_name(SETTING_PID));
    resolver->may_be_fault =
        must_format("a frame may be a return address, or the place that a signal came to: the C "
                    "library above it would tell, so give that with %s or %s",
                    search, setting_name(SETTING_ROOT));
    resolver->may_be_newer =
        must_format("a file was deleted or replaced while it ran, and nothing shows that the one "
                    "here is that build; give it with %s or %s",
                    file, search);
}

static void forget_tallies(struct log_resolver *resolver)
{
    number_map_clear(&resolver->by_load);
    number_map_clear(&resolver->by_frame);
    resolver->tallies.count = resolver->matches.count = 0;
}

void log_resolver_end_log(struct log_resolver *resolver)
{
    log_mappings_deinit(&resolver->mappings);
    forget_tallies(resolver);
    resolver->has_runtime_frames = false;
    resolver->perf_number_kinds = 0;
}

void log_resolver_deinit(struct log_resolver *resolver)
{
    log_objects_deinit(&resolver->objects);
    log_mappings_deinit(&resolver->mappings);
    number_map_deinit(&resolver->by_load);
    number_map_deinit(&resolver->by_frame);
    arena_deinit(&resolver->messages);
    free(resolver->tallies.items);
    free(resolver->matches.items);
    free(resolver->no_object);
    free(resolver->no_symbol);
    free(resolver->may_be_fault);
    free(resolver->may_be_newer);
}

static const char *keep(struct log_resolver *resolver, const struct error *error)
{
    return arena_copy(&resolver->messages, text_of(error->message)).data;
}

static bool in_same_stack(const struct log_entry *one, const struct log_entry *other)
{
    return one->frame.stack == other->frame.stack;
}

/* Which object */

static void place_at_bias(struct log_entry *entry, uint64_t bias)
{
    entry->frame.number_kinds = NUMBER_IS_VADDR;
    entry->frame.number = entry->frame.address - bias;
    entry->needs_bias = false;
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
        entry->failure = resolver->no_object;
        return;
    }

    /* The bias can be inferred only if these addresses follow calls. */
    frame->needs_no_call &= !frame->is_bare;
    entry->object = object;
}

static void find_candidates(struct log_resolver *resolver, struct log_entry *entry)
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
        entry->failure = is_named ? entry->candidates->failure : resolver->no_symbol;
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

static void choose_object(struct log_resolver *resolver, struct log_entry *entry,
                          struct log_entry *end)
{
    const struct log_candidates *candidates = entry->candidates;

    if (candidates && candidates->count == 1)
        entry->object = candidates->items[0];
    else if (candidates && !entry->object && !entry->failure)
        choose_among(resolver, entry, entry + MIN_OF(end - entry, MOST_FRAMES_COMPARED));

    entry->is_proven |= candidates && candidates->is_proven;
}

/* Signals */

/* The frame below a signal trampoline has an exact PC, not a return address. */
static void detect_signal_frame(struct log_entry *entry, const struct log_entry *first)
{
    struct log_frame *frame = &entry->frame;

    if (entry == first || frame->pc_kind == PC_EXACT || !in_same_stack(entry, entry - 1))
        return;

    const struct log_entry *above = entry - 1;
    bool is_placed = above->object && !above->needs_bias && above->match.mismatch == MATCHES;
    bool is_sure =
        (is_placed && above->match.is_trampoline) || is_trampoline_name(above->frame.symbol);

    if (!is_sure && (!above->frame.may_be_trampoline || (is_placed && above->match.follows_call)))
        return;

    /* In a stack that is known to come from a signal, only the handler is above the trampoline. */
    is_sure |= frame->in_signal_stack && (entry - first < 3 || !in_same_stack(entry, entry - 3));

    if (frame->form->traits & FORM_SKIPS_FAULT || frame->fault_is_known) {
        frame->may_be_exact = true;
    } else if (!is_sure) {
        frame->may_be_exact = entry->may_be_fault = true;
    } else {
        frame->pc_kind = PC_EXACT;
        entry->already_decremented = frame->form->traits & FORM_DECREMENTS_ALL;
    }
}

/* True when a return address would name the same line as an exact one. */
static bool same_line_if_decremented(const struct log_entry *entry)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct frame found[2];
    struct error ignored;

    for (int back = 0; back < 2; back++) {
        if (!module_symbolize(entry->object->module, lookup_byte(entry->match.vaddr, back),
                              &resolution, &ignored))
            return false;
        found[back] =
            resolution.frame_count ? resolution.frames[0] : (struct frame){resolution.symbol.name};
    }
    return found[0].line == found[1].line && text_equal(found[0].function, found[1].function);
}

/* Load biases */

/* `order` is sorted by address. Those up to the returned count may be in one load of the object. */
static size_t count_neighbours(const struct log_entry *entries, const struct keyed *order,
                               size_t count)
{
    const struct log_entry *first = &entries[order[0].position];
    uint64_t reach = first->object->limit - first->object->first_page +
                     (first->candidates ? 0 : ROOM_AROUND_A_PROGRAM);
    size_t taken = 1;

    for (; taken < count; taken++) {
        const struct log_entry *entry = &entries[order[taken].position];

        if (entry->object != first->object || entry->position.process != first->position.process ||
            entry->frame.address - entries[order[taken - 1].position].frame.address > reach)
            break;
    }
    return taken;
}

static bool is_in_object(const struct log_entry *entry, uint64_t bias)
{
    uint64_t vaddr = entry->frame.address - bias;

    return vaddr >= entry->object->first_page && vaddr < entry->object->limit;
}

static bool is_surely_inside(const struct log_entry *entry)
{
    return entry->candidates || (entry->object->is_program && !entry->frame.may_be_prose &&
                                 log_is_program_address(entry->frame.address));
}

static const char *explain_no_bias(const struct log_resolver *resolver,
                                   const struct log_entry *entry, enum bias_result answer)
{
    if (is_surely_inside(entry))
        return log_explain_mismatch(
            entry->object, answer == BIAS_NONE_FITS ? MISMATCH_NO_BIAS_FITS : MISMATCH_BIAS_UNKNOWN,
            &entry->frame);
    return resolver->no_object;
}

static void place_neighbours(struct log_resolver *resolver, struct log_entry *entries,
                             const struct keyed *order, size_t count)
{
    struct log_entry *first = &entries[order[0].position];
    AUTO_FREE const struct log_frame **frames = must_calloc(count, sizeof(void *));
    struct bias_query query = {first->object, frames, 0, is_surely_inside(first)};
    const struct load_tally *tally = log_tally_of(resolver, first);
    enum bias_result answer = BIAS_AMBIGUOUS;
    uint64_t bias = tally->bias;

    for (size_t i = 0; i < count; i++) {
        const struct log_entry *entry = &entries[order[i].position];

        if (tally->has_bias && is_in_object(entry, bias))
            answer = BIAS_FOUND;
        if (!query.count || frames[query.count - 1]->address != entry->frame.address)
            frames[query.count++] = &entry->frame;
    }

    if (answer != BIAS_FOUND)
        answer = log_find_bias(&query, &bias);

    for (size_t i = 0; i < count; i++) {
        struct log_entry *entry = &entries[order[i].position];

        if (answer == BIAS_FOUND && (entry->candidates || is_in_object(entry, bias))) {
            place_at_bias(entry, bias);
            continue;
        }

        entry->failure = explain_no_bias(resolver, entry, answer);
        entry->object = NULL;
    }
}

static void find_biases(struct log_resolver *resolver, struct log_entries *entries, size_t count)
{
    AUTO_FREE struct keyed *order = must_calloc(count, sizeof *order);
    size_t filled = 0;

    for (size_t i = 0; i < entries->count; i++) {
        if (entries->items[i].needs_bias)
            order[filled++] = (struct keyed){entries->items[i].frame.address, i};
    }

    /* The sort is stable, so this orders them by object, by process, and then by address. */
    sort_by_key(order, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i].key = entries->items[order[i].position].position.process;
    sort_by_key(order, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i].key = (uintptr_t)entries->items[order[i].position].object;
    sort_by_key(order, count, sizeof *order);

    for (size_t i = 0, taken; i < count; i += taken) {
        taken = count_neighbours(entries->items, order + i, count - i);
        place_neighbours(resolver, entries->items, order + i, taken);
    }
}

/* The whole batch */

/* Where perf's number is a file offset in one frame, it is in all. */
static void apply_learned_kind(const struct log_resolver *resolver, struct log_frame *frame)
{
    if (!frame->shares_number_kind || !(frame->number_kinds & resolver->perf_number_kinds))
        return;

    frame->number_kinds &= resolver->perf_number_kinds;
    if (frame->number_kinds == NUMBER_IS_ADDRESS)
        frame->address = frame->number;
}

static void learn_number_kinds(struct log_resolver *resolver, const struct log_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const struct log_frame *frame = &entries->items[i].frame;

        if (frame->shares_number_kind && !(frame->number_kinds & (frame->number_kinds - 1)))
            resolver->perf_number_kinds |= frame->number_kinds;
        resolver->has_runtime_frames |= !frame->is_bare && !frame->may_be_prose;
    }
}

static void match_entry(struct log_resolver *resolver, struct log_entry *entry,
                        const struct log_entry *first)
{
    struct log_frame *frame = &entry->frame;
    bool may_be_exact = frame->may_be_exact;

    detect_signal_frame(entry, first);
    apply_learned_kind(resolver, frame);

    /* A report's prose has return addresses too, as a sanitizer's "at pc" is. */
    if (frame->is_bare && frame->style == STYLE_BRACKETS && frame->pc_kind == PC_EXACT &&
        resolver->has_runtime_frames) {
        frame->pc_kind = PC_RETURN;
        frame->needs_no_call = false;
        frame->may_be_exact = entry->may_be_fault = true;
    }

    /* A 32-bit address is no larger than an offset might be. */
    if (frame->number_kinds & NUMBER_IS_ADDRESS && !frame->address &&
        entry->object->layout->type != ET_EXEC && frame->number >= entry->object->limit) {
        frame->address = frame->number;
        frame->number_kinds = NUMBER_IS_ADDRESS;
    }

    log_check_entry(resolver, entry);
    entry->needs_bias = entry->match.mismatch == MISMATCH_BIAS_UNKNOWN;

    /* What may be a trampoline above it may yet prove to be a call. */
    if (entry->needs_bias) {
        entry->may_be_fault = false;
        entry->was_exact = may_be_exact;
    }

    if (frame->shares_number_kind && entry->match.mismatch == MATCHES && entry->match.evidence_bits)
        resolver->perf_number_kinds |= entry->match.number_kind;
}

static void finish(const struct log_resolver *resolver, struct log_entry *entry)
{
    entry->match.lookup_delta = (int8_t)(entry->match.lookup_delta + entry->already_decremented);

    if (entry->may_be_fault && entry->match.lookup_delta < 0 && !same_line_if_decremented(entry)) {
        entry->failure = resolver->may_be_fault;
    } else if (entry->candidates && entry->candidates->by_name_only &&
               !entry->object->reported_name_only) {
        entry->object->reported_name_only = true;
        report_warning("%s: chosen by its name alone; it must be the build that the log is from",
                       module_path(entry->object->module));
    }
}

void log_resolve(struct log_resolver *resolver, struct log_entries *entries)
{
    if (entries->count == 0)
        return;

    struct log_entry *first = entries->items;
    struct log_entry *end = first + entries->count;
    size_t unplaced = 0;

    if (!resolver->no_object)
        word_failures(resolver);
    arena_deinit(&resolver->messages);
    if (!log_objects_trim(&resolver->objects) || resolver->matches.count > MOST_MATCHES ||
        resolver->tallies.count > MOST_TALLIES)
        forget_tallies(resolver);

    learn_number_kinds(resolver, entries);

    for (struct log_entry *entry = first; entry < end; entry++)
        log_place_from_above(&resolver->mappings, entry->position, &entry->frame);
    for (size_t i = entries->count; i-- > 0;)
        log_place_from_below(&resolver->mappings, first[i].position, &first[i].frame);

    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->frame.number_kinds && !entry->frame.is_kernel)
            find_candidates(resolver, entry);
    }

    for (struct log_entry *entry = first; entry < end; entry++) {
        choose_object(resolver, entry, end);
        if (entry->object)
            match_entry(resolver, entry, first);
        unplaced += entry->needs_bias;

        resolver->has_frames |= entry->frame.number_kinds && !entry->frame.may_be_prose;
        resolver->has_used_file |= entry->object && entry->object->module == resolver->objects.file;
    }

    if (unplaced)
        find_biases(resolver, entries, unplaced);

    /* Retry the frames that lacked a bias, or the kind of their number. */
    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->object && entry->match.mismatch == MISMATCH_BIAS_UNKNOWN)
            entry->frame.may_be_exact = entry->was_exact;
        if (entry->object && (entry->match.mismatch == MISMATCH_BIAS_UNKNOWN ||
                              entry->match.mismatch == MISMATCH_AMBIGUOUS))
            match_entry(resolver, entry, first);
    }

    log_refuse_other_builds(resolver, entries);
    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->object && !entry->failure)
            finish(resolver, entry);
    }
}
