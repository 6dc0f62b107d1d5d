#include "package/facts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/sort.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "package/dwarf_facts.h"
#include "package/hardening.h"
#include "package/stubs.h"
#include "package/symbol_check.h"
#include "package/unwinding.h"

#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT2_MAGIC 0xe85250d6
#define MULTIBOOT_REACH 32768

void facts_deinit(struct facts *facts)
{
    free(facts->build_id);
    free(facts->sections.items);
    free(facts->low_coverage);
    free(facts->lined.items);
    function_list_deinit(&facts->functions);
    function_list_deinit(&facts->unwind.entries);
    free(facts->unwind.frames.items);
    free(facts->alt_id);
    source_list_deinit(&facts->sources);
    buffer_deinit(&facts->strings);
    if (facts->pads)
        free(facts->pads->targets.items);
    free(facts->pads);
    free(facts->split_units.items);
    free(facts->held_unit_list.items);
    number_map_deinit(&facts->held_units);
    free(facts->nameless_stubs.items);
    number_map_deinit(&facts->ifuncs);
    arena_deinit(&facts->names);
    *facts = (struct facts){0};
}

static void blame_damage(const char *cause, struct findings *findings)
{
    findings_add(findings, CHECK_CORRUPT, SEVERITY_ERROR,
                 "%s; rebuild it, and look for a full disk or a tool that rewrote it", cause);
}

void facts_condemn(struct facts *facts, const char *cause, struct findings *findings)
{
    facts->role = ROLE_CORRUPT;
    blame_damage(cause, findings);
}

void facts_miss_build_id(const struct facts *facts, struct findings *findings)
{
    findings_add(findings, CHECK_NO_BUILD_ID, SEVERITY_ERROR,
                 "has no build ID, so no debug file can be found by it; %s",
                 toolchain_advice(facts->toolchain, ADVICE_BUILD_ID));
}

enum role role_of(const struct elf_file *elf, bool among_debug_files)
{
    const struct elf_layout *layout = &elf->layout;
    bool is_linked = layout->type == ET_EXEC || layout->type == ET_DYN;
    bool is_module =
        layout->type == ET_REL && layout_find_section(layout, ".gnu.linkonce.this_module");
    bool has_entries = elf_debug_section(elf, DEBUG_INFO) || elf_debug_section(elf, DEBUG_STR);

    /* Guile keeps bytecode in ELF files for no machine. */
    if (is_module || (is_linked && layout->machine != EM_NONE))
        return among_debug_files || elf->debug_only ? ROLE_DEBUG : ROLE_BINARY;
    if (layout_find_section(layout, ".debug_info.dwo"))
        return ROLE_SPLIT;
    if (has_entries && !layout_find_section(layout, ".text") && elf_alt_identity(elf).data)
        return ROLE_ALT;
    return ROLE_NONE;
}

/* libelf overlooks these faults, and gdb refuses the file for them. */
static bool check_section_table(const struct elf_file *elf, struct error *error)
{
    const struct elf_layout *layout = &elf->layout;
    struct cursor header = elf_cursor(elf, elf->bytes);

    if (layout->section_count <= 1)
        return true;

    cursor_seek(&header,
                elf->is_64 ? offsetof(Elf64_Ehdr, e_shentsize) : offsetof(Elf32_Ehdr, e_shentsize));
    if (cursor_u16(&header) != (elf->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)))
        return FAIL(error, "its header gives the wrong size for a section header");

    cursor_skip(&header, 2); /* e_shnum */

    uint32_t number = cursor_u16(&header);

    if (number == SHN_XINDEX)
        number = layout->sections[0].link;

    const struct elf_section *names =
        number < layout->section_count ? &layout->sections[number] : NULL;
    struct span bytes = elf_section_bytes(elf, names);

    return (names && names->type == SHT_STRTAB && bytes.size > 1 &&
            bytes.data[bytes.size - 1] == '\0') ||
           FAIL(error, "its section names are unreadable");
}

/* gdb does not look in the segments. */
static bool has_id_in_section(const struct elf_file *elf)
{
    size_t allowance = elf->bytes.size;

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *section = &elf->layout.sections[i];

        if (section->type != SHT_NOTE || section->size > allowance)
            continue;

        allowance -= section->size;
        if (notes_find(elf_section_bytes(elf, section), elf->big_endian,
                       section->align == 8 ? 8 : 4, "GNU", NT_GNU_BUILD_ID)
                .size)
            return true;
    }
    return false;
}

static bool check_structure(const struct elf_file *elf, struct error *error)
{
    const struct elf_layout *layout = &elf->layout;
    bool is_linked = layout->type == ET_EXEC || layout->type == ET_DYN;

    if (elf->truncated)
        return FAIL(error, "truncated: its headers describe more than its %zu bytes",
                    elf->bytes.size);
    if (!check_section_table(elf, error))
        return false;
    if (!is_linked || elf->debug_only || layout->machine == EM_NONE)
        return true;
    if (!layout_find_segment(layout, PT_LOAD))
        return FAIL(error, "it has no load segment");

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && segment->file_size && !elf_segment_bytes(elf, segment).data)
            return FAIL(error, "segment %zu lies past the end of the file", i);
    }
    return true;
}

/* Parts that overlap could otherwise make us hash a file thousands of times over. */
static void add_to_hash(uint64_t *hash, struct span bytes, size_t *allowance)
{
    size_t size = MIN_OF(bytes.size, *allowance);

    if (size)
        *hash = hash64(bytes.data, size, *hash);
    *allowance -= size;
}

static void read_sections(struct facts *facts, const struct elf_file *elf)
{
    size_t allowance = elf->bytes.size;

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *section = &elf->layout.sections[i];
        struct text name = text_head(text_of(section->name), 256);
        struct span bytes = elf_section_bytes(elf, section);
        bool may_move = (section->type != SHT_PROGBITS && section->type != SHT_NOBITS) ||
                        text_is(name, ".interp");

        if (!(section->flags & SHF_ALLOC))
            continue;

        *ARRAY_PUSH(&facts->sections) = (struct section_fact){
            .name_hash = hash64(name.data, name.size, 0),
            .vaddr = elf->layout.type == ET_REL ? 0 : section->vaddr,
            .size = section->size,
            .name = arena_copy(&facts->names, name).data,
            .is_code = section->flags & SHF_EXECINSTR && section->size,
            .may_move = may_move,
        };

        if (!may_move && !elf->debug_only)
            add_to_hash(&facts->sections_hash, bytes, &allowance);
    }

    sort_by_key(facts->sections.items, facts->sections.count, sizeof *facts->sections.items);
}

static void hash_segments(struct facts *facts, const struct elf_file *elf)
{
    size_t allowance = elf->bytes.size;

    for (size_t i = 0; !elf->debug_only && i < elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &elf->layout.segments[i];

        /* Stripping changes the ELF header, which may lie in the segment. */
        struct span bytes =
            span_from(elf_segment_bytes(elf, segment), segment->offset ? 0 : sizeof(Elf64_Ehdr));

        if (segment->type == PT_LOAD && segment->flags & PF_X)
            add_to_hash(&facts->segments_hash, bytes, &allowance);
    }
}

struct text soname_of(const struct elf_file *elf)
{
    struct span strings = elf_named_section_bytes(elf, ".dynstr");
    uint64_t offset;

    if (!elf_dynamic_value(elf, DT_SONAME, &offset))
        return (struct text){0};
    return text_head(span_string(strings, offset), 256);
}

static const char *why_passed_over(const struct elf_file *elf)
{
    if (elf->layout.type == ET_REL)
        return "an object file";
    return elf->layout.type == ET_CORE ? "a core" : "an ELF file that is no program for a machine";
}

static void examine_binary(struct facts *facts, const struct elf_file *elf,
                           const struct symbol_set *symbols, const struct verify_settings *settings,
                           struct findings *findings)
{
    CLEANUP(plt_deinit) struct plt plt = {0};
    struct error error;

    if (!elf->build_id)
        facts_miss_build_id(facts, findings);

    /* Neither a kernel nor its modules go through the loader, which the rest is about. */
    if (elf->layout.type == ET_REL || facts->is_kernel)
        return;

    if (elf->arch->machine && plt_read(&plt, elf, symbols, &error)) {
        stubs_note_nameless(facts, elf, &plt);
    } else {
        error_set(&error, ENOTSUP, "its stubs and unwind rules are for e_machine %u",
                  elf->layout.machine);
        findings_add_unsupported(findings, error.message);
    }

    hardening_check(facts, elf, &plt, settings->required, findings);
}

/* Either header starts with its magic number, and its first words add up to 0. */
static bool has_multiboot_header(const struct elf_file *elf)
{
    size_t reach = MIN_OF(elf->bytes.size, MULTIBOOT_REACH);

    if (elf->layout.type != ET_EXEC || layout_find_segment(&elf->layout, PT_DYNAMIC))
        return false;

    for (size_t at = 0; at < reach; at += 4) {
        struct cursor header = cursor_over(span_from(elf->bytes, at), false);
        uint32_t magic = cursor_u32(&header);
        uint32_t sum = magic + cursor_u32(&header) + cursor_u32(&header);

        if ((magic == MULTIBOOT_MAGIC && sum == 0) ||
            (magic == MULTIBOOT2_MAGIC && sum + cursor_u32(&header) == 0))
            return true;
    }
    return false;
}

static void read_symbols(struct facts *facts, const struct elf_file *elf,
                         struct symbol_set *symbols)
{
    /* ppc64 ELFv1 functions are found through descriptors, which a debug file leaves out. */
    if (!elf->debug_only || !layout_find_section(&elf->layout, ".opd"))
        symbol_set_add_file(symbols, elf, elf, 0);
    symbol_set_finish(symbols);

    facts->machine = elf->layout.machine;
    facts->is_module = elf->layout.type == ET_REL;
    facts->toolchain = toolchain_of(elf, symbols);
    facts->is_multiboot = has_multiboot_header(elf);
    facts->is_kernel = facts->is_multiboot || (elf->layout.type != ET_REL &&
                                               layout_find_section(&elf->layout, "__ksymtab"));
}

bool facts_examine_object(struct facts *facts, const struct elf_file *elf,
                          const struct verify_settings *settings, struct error *error)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};

    facts->role = ROLE_STATIC_LIBRARY;
    facts->needs_dwarf = has_own_code(elf);
    if (!check_structure(elf, error) || !symbols_check(elf, &facts->has_names, error))
        return false;

    read_symbols(facts, elf, &symbols);
    return dwarf_facts_read(facts, elf, &symbols, settings, error);
}

/* A binary or a debug file with one bad table is still held to every other check. */
static void blame_table(struct facts *facts, const struct error *error, struct findings *findings)
{
    if (error->code == ENOTSUP && !findings_have(findings, CHECK_UNSUPPORTED))
        findings_add_unsupported(findings, error->message);
    if (error->code == ENOTSUP || findings_have(findings, CHECK_CORRUPT))
        return;

    if (facts->role == ROLE_BINARY || facts->role == ROLE_DEBUG)
        blame_damage(error->message, findings);
    else
        facts_condemn(facts, error->message, findings);
}

static void read_tables(struct facts *facts, const struct elf_file *elf, struct symbol_set *symbols,
                        const struct verify_settings *settings, struct findings *findings)
{
    struct error error;

    read_symbols(facts, elf, symbols);

    if (!dwarf_facts_read(facts, elf, symbols, settings, &error))
        blame_table(facts, &error, findings);
    if (!symbols_check(elf, &facts->has_names, &error))
        blame_table(facts, &error, findings);
    if (!unwinding_note(facts, elf, symbols->has_static_table, settings, &error))
        blame_table(facts, &error, findings);
}

void facts_examine(struct facts *facts, const struct elf_file *elf, bool among_debug_files,
                   const struct verify_settings *settings, struct findings *findings)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};
    struct debuglink link = elf_debuglink(elf);
    struct text soname = soname_of(elf);
    struct error error;

    facts->role = role_of(elf, among_debug_files);
    facts->build_id = build_id_of_bytes(elf_alt_identity(elf));

    if (!check_structure(elf, &error)) {
        facts_condemn(facts, error.message, findings);
        return;
    }

    if (facts->role != ROLE_NONE)
        read_tables(facts, elf, &symbols, settings, findings);
    if (facts->role == ROLE_NONE)
        facts->passed_over = why_passed_over(elf);
    if (facts->role != ROLE_BINARY && facts->role != ROLE_DEBUG)
        return;

    read_sections(facts, elf);
    hash_segments(facts, elf);
    facts->soname = soname.size ? arena_copy(&facts->names, soname).data : NULL;
    facts->hides_id = elf->build_id && !has_id_in_section(elf);
    facts->needs_dwarf = facts->has_dwarf || has_own_code(elf);

    if (link.name.data) {
        facts->debuglink = arena_copy(&facts->names, link.name).data;
        facts->debuglink_crc = link.crc;
    }
    if (facts->role == ROLE_DEBUG || facts->has_dwarf) {
        facts->crc = elf_debuglink_crc(elf);
        stubs_note_ifuncs(facts, elf, &symbols);
    }
    if (facts->role == ROLE_BINARY)
        examine_binary(facts, elf, &symbols, settings, findings);
}
