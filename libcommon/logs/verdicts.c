#include "logs/verdicts.h"

#include "base/hash.h"

/* Under ASLR, two runs of a program are seldom in the same gigabyte. */
#define LOAD_BITS 30

struct log_verdict *log_verdict_of(struct log_resolver *resolver, struct log_entry *entry)
{
    if (!entry->verdict) {
        uint64_t load[] = {(uintptr_t)entry->object, entry->process,
                           entry->frame.address >> LOAD_BITS};
        uint64_t key = hash64(load, sizeof load, 0);

        entry->verdict = (uint32_t)number_map_get(&resolver->by_load, key);
        if (!entry->verdict) {
            *ARRAY_PUSH(&resolver->verdicts) = (struct log_verdict){0};
            entry->verdict = (uint32_t)resolver->verdicts.count;
            number_map_put(&resolver->by_load, key, entry->verdict);
        }
    }
    return &resolver->verdicts.items[entry->verdict - 1];
}

static uint64_t hash_of_claim(const struct log_entry *entry)
{
    const struct log_frame *frame = &entry->frame;
    uint64_t kind = frame->meanings | frame->is_return << 8 | frame->style << 12 |
                    frame->has_symbol_offset << 16 | frame->may_be_data << 17 |
                    frame->may_be_exact << 18 | frame->is_unchecked << 19 |
                    frame->is_answered << 20 | frame->doubtful << 21;
    uint64_t numbers[] = {entry->verdict,       kind,        frame->number,      frame->address,
                          frame->symbol_offset, frame->line, frame->mapping_size};

    return hash64(numbers, sizeof numbers,
                  frame->symbol.size ? hash64(frame->symbol.data, frame->symbol.size, 0) : 0);
}

static void count_finding(struct log_verdict *verdict, const struct log_entry *entry)
{
    enum log_misfit misfit = entry->finding.misfit;

    verdict->fits += misfit == FITS && entry->finding.weight;

    /* Go names some of its functions otherwise than its symbols. */
    if (misfit < FIRST_WEAK_MISFIT || (entry->frame.is_answered && misfit == MISFIT_NO_NAME))
        return;

    const char **reason =
        misfit >= FIRST_STRONG_MISFIT ? &verdict->strong_reason : &verdict->weak_reason;

    verdict->weak_misfits += misfit < FIRST_STRONG_MISFIT;
    verdict->in_data +=
        misfit == MISFIT_NO_CODE && layout_segment_at(entry->object->layout, entry->finding.vaddr);
    if (!*reason)
        *reason = log_explain_misfit(entry->object, misfit, &entry->frame);
}

/* One stack cannot have two copies of an object that overlap. */
static void note_bias(struct log_verdict *verdict, const struct log_entry *entry)
{
    uint64_t bias = entry->frame.address - entry->finding.vaddr;
    uint64_t distance = MIN_OF(bias - verdict->bias, verdict->bias - bias);

    if (verdict->has_bias && verdict->bias_stack == entry->frame.stack && distance &&
        distance < entry->object->limit - entry->object->first_page && !verdict->strong_reason)
        verdict->strong_reason = log_explain_misfit(entry->object, MISFIT_BIAS, &entry->frame);

    verdict->has_bias = true;
    verdict->bias = bias;
    verdict->bias_stack = entry->frame.stack;
}

void log_weigh_entry(struct log_resolver *resolver, struct log_entry *entry)
{
    struct log_verdict *verdict = log_verdict_of(resolver, entry);
    uint64_t key = hash_of_claim(entry);
    size_t known = number_map_get(&resolver->by_claim, key);

    if (known) {
        entry->finding = resolver->findings.items[known - 1];
    } else {
        entry->finding = log_read_frame(entry->object, &entry->frame);
        *ARRAY_PUSH(&resolver->findings) = entry->finding;
        number_map_put(&resolver->by_claim, key, resolver->findings.count);

        if (!entry->frame.doubtful)
            count_finding(verdict, entry);
    }

    if (entry->finding.misfit == FITS && entry->frame.address && !entry->frame.doubtful)
        note_bias(verdict, entry);
}

static const char *reason_to_refuse(const struct log_verdict *verdict,
                                    const struct log_entry *entry)
{
    bool has_strays = entry->is_proven || entry->frame.form->traits & FORM_SAMPLED ||
                      verdict->weak_misfits == verdict->in_data;

    /* A build ID outweighs a name, which the log's own tool may have had wrong. */
    if (verdict->strong_reason && !entry->is_proven)
        return verdict->strong_reason;
    if (!verdict->fits && entry->candidates && entry->candidates->may_be_newer)
        return "a file was deleted or replaced while it ran, and nothing shows that the one here "
               "is "
               "that build; give it with -e or --search";
    if (!has_strays || verdict->weak_misfits * FITS_FOR_A_STRAY > verdict->fits)
        return verdict->weak_reason;
    return verdict->fits ? NULL : verdict->strong_reason;
}

/* A walk that has gone astray does not find its way back, so a call further on shows it sound. */
static void refuse_broken_stacks(struct log_entries *entries)
{
    for (size_t start = 0, end = 0; start < entries->count; start = end) {
        struct log_entry *all = entries->items;
        const struct log_entry *misfit = NULL;
        bool is_broken = false;

        for (; end < entries->count && all[end].frame.stack == all[start].frame.stack; end++) {
            if (!all[end].object || all[end].is_proven)
                continue;

            is_broken |= misfit && all[end].finding.misfit == FITS && all[end].finding.follows_call;
            if (!is_broken && all[end].finding.misfit == MISFIT_NO_CALL)
                misfit = &all[end];
        }

        for (size_t i = start; is_broken && i < end; i++) {
            if (all[i].object == misfit->object && !all[i].failure)
                all[i].failure = misfit->failure;
        }
    }
}

void log_apply_verdicts(const struct log_resolver *resolver, struct log_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct log_entry *entry = &entries->items[i];

        if (!entry->object || entry->failure)
            continue;

        entry->failure = reason_to_refuse(&resolver->verdicts.items[entry->verdict - 1], entry);
        if (!entry->failure && entry->finding.misfit != FITS)
            entry->failure =
                log_explain_misfit(entry->object, entry->finding.misfit, &entry->frame);
    }
    refuse_broken_stacks(entries);
}
