#include "package/hardening.h"

#include "arch/call_site.h"
#include "base/sort.h"
#include "debuginfo/frame_rules.h"
#include "elf/dynamic_table.h"
#include "elf/notes.h"
#include "elf/relocations.h"
#include "elf/symbol_table.h"
#include "package/address_taken.h"

#define NOTE_GNU_PROPERTIES 5

/* A search for branch targets that lack their landing pad. */
struct pad_search {
    const struct elf_file *elf;
    struct symbol_table symbols;
    struct number_map seen;        /* vaddrs that were looked at */
    struct number_map stub_values; /* vaddrs that stand for an imported function */
    struct pad_facts *found;
};

unsigned protections_claimed(const struct elf_file *elf)
{
    struct cursor cursor = elf_cursor(elf, elf_find_note(elf, "GNU", NOTE_GNU_PROPERTIES));
    unsigned found = 0;

    while (cursor_left(&cursor)) {
        uint32_t type = cursor_u32(&cursor);
        struct cursor value = elf_cursor(elf, cursor_span(&cursor, cursor_u32(&cursor)));
        uint32_t bits = cursor_u32(&value);

        for (unsigned i = 0; i < PROTECTION_COUNT; i++) {
            if (type == protection_facts(i)->property && bits & protection_facts(i)->bit)
                found |= 1U << i;
        }
        cursor_align(&cursor, elf_word_size(elf));
    }

    /* Property numbers mean different things on different machines. */
    return found & protections_of_machine(elf->layout.machine);
}

static void check_target(struct pad_search *search, uint64_t vaddr, struct text name)
{
    struct span code = elf_bytes_from(search->elf, vaddr);

    if (vaddr == 0 || !code.size || number_map_get(&search->seen, vaddr))
        return;

    number_map_put(&search->seen, vaddr, 1);
    if (!starts_with_landing_pad(search->elf->layout.machine, code))
        examples_add(&search->found->lacking, "%.*s at 0x%jx", TEXT_ARGS(text_head(name, 80)),
                     (uintmax_t)vaddr);
}

static void check_exported_functions(struct pad_search *search)
{
    struct elf_symbol symbol;

    for (size_t i = 1; symbol_table_get(&search->symbols, i, &symbol); i++) {
        if ((symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) ||
            symbol.binding == STB_LOCAL || symbol.absolute || symbol.value == 0)
            continue;

        if (symbol.section)
            check_target(search, symbol.value, symbol.name);
        else
            number_map_put(&search->stub_values, symbol.value, 1);
    }
}

static void check_array(struct pad_search *search, struct span array, uint64_t start,
                        const char *name)
{
    const struct elf_file *elf = search->elf;
    struct cursor cursor = elf_cursor(elf, array);
    struct relocation relocation;
    struct elf_symbol symbol;

    if (array.size == 0)
        return;

    /* An entry is in its place, or is 0 there and comes from a relocation's addend. */
    while (cursor_left(&cursor))
        check_target(search, elf_read_word(elf, &cursor), text_of(name));

    struct relocation_reader reader =
        relocations_in(elf, elf_dynamic_table(elf, DT_RELA, DT_RELASZ), true);

    while (relocation_next(&reader, &relocation)) {
        if (relocation.place - start >= array.size)
            continue;

        if (is_relative_relocation(elf->layout.machine, relocation.type))
            check_target(search, (uint64_t)relocation.addend, text_of(name));
        else if (symbol_table_get(&search->symbols, relocation.symbol, &symbol) && symbol.section)
            check_target(search, symbol.value + (uint64_t)relocation.addend, text_of(name));
    }
}

static void check_init_and_fini(struct pad_search *search)
{
    static const struct {
        const char *section, *name;
        int64_t tag, size_tag;
    } arrays[] = {
        {".preinit_array", "a preinit_array entry", DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ},
        {".init_array", "an init_array entry", DT_INIT_ARRAY, DT_INIT_ARRAYSZ},
        {".fini_array", "a fini_array entry", DT_FINI_ARRAY, DT_FINI_ARRAYSZ},
    };
    const struct elf_file *elf = search->elf;
    uint64_t vaddr = 0;

    if (elf_dynamic_value(elf, DT_INIT, &vaddr))
        check_target(search, vaddr, text_of("DT_INIT"));
    if (elf_dynamic_value(elf, DT_FINI, &vaddr))
        check_target(search, vaddr, text_of("DT_FINI"));

    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        struct span array = elf_dynamic_table(elf, arrays[i].tag, arrays[i].size_tag);
        const struct elf_section *section = layout_find_section(&elf->layout, arrays[i].section);

        /* A static program has no dynamic section. */
        if (array.data && elf_dynamic_value(elf, arrays[i].tag, &vaddr))
            check_array(search, array, vaddr, arrays[i].name);
        else if (section)
            check_array(search, elf_section_bytes(elf, section), section->vaddr, arrays[i].name);
    }
}

static void note_taken_address(void *context, uint64_t vaddr)
{
    struct pad_search *search = context;
    const struct elf_file *elf = search->elf;
    const struct elf_segment *segment = layout_segment_at(&elf->layout, vaddr);

    if (!segment || !(segment->flags & PF_X) || number_map_get(&search->seen, vaddr))
        return;

    struct span code = elf_bytes_from(elf, vaddr);

    /* A signal handler comes to its trampoline by a return. */
    number_map_put(&search->seen, vaddr, 1);
    if (!starts_with_landing_pad(elf->layout.machine, code) &&
        !code_is_sigreturn(elf->layout.machine, code))
        *ARRAY_PUSH(&search->found->targets) = (struct padless_target){vaddr};
}

static void mark_start_of_rules(void *context, uint64_t start, uint64_t end)
{
    struct pad_facts *found = context;
    struct padless_target *targets = found->targets.items;
    size_t count = count_keys_up_to(targets, found->targets.count, sizeof *targets, start);

    if (start < end && count && targets[count - 1].vaddr == start)
        targets[count - 1].starts_rules = true;
}

static void check_taken_addresses(struct pad_search *search)
{
    struct pad_facts *found = search->found;

    visit_taken_addresses(search->elf, note_taken_address, search);
    sort_by_key(found->targets.items, found->targets.count, sizeof *found->targets.items);

    /* At a fixed address, the table of a switch may point at a function's cold part. */
    if (found->targets.count && search->elf->layout.type == ET_DYN) {
        struct frame_rules *rules = frame_rules_open(search->elf);

        frame_rules_visit(rules, mark_start_of_rules, found);
        frame_rules_close(rules);
    }
}

static struct pad_facts *find_missing_pads(const struct elf_file *elf, const struct plt *plt,
                                           enum protection claimed)
{
    const struct protection_facts *protection = protection_facts(claimed);
    struct pad_search search = {.elf = elf, .found = must_calloc(1, sizeof *search.found)};

    symbol_table_init_dynamic(&search.symbols, elf);
    check_exported_functions(&search);
    check_init_and_fini(&search);

    /* The loader jumps there. */
    if (layout_find_segment(&elf->layout, PT_INTERP))
        check_target(&search, elf->entry, text_of("the entry point"));

    for (size_t i = 0; i < plt->count; i++) {
        const struct plt_entry *stub = &plt->items[i];

        /* A stub whose pad was overwritten is in no layout that we know. */
        bool is_stub = stub->kind == PLT_STUB ||
                       (stub->kind == PLT_UNKNOWN && text_is(text_of(stub->section), ".plt.sec"));

        if (is_stub &&
            (protection->every_stub_has_pad || number_map_get(&search.stub_values, stub->vaddr)))
            check_target(&search, stub->vaddr, stub->name.data ? stub->name : text_of("a stub"));
    }

    check_taken_addresses(&search);
    search.found->protection = claimed;

    symbol_table_deinit(&search.symbols);
    number_map_deinit(&search.seen);
    number_map_deinit(&search.stub_values);
    return search.found;
}

void hardening_check(struct facts *facts, const struct elf_file *elf, const struct plt *plt,
                     unsigned required, struct findings *findings)
{
    const char *advice = toolchain_advice(facts->toolchain, ADVICE_PROTECTION);
    unsigned claimed = protections_claimed(elf);

    required &= protections_of_machine(elf->layout.machine);

    for (unsigned i = 0; i < PROTECTION_COUNT; i++) {
        const struct protection_facts *protection = protection_facts(i);
        bool is_required = required >> i & 1;
        bool is_claimed = claimed >> i & 1;

        if (is_required && !is_claimed && advice)
            findings_add(findings, CHECK_MISSING_PROPERTY, SEVERITY_ERROR,
                         "%s is not in its GNU property note; %s", protection->name, advice);
        else if (is_required && !is_claimed)
            findings_add(findings, CHECK_MISSING_PROPERTY, SEVERITY_ERROR,
                         "%s is not in its GNU property note; build every object with %s, "
                         "assembly and start files too: one unmarked object clears the mark",
                         protection->name, protection->flag);
        if (is_claimed && protection->pad)
            facts->pads = find_missing_pads(elf, plt, i);
    }
}

static const struct function *function_starting_at(const struct function_list *functions,
                                                   uint64_t vaddr)
{
    const struct function *last =
        last_key_up_to(functions->items, functions->count, sizeof *last, vaddr);

    return last && last->vaddr == vaddr ? last : NULL;
}

void hardening_check_pads(const struct facts *binary, const struct facts *debug, unsigned required,
                          struct findings *findings)
{
    const struct pad_facts *pads = binary->pads;
    const struct facts *names = debug && debug->functions.count ? debug : binary;

    if (!pads)
        return;

    const struct protection_facts *protection = protection_facts(pads->protection);
    struct examples lacking = pads->lacking;

    for (size_t i = 0; i < pads->targets.count; i++) {
        struct padless_target target = pads->targets.items[i];
        const struct function *function = function_starting_at(&names->functions, target.vaddr);
        const char *name = function && function->name ? function->name : "a function";

        if ((target.starts_rules || (function && !function->is_label)) && !strstr(name, ".cold"))
            examples_add(&lacking, "%.80s at 0x%jx", name, (uintmax_t)target.vaddr);
    }

    if (lacking.count)
        findings_add(findings, CHECK_MISSING_LANDING_PAD,
                     required >> pads->protection & 1 ? SEVERITY_ERROR : SEVERITY_WARNING,
                     "is marked %s, but %s is missing at %zu of its entry points (%s), which will "
                     "fault where that is enforced; build that code with %s, add the instruction "
                     "to assembly, or do not force the mark when linking",
                     protection->name, protection->pad, lacking.count, lacking.list,
                     protection->flag);
}
