#include "logs/resolver.h"

#include <stdlib.h>

#include "base/report.h"
#include "base/sort.h"
#include "logs/forms.h"
#include "logs/load_bias.h"
#include "logs/verdicts.h"
#include "logs/words.h"

#define MOST_FINDINGS (1 << 18)
#define MOST_VERDICTS (1 << 16)

/* Nothing else is mapped this near to a program. */
#define ROOM_AROUND_A_PROGRAM ((uint64_t)16 << 20)

/* Files of one name are told apart by this many frames. */
#define MOST_WITNESSES 64

#define NO_OBJECT                                                                                  \
    "some frames give only an address, and nothing shows which file lay there; see -e, -p, "       \
    "--maps and --core"
#define NO_SUCH_SYMBOL "some frames give only a name, which no file has; give one with -e, or -p"

static void forget_verdicts(struct log_resolver *resolver)
{
    number_map_clear(&resolver->by_load);
    number_map_clear(&resolver->by_claim);
    resolver->verdicts.count = resolver->findings.count = 0;
}

void log_resolver_end_log(struct log_resolver *resolver)
{
    log_modules_deinit(&resolver->modules);
    forget_verdicts(resolver);
    resolver->has_runtime_frames = false;
    resolver->habits = 0;
}

void log_resolver_deinit(struct log_resolver *resolver)
{
    log_objects_deinit(&resolver->objects);
    log_modules_deinit(&resolver->modules);
    number_map_deinit(&resolver->by_load);
    number_map_deinit(&resolver->by_claim);
    arena_deinit(&resolver->messages);
    free(resolver->verdicts.items);
    free(resolver->findings.items);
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
    entry->frame.meanings = MEANS_VADDR;
    entry->frame.number = entry->frame.address - bias;
    entry->needs_bias = false;
}

static bool find_in_space(struct log_resolver *resolver, struct log_entry *entry)
{
    struct space *space = resolver->objects.space;
    struct log_frame *frame = &entry->frame;
    uint64_t address = frame->address ? frame->address : frame->number;
    bool is_past = frame->is_return == RETURN_AS_FOUND || frame->is_return == RETURN_EITHER;
    struct location location;
    struct error error;

    if (!space || !space_locate(space, address - is_past, &location, &error) || !location.object)
        return false;

    struct module *module = space_module(space, location.object, &error);

    frame->address = address;
    place_at_bias(entry, location.bias);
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
    if (!entry->executable.size || entry->frame.doubtful)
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
    bool stays_put = object && object->layout->type == ET_EXEC && !object->is_kernel;

    /* In a report, a small number is a size or an argument. In a list of its own it is a vaddr. */
    bool may_be_vaddr = frame->meanings & MEANS_VADDR && !resolver->objects.space &&
                        !(frame->is_bare && (resolver->has_runtime_frames || !frame->doubtful));

    if (is_inside && (may_be_vaddr || (stays_put && !resolver->objects.space))) {
        frame->address = stays_put ? number : 0;
        frame->meanings = MEANS_VADDR;
        frame->number = number;
        entry->object = object;
        return;
    }

    frame->address = number;
    frame->meanings = MEANS_ADDRESS;
    if (!object || stays_put || object->is_kernel ||
        (frame->doubtful && frame->style != STYLE_NAMES)) {
        entry->failure = NO_OBJECT;
        return;
    }

    /* Only as a stack can a list of addresses show where the file lay. */
    frame->is_unchecked &= !frame->is_bare;
    entry->object = object;
}

static void find_candidates(struct log_resolver *resolver, struct log_entry *entry)
{
    struct log_frame *frame = &entry->frame;

    log_modules_place(&resolver->modules, entry->process, entry->piece->line->number, frame);

    bool is_named = frame->object.size || frame->build_id.size || frame->title.size;

    if ((frame->meanings == MEANS_ADDRESS || (frame->meanings & MEANS_ADDRESS && !is_named)) &&
        find_in_space(resolver, entry))
        return;

    if (is_named)
        entry->candidates = log_objects_named(&resolver->objects, frame);
    else if (frame->meanings == MEANS_SYMBOL)
        entry->candidates = log_objects_defining(&resolver->objects, frame->symbol);
    else
        find_by_address(resolver, entry);

    if (entry->candidates && entry->candidates->count == 0)
        entry->failure = is_named ? entry->candidates->failure : NO_SUCH_SYMBOL;
}

/* Counts the frames from here on, in this stack, that speak against one of their candidates. */
static size_t count_misfits(const struct log_entry *entry, const struct log_entry *end,
                            struct log_object *object)
{
    size_t misfits = 0;

    for (const struct log_entry *other = entry; other < end && in_same_stack(entry, other);
         other++) {
        struct log_frame frame = other->frame;

        frame.may_be_exact |= other > entry && other[-1].frame.may_be_trampoline;
        misfits += other->candidates == entry->candidates &&
                   log_read_frame(object, &frame).misfit >= FIRST_WEAK_MISFIT;
    }
    return misfits;
}

/* A name is no proof, so two different files that both fit are as good as none. */
static void choose_among(struct log_resolver *resolver, struct log_entry *entry,
                         struct log_entry *end)
{
    const struct log_candidates *candidates = entry->candidates;
    struct log_object *chosen = NULL;
    const char *failure = NULL;
    struct error error;

    for (size_t i = 0; i < candidates->count && !failure; i++) {
        if (count_misfits(entry, end, candidates->items[i]))
            continue;

        if (chosen) {
            error_set(&error, 0, "frames may be in %s or %s; choose with -e or --search",
                      module_path(chosen->module), module_path(candidates->items[i]->module));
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
        choose_among(resolver, entry, entry + MIN_OF(end - entry, MOST_WITNESSES));

    entry->is_proven |= candidates && candidates->is_proven;
}

/* Signals */

/* The frame below a trampoline is where the signal came, and no return address. */
static void look_above(struct log_entry *entry, const struct log_entry *first)
{
    struct log_frame *frame = &entry->frame;

    if (entry == first || frame->is_return == RETURN_NEVER || !in_same_stack(entry, entry - 1))
        return;

    const struct log_entry *above = entry - 1;
    bool is_placed = above->object && !above->needs_bias && above->finding.misfit == FITS;
    bool is_sure =
        (is_placed && above->finding.is_trampoline) || is_trampoline_name(above->frame.symbol);

    if (!is_sure && (!above->frame.may_be_trampoline || (is_placed && above->finding.follows_call)))
        return;

    /* In a stack that is known to come from a signal, only the handler is above the trampoline. */
    is_sure |= frame->in_signal_stack && (entry - first < 3 || !in_same_stack(entry, entry - 3));

    if (frame->form->traits & FORM_SKIPS_FAULT || frame->fault_is_known) {
        frame->may_be_exact = true;
    } else if (!is_sure) {
        frame->may_be_exact = entry->may_be_fault = true;
    } else {
        frame->is_return = RETURN_NEVER;
        entry->was_lessened = frame->form->traits & FORM_LESSENS_ALL;
    }
}

/* True when a return address would name the same line as an exact one. */
static bool is_same_either_way(const struct log_entry *entry)
{
    struct resolution resolution;
    struct frame found[2];
    struct error ignored;

    for (uint64_t back = 0; back < 2; back++) {
        if (!module_symbolize(entry->object->module, entry->finding.vaddr - back, &resolution,
                              &ignored))
            return false;
        found[back] =
            resolution.frame_count ? resolution.frames[0] : (struct frame){resolution.symbol.name};
    }
    return found[0].line == found[1].line && text_equal(found[0].function, found[1].function);
}

/* Where an object lay */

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

        if (entry->object != first->object || entry->process != first->process ||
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
    return entry->candidates || (entry->object->is_program && !entry->frame.doubtful &&
                                 log_is_program_address(entry->frame.address));
}

static const char *explain_no_bias(const struct log_entry *entry, enum bias_answer answer)
{
    if (is_surely_inside(entry))
        return log_explain_misfit(entry->object,
                                  answer == BIAS_NONE_FITS ? MISFIT_BIAS : MISFIT_NO_ADDRESS,
                                  &entry->frame);
    return NO_OBJECT;
}

static void place_neighbours(struct log_resolver *resolver, struct log_entry *entries,
                             const struct keyed *order, size_t count)
{
    struct log_entry *first = &entries[order[0].position];
    AUTO_FREE const struct log_frame **frames = must_calloc(count, sizeof(void *));
    struct bias_question question = {first->object, frames, 0, is_surely_inside(first)};
    const struct log_verdict *verdict = log_verdict_of(resolver, first);
    enum bias_answer answer = BIAS_OPEN;
    uint64_t bias = verdict->bias;

    for (size_t i = 0; i < count; i++) {
        const struct log_entry *entry = &entries[order[i].position];

        if (verdict->has_bias && is_in_object(entry, bias))
            answer = BIAS_FOUND;
        if (!question.count || frames[question.count - 1]->address != entry->frame.address)
            frames[question.count++] = &entry->frame;
    }

    if (answer != BIAS_FOUND)
        answer = log_find_bias(&question, &bias);

    for (size_t i = 0; i < count; i++) {
        struct log_entry *entry = &entries[order[i].position];

        if (answer == BIAS_FOUND && (entry->candidates || is_in_object(entry, bias))) {
            place_at_bias(entry, bias);
            continue;
        }

        entry->failure = explain_no_bias(entry, answer);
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
        order[i].key = entries->items[order[i].position].process;
    sort_by_key(order, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i].key = (uintptr_t)entries->items[order[i].position].object;
    sort_by_key(order, count, sizeof *order);

    for (size_t i = 0, taken; i < count; i += taken) {
        taken = count_neighbours(entries->items, order + i, count - i);
        place_neighbours(resolver, entries->items, order + i, taken);
    }
}

/* All together */

/* Where perf's number is a file offset in one frame, it is in all. */
static void follow_habit(const struct log_resolver *resolver, struct log_frame *frame)
{
    if (!frame->shows_habit || !(frame->meanings & resolver->habits))
        return;

    frame->meanings &= resolver->habits;
    if (frame->meanings == MEANS_ADDRESS)
        frame->address = frame->number;
}

static void note_habits(struct log_resolver *resolver, const struct log_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const struct log_frame *frame = &entries->items[i].frame;

        if (frame->shows_habit && !(frame->meanings & (frame->meanings - 1)))
            resolver->habits |= frame->meanings;
        resolver->has_runtime_frames |= !frame->is_bare && !frame->doubtful;
    }
}

static void weigh(struct log_resolver *resolver, struct log_entry *entry,
                  const struct log_entry *first)
{
    struct log_frame *frame = &entry->frame;
    bool may_be_exact = frame->may_be_exact;

    look_above(entry, first);
    follow_habit(resolver, frame);

    /* A report's prose has return addresses too, as a sanitizer's "at pc" is. */
    if (frame->is_bare && frame->style == STYLE_ASIDE && frame->is_return == RETURN_NEVER &&
        resolver->has_runtime_frames) {
        frame->is_return = RETURN_AS_FOUND;
        frame->is_unchecked = false;
        frame->may_be_exact = entry->may_be_fault = true;
    }

    /* A 32-bit address is no larger than an offset might be. */
    if (frame->meanings & MEANS_ADDRESS && !frame->address &&
        entry->object->layout->type != ET_EXEC && frame->number >= entry->object->limit) {
        frame->address = frame->number;
        frame->meanings = MEANS_ADDRESS;
    }

    log_weigh_entry(resolver, entry);
    entry->needs_bias = entry->finding.misfit == MISFIT_NO_ADDRESS;

    /* What may be a trampoline above it may yet prove to be a call. */
    if (entry->needs_bias) {
        entry->may_be_fault = false;
        entry->was_exact = may_be_exact;
    }

    if (frame->shows_habit && entry->finding.misfit == FITS && entry->finding.weight)
        resolver->habits |= entry->finding.meaning;
}

static void finish(struct log_entry *entry)
{
    entry->finding.step = (int8_t)(entry->finding.step + entry->was_lessened);

    if (entry->may_be_fault && entry->finding.step < 0 && !is_same_either_way(entry)) {
        entry->failure = "a frame may be a return address, or the place that a signal came to: "
                         "the C library above it would tell, so give that with --search or --root";
    } else if (entry->candidates && entry->candidates->is_name_alone &&
               !entry->object->was_warned_of) {
        entry->object->was_warned_of = true;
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

    arena_deinit(&resolver->messages);
    if (!log_objects_trim(&resolver->objects) || resolver->findings.count > MOST_FINDINGS ||
        resolver->verdicts.count > MOST_VERDICTS)
        forget_verdicts(resolver);

    note_habits(resolver, entries);

    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->frame.meanings && !entry->frame.is_kernel)
            find_candidates(resolver, entry);
    }

    for (struct log_entry *entry = first; entry < end; entry++) {
        choose_object(resolver, entry, end);
        if (entry->object)
            weigh(resolver, entry, first);
        unplaced += entry->needs_bias;
    }

    if (unplaced)
        find_biases(resolver, entries, unplaced);

    /* The other frames have now had their say. */
    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->object && entry->finding.misfit == MISFIT_NO_ADDRESS)
            entry->frame.may_be_exact = entry->was_exact;
        if (entry->object && (entry->finding.misfit == MISFIT_NO_ADDRESS ||
                              entry->finding.misfit == MISFIT_AMBIGUOUS))
            weigh(resolver, entry, first);
    }

    log_apply_verdicts(resolver, entries);
    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->object && !entry->failure)
            finish(entry);
    }
}
