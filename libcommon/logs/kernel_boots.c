#include "logs/kernel_boots.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"
#include "logs/kernel_line.h"

/* A report names its kernel within this many lines of its heading. */
#define LONGEST_REPORT_START 50

void log_boots_deinit(struct log_boots *boots)
{
    free(boots->items);
    arena_deinit(&boots->strings);
    *boots = (struct log_boots){0};
}

static struct log_boot *last_boot(struct log_boots *boots)
{
    if (boots->count == 0)
        *ARRAY_PUSH(boots) = (struct log_boot){0};
    return &boots->items[boots->count - 1];
}

static bool contradicts(const char *known, struct text said)
{
    return known && said.data && !text_is(said, known);
}

static void start_boot(struct log_boots *boots, uint64_t first_line)
{
    if (last_boot(boots)->first_line >= first_line)
        first_line = boots->items[--boots->count].first_line;

    *ARRAY_PUSH(boots) = (struct log_boot){first_line};
}

static void note_identity(struct log_boots *boots, const struct boot_facts *facts, uint64_t number)
{
    const struct log_boot *known = last_boot(boots);
    bool in_report = boots->report_line && number - boots->report_line <= LONGEST_REPORT_START;

    if (facts->starts_boot)
        start_boot(boots, number);
    else if (contradicts(known->release, facts->release) ||
             contradicts(known->build_id, facts->build_id))
        start_boot(boots, in_report ? boots->report_line : number);

    struct log_boot *boot = last_boot(boots);

    if (!boot->release)
        boot->release = arena_copy(&boots->strings, facts->release).data;
    if (!boot->build_id && facts->build_id.data)
        boot->build_id = arena_copy(&boots->strings, facts->build_id).data;
    boots->report_line = 0;
}

/* Lines after a panic are taken to be of the same boot, until one gives another slide. */
static void note_slide(struct log_boots *boots, const struct boot_facts *facts, uint64_t number)
{
    struct log_boot *boot = last_boot(boots);

    boot->has_slide = true;
    boot->slide_is_assumed = false;
    boot->slide = facts->slide;
    boot->base = facts->base;

    struct log_boot after_panic = *boot;

    after_panic.first_line = number + 1;
    after_panic.slide_is_assumed = true;
    *ARRAY_PUSH(boots) = after_panic;
}

void log_boots_scan(struct log_boots *boots, struct text line, uint64_t number)
{
    struct boot_facts facts;

    kernel_line_boot_facts(line, &facts);

    if (facts.starts_report &&
        (!boots->report_line || number - boots->report_line > LONGEST_REPORT_START))
        boots->report_line = number;
    if (facts.release.data)
        note_identity(boots, &facts, number);
    if (facts.has_slide)
        note_slide(boots, &facts, number);
}

struct log_boot log_boot_at(const struct log_boots *boots, uint64_t number)
{
    size_t count = count_keys_up_to(boots->items, boots->count, sizeof *boots->items, number);

    return count ? boots->items[count - 1] : (struct log_boot){0};
}
