#include "package/coverage.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "base/sort.h"
#include "debuginfo/line_program.h"
#include "debuginfo/live_code.h"
#include "elf/symbol_table.h"

#define GAPS_SHOWN 3
#define LONGEST_NAME 100

struct gap {
    uint64_t size;
    struct text function;
};

struct tally {
    uint64_t total, missing;
    struct gap largest[GAPS_SHOWN];
};

/* The toolchain adds these to every program, without lines. In a small one they are most of it. */
static bool is_toolchain_code(struct text name)
{
    static const char *const names[] = {
        "_start",
        "_init",
        "_fini",
        "_dl_relocate_static_pie",
        "deregister_tm_clones",
        "register_tm_clones",
        "__do_global_dtors_aux",
        "frame_dummy",
        "call_weak_fn",
        "atexit",
        "at_quick_exit",
        "__stack_chk_fail_local",
        "init_have_lse_atomics",
        "load_gp",
        "__clang_call_terminate",
    };
    static const char *const prefixes[] = {
        "__libc_csu_",
        "__x86.get_pc_thunk.",
        "__x86_indirect_thunk",
        "__aarch64_",
        "__pfx_",
        "__cfi_",
        "__SCT__",
        "_savegpr",
        "_restgpr",
        "_savefpr",
        "_restfpr",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(name, names[i]))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]))
            return true;
    }
    return text_ends_with(name, "$plt") || text_ends_with(name, "$pltgot");
}

bool has_own_code(const struct elf_file *elf)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table;
    const struct elf_layout *layout = &elf->layout;
    struct elf_symbol symbol;
    bool has_code = layout->section_count == 0;
    bool has_functions = false;

    for (size_t i = 0; i < layout->section_count; i++)
        has_code |= layout->sections[i].flags & SHF_EXECINSTR && layout->sections[i].size;

    symbol_table_init_static(&table, elf);

    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        if (symbol.type != STT_FUNC || !symbol.section)
            continue;
        if (!is_toolchain_code(symbol.name))
            return true;
        has_functions = true;
    }

    /* With no functions to go by, any code counts. */
    return has_code && !has_functions;
}

static void add_sequence(struct range_list *ranges, const struct line_program *program,
                         const struct line_sequence *sequence)
{
    const struct line_row *rows = program->rows.items + sequence->first_row;

    for (size_t i = 0; i < sequence->row_count; i++) {
        uint64_t end = i + 1 < sequence->row_count ? rows[i + 1].address : sequence->end;
        struct range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

        if (rows[i].line == 0 || end <= rows[i].address)
            continue;
        if (last && last->end == rows[i].address)
            last->end = end;
        else
            *ARRAY_PUSH(ranges) = (struct range){rows[i].address, end, 0, 1};
    }
}

static bool find_lined_code(const struct debug_sections *sections, const struct live_code *code,
                            struct step_list *lined, struct error *error)
{
    CLEANUP(line_program_deinit) struct line_program program = {0};
    struct span table = sections->bytes[DEBUG_LINE];
    struct range_list ranges = {0};
    bool sound = true;

    for (uint64_t offset = 0; sound && offset + 4 < table.size; offset = program.next_offset) {
        /* Zeros may pad one program from the next. */
        if (span_starts_with(span_from(table, offset), "\0\0\0\0", 4)) {
            program.next_offset = offset + 4;
            continue;
        }

        sound = line_program_read(&program, sections, NULL, offset, error);
        if (!sound)
            error_prefix(error, ".debug_line");

        for (size_t i = 0; sound && i < program.sequences.count; i++) {
            const struct line_sequence *sequence = &program.sequences.items[i];

            if (live_code_holds(code, sequence->start, sequence->end))
                add_sequence(&ranges, &program, sequence);
        }
    }

    steps_from_ranges(lined, &ranges);
    free(ranges.items);
    return sound;
}

static uint64_t count_missing(const struct step_list *lined, uint64_t start, uint64_t end)
{
    size_t next = count_keys_up_to(lined->items, lined->count, sizeof *lined->items, start);
    uint64_t missing = 0;

    for (; start < end; next++) {
        uint64_t stop = next < lined->count ? MIN_OF(lined->items[next].start, end) : end;

        if (next == 0 || !lined->items[next - 1].value)
            missing += stop - start;
        start = stop;
    }
    return missing;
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

static struct tally tally_functions(const struct symbol_set *symbols, const struct live_code *code,
                                    const struct step_list *lined)
{
    struct tally tally = {0};
    uint64_t counted_up_to = 0;

    for (size_t i = 0; i < symbols->count; i++) {
        const struct symbol *symbol = &symbols->items[i];
        uint64_t start = MAX_OF(symbol->vaddr, counted_up_to);
        uint64_t end = symbol->vaddr + symbol->size;

        if (!symbol_type_is_code(symbol->type) || end <= start ||
            !steps_value_at(&code->executable, start))
            continue;

        uint64_t missing = count_missing(lined, start, end);

        counted_up_to = end;
        if (missing && is_toolchain_code(symbol->name))
            continue;

        tally.total += end - start;
        tally.missing += missing;
        keep_if_large(&tally, (struct gap){missing, symbol->name});
    }
    return tally;
}

static char *describe(const struct tally *tally, double percent, double minimum)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    /* Rounded down, so that a figure under the minimum never reads as the minimum. */
    buffer_format(&text,
                  "%.1f%% of its functions' %ju bytes resolve to a line, under the minimum "
                  "of %g%%; the largest gaps are ",
                  (double)(unsigned)(percent * 10) / 10, (uintmax_t)tally->total, minimum);

    for (size_t i = 0; i < GAPS_SHOWN && tally->largest[i].size; i++) {
        struct text name = text_head(demangle(tally->largest[i].function), LONGEST_NAME);

        buffer_format(&text, "%s%.*s (%ju bytes)", i ? ", " : "", TEXT_ARGS(name),
                      (uintmax_t)tally->largest[i].size);
    }
    return text_copy(buffer_text(&text));
}

bool coverage_measure(const struct elf_file *elf, const struct symbol_set *symbols,
                      const struct debug_sections *sections, double minimum, char **shortfall,
                      struct error *error)
{
    CLEANUP(live_code_deinit) struct live_code code;
    struct step_list lined = {0};

    live_code_init(&code, elf, symbols, 0);

    bool sound = find_lined_code(sections, &code, &lined, error);
    struct tally tally = tally_functions(symbols, &code, &lined);

    if (sound && tally.missing) {
        double percent = 100 * (double)(tally.total - tally.missing) / (double)tally.total;

        if (percent < minimum)
            *shortfall = describe(&tally, percent, minimum);
    }

    free(lined.items);
    return sound;
}
