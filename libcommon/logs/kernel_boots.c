#include "logs/kernel_boots.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"
#include "kernel/image.h"
#include "kernel/query.h"
#include "logs/words.h"

/* A report names its kernel within this many lines of its heading. */
#define LONGEST_REPORT_START 50
#define LONGEST_LINE 1024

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

static bool is_in_report(const struct log_boots *boots, uint64_t number)
{
    return boots->report_line && number - boots->report_line <= LONGEST_REPORT_START;
}

/* The build ID may be unknown. */
static void note_kernel(struct log_boots *boots, struct text release, struct text build_id,
                        uint64_t number)
{
    struct log_boot *boot = last_boot(boots);

    if (contradicts(boot->release, release) || contradicts(boot->build_id, build_id))
        start_boot(boots, is_in_report(boots, number) ? boots->report_line : number);

    boot = last_boot(boots);
    if (!boot->release)
        boot->release = arena_copy(&boots->strings, release).data;
    if (!boot->build_id && build_id.data)
        boot->build_id = arena_copy(&boots->strings, build_id).data;
    boots->report_line = 0;
}

/* A kernel that has none prints zeros. */
static bool is_build_id(struct text word)
{
    struct text digits = word;

    while (text_take_prefix(&digits, "0"))
        continue;
    return word.size == KERNEL_BUILD_ID_DIGITS && digits.size && text_is_hex(digits);
}

/* "CPU: 0 PID: 1 Comm: init Not tainted 6.1.0-59-amd64 #1 Debian 6.1.195-1 BUILD_ID" */
static void read_process_line(struct log_boots *boots, struct text line, uint64_t number)
{
    struct text release = {0};
    struct text build_id = {0};

    line = text_head(text_skip(line, text_find(line, "ainted")), LONGEST_LINE);

    for (struct text word, previous = {0}; (word = text_take_word(&line)).size; previous = word) {
        if (release.data && is_build_id(word))
            build_id = word;
        else if (!release.data && word.data[0] == '#' && kernel_release_is_valid(previous))
            release = previous;
    }
    if (release.data)
        note_kernel(boots, release, build_id, number);
}

/* What follows "Kernel Offset:", which is "0xc000000 from 0xffffffff81000000" or "disabled". */
static void read_offset_line(struct log_boots *boots, struct text line, uint64_t number)
{
    uint64_t slide = 0;
    uint64_t base;

    /* Without its "from", the line may have been cut in the middle of the number. */
    if (!text_starts_with(line, "disabled") &&
        !(text_take_hex(&line, &slide) && text_is(text_take_word(&line), "from")))
        return;

    struct log_boot *boot = last_boot(boots);

    line = text_trim(line);
    boot->base = text_take_hex(&line, &base) && base >> 63 && base != UINT64_MAX ? base : 0;
    boot->slide = slide;
    boot->has_slide = true;
    boot->slide_is_assumed = false;

    /* Lines after a panic are taken to be of the same boot, until one gives another slide. */
    struct log_boot after_panic = *boot;

    after_panic.first_line = number + 1;
    after_panic.slide_is_assumed = true;
    *ARRAY_PUSH(boots) = after_panic;
}

void log_boots_scan(struct log_boots *boots, struct text line, uint64_t number)
{
    struct text release = kernel_banner_release(line);

    if ((text_contains(line, "BUG: ") || text_contains(line, "WARNING: ")) &&
        !is_in_report(boots, number))
        boots->report_line = number;

    if (release.data) {
        start_boot(boots, number);
        note_kernel(boots, release, (struct text){0}, number);
    } else if (text_contains(line, "Not tainted") || text_contains(line, "Tainted: ")) {
        read_process_line(boots, line, number);
    }

    if (log_take_through(&line, "Kernel Offset:"))
        read_offset_line(boots, text_trim(line), number);
}

struct log_boot log_boot_at(const struct log_boots *boots, uint64_t number)
{
    const struct log_boot *boot = last_key_up_to(boots->items, boots->count, sizeof *boot, number);

    return boot ? *boot : (struct log_boot){0};
}
