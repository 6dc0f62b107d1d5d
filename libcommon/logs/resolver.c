#include "logs/resolver.h"

#include <stdlib.h>

#include "base/report.h"
#include "base/setting.h"
#include "logs/build_check.h"
#include "logs/forms.h"
#include "logs/load_bias.h"
#include "logs/object_choice.h"
#include "space/symbolize.h"

#define MOST_MATCHES (1 << 18)
#define MOST_TALLIES (1 << 16)

static void format_common_failures(struct log_resolver *resolver)
{
    const char *file = setting_name(SETTING_FILE);
    const char *search = setting_name(SETTING_SEARCH);

    error_set(&resolver->no_object, 0,
              "some frames give only an address, and nothing shows which file lay there; see %s, "
              "%s, %s and %s",
              file, setting_name(SETTING_PID), setting_name(SETTING_MAPS),
              setting_name(SETTING_CORE));
    error_set(&resolver->no_symbol, 0,
              "some frames give only a name, which no file has; give one with %s, or %s", file,
              setting_name(SETTING_PID));
    error_set(&resolver->may_be_fault, 0,
              "a frame may be a return address, or the place that a signal came to: the C "
              "library above it would tell, so give that with %s or %s",
              search, setting_name(SETTING_ROOT));
    error_set(&resolver->may_be_newer, 0,
              "a file was deleted or replaced while it ran, and nothing shows that the one "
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

    /* It is matched again with a bias, when the frame above may prove to be no trampoline. */
    if (entry->needs_bias) {
        entry->may_be_fault = false;
        entry->was_exact = may_be_exact;
    }

    if (frame->shares_number_kind && entry->match.mismatch == MATCHES && entry->match.evidence_bits)
        resolver->perf_number_kinds |= entry->match.number_kind;
}

static void finish_entry(const struct log_resolver *resolver, struct log_entry *entry)
{
    entry->match.lookup_delta = (int8_t)(entry->match.lookup_delta + entry->already_decremented);

    if (entry->may_be_fault && entry->match.lookup_delta < 0 && !same_line_if_decremented(entry)) {
        entry->failure = resolver->may_be_fault.message;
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

    if (!resolver->no_object.message[0])
        format_common_failures(resolver);
    arena_deinit(&resolver->messages);
    if (!log_objects_trim(&resolver->objects) || resolver->matches.count > MOST_MATCHES ||
        resolver->tallies.count > MOST_TALLIES)
        forget_tallies(resolver);

    learn_number_kinds(resolver, entries);
    log_apply_mappings(&resolver->mappings, entries);

    for (struct log_entry *entry = first; entry < end; entry++) {
        if (entry->frame.number_kinds && !entry->frame.is_kernel)
            log_find_candidates(resolver, entry);
    }

    for (struct log_entry *entry = first; entry < end; entry++) {
        log_choose_object(resolver, entry, end);
        if (entry->object)
            match_entry(resolver, entry, first);

        resolver->has_frames |= entry->frame.number_kinds && !entry->frame.may_be_prose;
        resolver->has_used_file |= entry->object && entry->object->module == resolver->objects.file;
    }

    log_infer_biases(resolver, entries);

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
            finish_entry(resolver, entry);
    }
}
