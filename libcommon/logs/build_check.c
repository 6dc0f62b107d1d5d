#include "logs/build_check.h"

#include "base/hash.h"
#include "base/setting.h"

/* Under ASLR, two runs of a program are seldom in the same gigabyte. */
#define LOAD_BITS 30
#define LONGEST_ECHO 200

_Static_assert(MISMATCH_COUNT <= LOG_MOST_REASONS, "an object has room for each reason");

const char *log_explain_mismatch(struct log_object *object, enum frame_mismatch mismatch,
                                 const struct log_frame *frame)
{
    static const char *const causes[MISMATCH_COUNT] = {
        [MISMATCH_STRIPPED] = "does not have the symbol of a frame; is its debug file missing?",
        [MISMATCH_AMBIGUOUS] = "a frame fits several places in it, and the log does not say which",
        [MISMATCH_FUNCTION_ENTRY] =
            "a return address is the start of a function, and follows no call",
        [MISMATCH_NO_CALL] = "a return address follows no call",
        [MISMATCH_NO_CODE] = "has no code where a frame is",
        [MISMATCH_NO_NAME] = " is not in it",
        [MISMATCH_PAGE] = "a frame's address does not fit its place in the file",
        [MISMATCH_MAPPING] = "has no code of the mapping's size",
        [MISMATCH_SYMBOL] = " is not where the log has it",
        [MISMATCH_LINE] = " has other lines than in the log",
        [MISMATCH_NO_BIAS_FITS] = "no one load address fits its frames",
    };

    if (object->reasons[mismatch])
        return object->reasons[mismatch];

    struct error error = {0};

    if (mismatch == MISMATCH_NO_OFFSETS)
        layout_check_offsets(object->layout, &error);
    else if (mismatch == MISMATCH_BIAS_UNKNOWN)
        error_set(&error, 0, "where it was loaded is unknown; give %s, %s or %s",
                  setting_name(SETTING_PID), setting_name(SETTING_MAPS),
                  setting_name(SETTING_CORE));

    const char *cause = causes[mismatch] ? causes[mismatch] : error.message;
    struct text name = text_head(frame->symbol, cause[0] == ' ' ? LONGEST_ECHO : 0);

    object->reasons[mismatch] =
        must_format("%s: %.*s%s%s", module_path(object->module), TEXT_ARGS(name), cause,
                    mismatch >= FIRST_WEAK_MISMATCH ? "; is the log from another build?" : "");
    return object->reasons[mismatch];
}

struct load_tally *log_tally_of(struct log_resolver *resolver, struct log_entry *entry)
{
    if (!entry->tally) {
        uint64_t load[] = {(uintptr_t)entry->object, entry->position.process,
                           entry->frame.address >> LOAD_BITS};
        uint64_t key = hash64(load, sizeof load, 0);

        entry->tally = (uint32_t)number_map_get(&resolver->by_load, key);
        if (!entry->tally) {
            *ARRAY_PUSH(&resolver->tallies) = (struct load_tally){0};
            entry->tally = (uint32_t)resolver->tallies.count;
            number_map_put(&resolver->by_load, key, entry->tally);
        }
    }
    return &resolver->tallies.items[entry->tally - 1];
}

static uint64_t hash_frame(const struct log_entry *entry)
{
    const struct log_frame *frame = &entry->frame;
    uint64_t kind = frame->number_kinds | frame->pc_kind << 8 | frame->style << 12 |
                    frame->has_symbol_offset << 16 | frame->may_be_data << 17 |
                    frame->may_be_exact << 18 | frame->needs_no_call << 19 |
                    frame->has_source << 20 | frame->may_be_prose << 21;
    uint64_t numbers[] = {entry->tally,         kind,        frame->number,      frame->address,
                          frame->symbol_offset, frame->line, frame->mapping_size};

    return hash64(numbers, sizeof numbers,
                  frame->symbol.size ? hash64(frame->symbol.data, frame->symbol.size, 0) : 0);
}

static void count_match(struct load_tally *tally, const struct log_entry *entry)
{
    enum frame_mismatch mismatch = entry->match.mismatch;

    tally->fits += mismatch == MATCHES && entry->match.evidence_bits;

    /* Go's tracebacks name some functions differently from its symbol table. */
    if (mismatch < FIRST_WEAK_MISMATCH || (entry->frame.has_source && mismatch == MISMATCH_NO_NAME))
        return;

    const char **reason =
        mismatch >= FIRST_STRONG_MISMATCH ? &tally->strong_reason : &tally->weak_reason;

    tally->weak_mismatches += mismatch < FIRST_STRONG_MISMATCH;
    tally->in_data += mismatch == MISMATCH_NO_CODE &&
                      layout_segment_at(entry->object->layout, entry->match.vaddr);
    if (!*reason)
        *reason = log_explain_mismatch(entry->object, mismatch, &entry->frame);
}

/* One stack cannot have two copies of an object that overlap. */
static void note_bias(struct load_tally *tally, const struct log_entry *entry)
{
    uint64_t bias = entry->frame.address - entry->match.vaddr;
    uint64_t distance = MIN_OF(bias - tally->bias, tally->bias - bias);

    if (tally->has_bias && tally->bias_stack == entry->frame.stack && distance &&
        distance < entry->object->limit - entry->object->first_page && !tally->strong_reason)
        tally->strong_reason =
            log_explain_mismatch(entry->object, MISMATCH_NO_BIAS_FITS, &entry->frame);

    tally->has_bias = true;
    tally->bias = bias;
    tally->bias_stack = entry->frame.stack;
}

void log_check_entry(struct log_resolver *resolver, struct log_entry *entry)
{
    struct load_tally *tally = log_tally_of(resolver, entry);
    uint64_t key = hash_frame(entry);
    size_t known = number_map_get(&resolver->by_frame, key);

    if (known) {
        entry->match = resolver->matches.items[known - 1];
    } else {
        entry->match = log_match_frame(entry->object, &entry->frame);
        *ARRAY_PUSH(&resolver->matches) = entry->match;
        number_map_put(&resolver->by_frame, key, resolver->matches.count);

        if (!entry->frame.may_be_prose)
            count_match(tally, entry);
    }

    if (entry->match.mismatch == MATCHES && entry->frame.address && !entry->frame.may_be_prose)
        note_bias(tally, entry);
}

static const char *reason_to_refuse(const struct log_resolver *resolver,
                                    const struct log_entry *entry)
{
    const struct load_tally *tally = &resolver->tallies.items[entry->tally - 1];
    bool allows_bad_frames = entry->is_proven || entry->frame.form->traits & FORM_SAMPLED ||
                             tally->weak_mismatches == tally->in_data;

    /* A build ID outweighs a name, which the log's own tool may have had wrong. */
    if (tally->strong_reason && !entry->is_proven)
        return tally->strong_reason;
    if (!tally->fits && entry->candidates && entry->candidates->may_be_newer)
        return resolver->may_be_newer.message;
    if (!allows_bad_frames || tally->weak_mismatches * MATCHES_PER_BAD_FRAME > tally->fits)
        return tally->weak_reason;
    return tally->fits ? NULL : tally->strong_reason;
}

/* A bad unwind never recovers. So a good frame after a bad one shows that the file is wrong. */
static void refuse_broken_stacks(struct log_entries *entries)
{
    for (size_t start = 0, end = 0; start < entries->count; start = end) {
        struct log_entry *all = entries->items;
        const struct log_entry *mismatch = NULL;
        bool is_broken = false;

        for (; end < entries->count && in_same_stack(&all[end], &all[start]); end++) {
            if (!all[end].object || all[end].is_proven)
                continue;

            is_broken |=
                mismatch && all[end].match.mismatch == MATCHES && all[end].match.follows_call;
            if (!is_broken && all[end].match.mismatch == MISMATCH_NO_CALL)
                mismatch = &all[end];
        }

        for (size_t i = start; is_broken && i < end; i++) {
            if (all[i].object == mismatch->object && !all[i].failure)
                all[i].failure = mismatch->failure;
        }
    }
}

void log_refuse_other_builds(const struct log_resolver *resolver, struct log_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct log_entry *entry = &entries->items[i];

        if (!entry->object || entry->failure)
            continue;

        entry->failure = reason_to_refuse(resolver, entry);
        if (!entry->failure && entry->match.mismatch != MATCHES)
            entry->failure =
                log_explain_mismatch(entry->object, entry->match.mismatch, &entry->frame);
    }
    refuse_broken_stacks(entries);
}
