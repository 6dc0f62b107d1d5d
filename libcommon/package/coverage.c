#include "package/coverage.h"

#include "base/demangle.h"
#include "base/sort.h"

#define GAPS_SHOWN 3
#define LONGEST_NAME 100

struct gap {
    uint64_t size;
    const struct function *function;
};

struct tally {
    uint64_t total, missing;
    struct gap largest[GAPS_SHOWN];
};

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

static void keep_if_large(struct tally *tally, struct gap gap)
{
    for (size_t i = 0; i < GAPS_SHOWN; i++) {
        if (gap.size > tally->largest[i].size) {
            struct gap displaced = tally->largest[i];

            tally->largest[i] = gap;
            gap = displaced;
        }
    }
}

static struct tally tally_functions(const struct function_list *functions,
                                    const struct step_list *steps, bool counts_sizeless)
{
    struct tally tally = {0};

    for (size_t i = 0; i < functions->count; i++) {
        const struct function *function = &functions->items[i];
        uint64_t end = function->vaddr + function->size;
        uint64_t missing = count_bytes(steps, function->vaddr, end, NOT_COVERED);

        if ((missing && function->is_toolchains) || (function->is_sizeless && !counts_sizeless))
            continue;

        tally.total += function->size - count_bytes(steps, function->vaddr, end, EXEMPT);
        tally.missing += missing;
        keep_if_large(&tally, (struct gap){missing, function});
    }
    return tally;
}

char *coverage_shortfall(const struct function_list *functions, const struct step_list *steps,
                         double minimum, const char *quality, bool counts_sizeless)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct tally tally = tally_functions(functions, steps, counts_sizeless);

    if (tally.missing == 0)
        return NULL;

    double percent = 100 * (double)(tally.total - tally.missing) / (double)tally.total;

    if (percent >= minimum)
        return NULL;

    /* Rounded down, so that a figure under the minimum never reads as the minimum. */
    buffer_format(&text,
                  "%.1f%% of its functions' %ju bytes %s, under the minimum of %g%%; the largest "
                  "gaps are ",
                  (double)(unsigned)(percent * 10) / 10, (uintmax_t)tally.total, quality, minimum);

    for (size_t i = 0; i < GAPS_SHOWN && tally.largest[i].size; i++) {
        const struct function *function = tally.largest[i].function;

        buffer_add_string(&text, i ? ", " : "");
        if (function->name)
            buffer_add_text(&text, text_head(demangle(text_of(function->name)), LONGEST_NAME));
        else
            buffer_format(&text, "0x%jx", (uintmax_t)function->vaddr);
        buffer_format(&text, " (%ju bytes)", (uintmax_t)tally.largest[i].size);
    }
    return text_copy(buffer_text(&text));
}
