#include "package/address_taken.h"

#include "arch/branch_protection.h"
#include "elf/dynamic_table.h"
#include "elf/relocations.h"

/* glibc 2.35 lacks their names. */
#define TAG_RELR_SIZE 35
#define TAG_RELR 36

/* So that the tables of a crafted file cannot each cost a search of its sections. */
#define MOST_TRACER_TABLES 16

struct scan {
    const struct elf_file *elf;
    address_visitor *visit;
    void *context;

    const struct elf_section *tracer_tables[MOST_TRACER_TABLES];
    size_t tracer_table_count;
};

/* These list functions for a tracer or an unwinder, and nothing calls through them. */
static bool is_tracer_table(const struct elf_section *section)
{
    static const char *const prefixes[] = {
        "__patchable_function_entries",
        "__mcount_loc",
        "__sancov_",
        "xray_",
        ".eh_frame",
        ".gcc_except_table",
        ".gopclntab",
        NULL,
    };

    return text_starts_with_any(text_of(section->name), prefixes);
}

static void visit_pointer(const struct scan *scan, uint64_t place, uint64_t target)
{
    for (size_t i = 0; i < scan->tracer_table_count; i++) {
        if (place - scan->tracer_tables[i]->vaddr < scan->tracer_tables[i]->size)
            return;
    }
    scan->visit(scan->context, target);
}

static void visit_pointer_at(const struct scan *scan, uint64_t place)
{
    struct cursor cursor = elf_cursor(scan->elf, elf_bytes_from(scan->elf, place));

    visit_pointer(scan, place, elf_read_word(scan->elf, &cursor));
}

static void scan_relocations(const struct scan *scan, struct span table, bool has_addends)
{
    struct relocation_reader reader = relocations_in(scan->elf, table, has_addends);
    struct relocation relocation;

    while (relocation_next(&reader, &relocation)) {
        if (!is_relative_relocation(scan->elf->layout.machine, relocation.type))
            continue;

        if (has_addends)
            visit_pointer(scan, relocation.place, (uint64_t)relocation.addend);
        else
            visit_pointer_at(scan, relocation.place);
    }
}

/* An even word is a place. An odd one has a bit for each of the words that come next. */
static void scan_packed_relocations(const struct scan *scan, struct span table)
{
    struct cursor cursor = elf_cursor(scan->elf, table);
    size_t size = elf_word_size(scan->elf);
    uint64_t next = 0;

    while (cursor_left(&cursor)) {
        uint64_t word = elf_read_word(scan->elf, &cursor);

        if (!(word & 1)) {
            visit_pointer_at(scan, word);
            next = word + size;
            continue;
        }

        for (size_t bit = 1; bit < 8 * size; bit++, next += size) {
            if (word >> bit & 1)
                visit_pointer_at(scan, next);
        }
    }
}

/* A program at a fixed address has no relocations to show which words are pointers. */
static void scan_data(const struct scan *scan, struct span bytes, uint64_t vaddr)
{
    struct cursor cursor = elf_cursor(scan->elf, bytes);

    for (cursor_skip(&cursor, -vaddr % elf_word_size(scan->elf)); cursor_left(&cursor);)
        scan->visit(scan->context, elf_read_word(scan->elf, &cursor));
}

static void scan_sections(const struct scan *scan)
{
    const struct elf_file *elf = scan->elf;
    struct code_scan code = {elf->layout.machine, elf->layout.type == ET_EXEC, 0, scan->visit,
                             scan->context};
    size_t allowance = elf->bytes.size; /* sections of a crafted file may overlap */
    const struct elf_section *got = layout_find_section(&elf->layout, ".got.plt");

    if (!elf_dynamic_value(elf, DT_PLTGOT, &code.got) && got)
        code.got = got->vaddr;

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *section = &elf->layout.sections[i];
        struct span bytes = elf_section_bytes(elf, section);

        if (!(section->flags & SHF_ALLOC) || bytes.size > allowance || is_tracer_table(section))
            continue;

        allowance -= bytes.size;
        if (section->flags & SHF_EXECINSTR)
            scan_code_for_addresses(&code, bytes, section->vaddr);
        else if (code.is_fixed && section->type == SHT_PROGBITS)
            scan_data(scan, bytes, section->vaddr);
        else if (code.is_fixed && (section->type == SHT_RELA || section->type == SHT_REL))
            scan_relocations(scan, bytes, section->type == SHT_RELA);
    }
}

void visit_taken_addresses(const struct elf_file *elf, address_visitor *visit, void *context)
{
    struct scan scan = {elf, visit, context};

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        if (is_tracer_table(&elf->layout.sections[i]) &&
            scan.tracer_table_count < MOST_TRACER_TABLES)
            scan.tracer_tables[scan.tracer_table_count++] = &elf->layout.sections[i];
    }

    scan_relocations(&scan, elf_dynamic_table(elf, DT_RELA, DT_RELASZ), true);
    scan_relocations(&scan, elf_dynamic_table(elf, DT_REL, DT_RELSZ), false);
    scan_relocations(&scan, elf_dynamic_table(elf, DT_JMPREL, DT_PLTRELSZ),
                     elf->layout.machine != EM_386);
    scan_packed_relocations(&scan, elf_dynamic_table(elf, TAG_RELR, TAG_RELR_SIZE));
    scan_sections(&scan);
}
