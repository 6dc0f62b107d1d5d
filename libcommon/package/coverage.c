#include "package/coverage.h"

#include "base/demangle.h"
#include "base/sort.h"

#define GAPS_SHOWN 3
#define LONGEST_NAME 100

static uint64_t count_bytes(const struct step_list *steps, uint64_t start, uint64_t end,
                            uint32_t value)
{
    size_t next = count_keys_up_to(steps->items, steps->count, sizeof *steps->items, start);
    uint64_t count = 0;

    for (; start < end; next++) {
        uint64_t stop = next < steps->count ? MIN_OF(steps->items[next].start, end) : end;

        if ((next ? steps->items[next - 1].value : 0) == value)
            count += stop - start;
        start = stop;
    }
    return count;
}

char *coverage_shortfall(const struct function_list *functions, const struct step_list *steps,
                         double minimum, const char *quality, bool counts_sizeless)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    AUTO_FREE struct keyed *gaps = must_calloc(functions->count, sizeof *gaps);
    size_t gap_count = 0;
    uint64_t total = 0;
    uint64_t covered = 0;

    for (size_t i = 0; i < functions->count; i++) {
        const struct function *function = &functions->items[i];
        uint64_t end = function->vaddr + function->size;
        uint64_t missing = count_bytes(steps, function->vaddr, end, NOT_COVERED);

        if ((missing && function->is_toolchains) || (function->is_sizeless && !counts_sizeless))
            continue;

        uint64_t size = function->size - count_bytes(steps, function->vaddr, end, EXEMPT);

        total += size;
        covered += size - missing;
        if (missing) /* inverted, so that the largest sorts first */
            gaps[gap_count++] = (struct keyed){~missing, i};
    }

    double percent = gap_count ? 100 * (double)covered / (double)total : 100;

    if (percent >= minimum)
        return NULL;

    /* Rounded down, so that a figure under the minimum never reads as the minimum. */
    buffer_format(&text,
                  "%.1f%% of its functions' %ju bytes %s, under the minimum of %g%%; the largest "
                  "gaps are ",
                  (double)(unsigned)(percent * 10) / 10, (uintmax_t)total, quality, minimum);

    sort_by_key(gaps, gap_count, sizeof *gaps);
    for (size_t i = 0; i < MIN_OF(gap_count, GAPS_SHOWN); i++) {
        const struct function *function = &functions->items[gaps[i].position];

        buffer_add_string(&text, i ? ", " : "");
        if (function->name)
            buffer_add_text(&text, text_head(demangle(text_of(function->name)), LONGEST_NAME));
        else
            buffer_format(&text, "0x%jx", (uintmax_t)function->vaddr);
        buffer_format(&text, " (%ju bytes)", (uintmax_t)~gaps[i].key);
    }
    return text_copy(buffer_text(&text));
}
