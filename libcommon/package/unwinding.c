#include "package/unwinding.h"

#include <stdlib.h>

#include "arch/unwind_abi.h"
#include "debuginfo/frame_rules.h"
#include "package/coverage.h"

/* A prologue is over long before this, and each row is worked out from the function's start. */
#define MOST_ROWS 48

/* How a function keeps its frame. These are the values of a file's steps; 0 is "no rules". */
enum frame { FRAME_POINTER = 1, FRAME_WITHOUT_POINTER, FRAME_NONE };

struct survey {
    const struct elf_file *elf;
    struct frame_rules *rules;
    bool reads_frames;
    struct range_list ranges;
};

static enum frame frame_of_row(const struct elf_file *elf, const struct frame_row *row)
{
    const struct unwind_abi *abi = elf->arch->unwind;

    if (row->is_signal_frame || row->return_address >= REGISTER_COUNT ||
        row->registers[row->return_address].kind == RULE_UNDEFINED)
        return FRAME_NONE;

    const struct rule *link = &row->registers[row->return_address];
    const struct rule *fp = &row->registers[abi->fp];

    if (row->source == RULES_GO)
        return abi->go_saves_fp || elf->layout.machine == EM_AARCH64 ? FRAME_POINTER
                                                                     : FRAME_WITHOUT_POINTER;
    if (row->cfa.kind != RULE_IN_REGISTER)
        return fp->kind == RULE_SAME ? FRAME_NONE : FRAME_POINTER; /* a PLT, or a realigned stack */
    if (row->cfa.base != abi->sp)
        return FRAME_POINTER;
    if (abi->link == NO_REGISTER)
        return row->cfa.offset > (int64_t)elf_word_size(elf) ? FRAME_WITHOUT_POINTER : FRAME_NONE;
    if (link->kind != RULE_AT_OFFSET)
        return FRAME_NONE;

    /* On AArch64 gcc's rules go on counting from sp, and show only that it made the record. */
    return elf->layout.machine == EM_AARCH64 && fp->kind == RULE_AT_OFFSET &&
                   (uint64_t)link->offset - (uint64_t)fp->offset == 8
               ? FRAME_POINTER
               : FRAME_WITHOUT_POINTER;
}

/* An entry counts only if a lookup comes to it, and can work out a row. */
static void survey_range(void *context, uint64_t start, uint64_t end)
{
    struct survey *survey = context;
    enum frame frame = FRAME_NONE;
    struct frame_row row;

    if (start >= end || !frame_rules_find(survey->rules, start, &row))
        return;

    bool reads_frame = survey->reads_frames && !is_in_plt(&survey->elf->layout, start);

    for (unsigned i = 0; reads_frame && i < MOST_ROWS; i++) {
        frame = MIN_OF(frame, frame_of_row(survey->elf, &row));
        if (frame == FRAME_POINTER || row.end >= end ||
            !frame_rules_find(survey->rules, row.end, &row))
            break;
    }
    *ARRAY_PUSH(&survey->ranges) = (struct range){start, end, 0, frame};
}

bool unwinding_note(struct facts *facts, const struct elf_file *elf, bool has_symbol_table,
                    const struct verify_settings *settings, struct error *error)
{
    struct unwind_facts *unwind = &facts->unwind;

    /* The kernel has its own ways to walk a stack. */
    if (!elf->arch->unwind || elf->layout.type == ET_REL || facts->is_kernel) {
        function_list_deinit(&facts->functions);
        return true;
    }

    struct survey survey = {elf, frame_rules_open(elf), settings->requires_frame_pointers};
    bool sound = frame_rules_add_debug_frame(survey.rules, elf, 0, error);

    frame_rules_visit(survey.rules, survey_range, &survey);
    frame_rules_close(survey.rules);

    for (size_t i = 0; survey.reads_frames && !has_symbol_table && i < survey.ranges.count; i++) {
        struct range range = survey.ranges.items[i];

        *ARRAY_PUSH(&unwind->entries) = (struct function){range.start, range.end - range.start};
    }

    unwind->is_read = sound;
    unwind->has_symbol_table = has_symbol_table;
    steps_from_ranges(&unwind->frames, &survey.ranges);
    free(survey.ranges.items);
    return sound;
}

/* The verdict */

static void add_ranges(struct range_list *ranges, const struct step_list *frames, uint64_t priority,
                       bool for_pointers)
{
    static const uint32_t by_frame[] = {
        [FRAME_POINTER] = COVERED, [FRAME_WITHOUT_POINTER] = NOT_COVERED, [FRAME_NONE] = EXEMPT};

    for (size_t i = 0; i + 1 < frames->count; i++) {
        struct step step = frames->items[i];

        if (step.value)
            *ARRAY_PUSH(ranges) = (struct range){step.start, frames->items[i + 1].start, priority,
                                                 for_pointers ? by_frame[step.value] : COVERED};
    }
}

static char *shortfall_of(const struct facts *binary, const struct facts *debug,
                          const struct function_list *functions, double minimum, bool for_pointers)
{
    struct range_list ranges = {0};
    struct step_list steps = {0};

    /* Only its rules tell how a function keeps its frame. */
    if (for_pointers)
        *ARRAY_PUSH(&ranges) = (struct range){0, UINT64_MAX, 0, EXEMPT};
    if (debug)
        add_ranges(&ranges, &debug->unwind.frames, 1, for_pointers);
    add_ranges(&ranges, &binary->unwind.frames, 2, for_pointers);
    steps_from_ranges(&steps, &ranges);

    char *shortfall = coverage_shortfall(
        functions, &steps, minimum,
        for_pointers ? "that set up a frame keep a frame pointer" : "have unwind rules", true);

    free(ranges.items);
    free(steps.items);
    return shortfall;
}

static const struct function_list *functions_of(const struct facts *binary,
                                                const struct facts *debug)
{
    return debug && debug->functions.count ? &debug->functions : &binary->functions;
}

void unwinding_check_rules(const struct facts *binary, const struct facts *debug,
                           const struct verify_settings *settings, struct findings *findings)
{
    if (!binary->unwind.is_read || (debug && !debug->unwind.is_read))
        return;

    bool knows_all = binary->unwind.has_symbol_table || (debug && debug->unwind.has_symbol_table);
    AUTO_FREE char *shortfall =
        shortfall_of(binary, debug, functions_of(binary, debug), settings->min_coverage, false);

    if (shortfall)
        findings_add(findings, CHECK_LOW_UNWIND_COVERAGE, SEVERITY_WARNING,
                     "%s%s, where a stack will end or be guessed; %s",
                     knows_all ? "" : "going by its exports alone, ", shortfall,
                     toolchain_advice(binary->toolchain, ADVICE_UNWIND_RULES));
}

void unwinding_check_frame_pointers(const struct facts *binary, const struct facts *debug,
                                    const struct verify_settings *settings,
                                    struct findings *findings)
{
    const struct unwind_facts *unwind = &binary->unwind;
    bool has_rules = unwind->frames.count || (debug && debug->unwind.frames.count);

    /* On ppc64 every frame is chained to its caller's. */
    if (!unwind->is_read || binary->machine == EM_PPC64 || !binary->needs_dwarf)
        return;

    if (binary->machine == EM_S390 || !has_rules) {
        findings_add_unsupported(
            findings, has_rules ? "frame-pointer: s390's rules do not show a back chain"
                                : "frame-pointer: it has no unwind rules to show its frames");
        return;
    }

    bool has_names = (debug && debug->functions.count) || unwind->entries.count == 0;
    AUTO_FREE char *shortfall =
        shortfall_of(binary, debug, has_names ? functions_of(binary, debug) : &unwind->entries,
                     settings->min_coverage, true);

    if (shortfall)
        findings_add(findings, CHECK_MISSING_PROPERTY, SEVERITY_ERROR, "frame-pointer: %s; %s",
                     shortfall, toolchain_advice(binary->toolchain, ADVICE_FRAME_POINTER));
}
