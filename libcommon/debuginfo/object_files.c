#include "debuginfo/object_files.h"

#include <stdlib.h>

#include "debuginfo/sections.h"
#include "elf/notes.h"
#include "elf/plt.h"
#include "locate/locate.h"

#define MOST_SECTIONS_TRIED 16

/* The made-up vaddrs of an ET_REL file must mean the same in its debug file. */
static void adopt_vaddrs(struct elf_layout *debug, const struct elf_layout *binary)
{
    size_t next = 0;

    for (size_t i = 0; i < debug->section_count; i++) {
        struct elf_section *section = &debug->sections[i];
        const struct elf_section *twin = NULL;

        if (!(section->flags & SHF_ALLOC))
            continue;

        /* Names repeat, so go in order. */
        for (size_t tried = 0; !twin && tried < binary->section_count; tried++) {
            const struct elf_section *candidate = &binary->sections[next++ % binary->section_count];

            if (strcmp(candidate->name, section->name) == 0)
                twin = candidate;
        }

        section->vaddr = twin ? twin->vaddr : 0;
        if (!twin)
            section->flags &= ~(uint64_t)SHF_ALLOC;
    }
}

static bool has_the_same_code(void *argument, const struct elf_file *debug, struct error *error)
{
    const struct elf_file *binary = argument;
    const struct elf_section *text = layout_find_section(&binary->layout, ".text");
    const struct elf_section *debug_text = layout_find_section(&debug->layout, ".text");

    return (binary->layout.machine == debug->layout.machine &&
            (binary->layout.type == ET_REL) == (debug->layout.type == ET_REL) &&
            (!text || !debug_text || text->size == debug_text->size)) ||
           FAIL(error, "its code is not laid out as in %s", binary->path);
}

/* The first section with these flags that both files have. prelink resizes only linker's tables. */
static bool shift_by_section(const struct elf_layout *binary, const struct elf_layout *older,
                             uint64_t flags, uint64_t *shift)
{
    unsigned tried = 0;

    for (size_t i = 0; i < binary->section_count && tried < MOST_SECTIONS_TRIED; i++) {
        const struct elf_section *section = &binary->sections[i];

        if ((section->flags & flags) != flags || section->size == 0 ||
            (section->type != SHT_PROGBITS && section->type != SHT_NOBITS) ||
            strcmp(section->name, ".interp") == 0)
            continue;

        const struct elf_section *twin = layout_find_section(older, section->name);

        tried++;
        if (twin && twin->size == section->size) {
            *shift = section->vaddr - twin->vaddr;
            return true;
        }
    }
    return false;
}

/* How far prelink moved the binary after `older`, which describes it, was made. */
static uint64_t prelink_shift(const struct elf_layout *binary, const struct elf_layout *older)
{
    const struct elf_section *text = layout_find_section(binary, ".text");
    const struct elf_section *older_text = layout_find_section(older, ".text");
    const struct elf_segment *dynamic = layout_find_segment(binary, PT_DYNAMIC);
    const struct elf_segment *older_dynamic = layout_find_segment(older, PT_DYNAMIC);
    uint64_t shift;

    if (binary->type == ET_REL)
        return 0;
    if (text && older_text)
        return text->vaddr - older_text->vaddr;
    if (shift_by_section(binary, older, SHF_ALLOC | SHF_EXECINSTR, &shift) ||
        shift_by_section(binary, older, SHF_ALLOC, &shift))
        return shift;
    return binary->type == ET_DYN && dynamic && older_dynamic
               ? dynamic->vaddr - older_dynamic->vaddr
               : 0;
}

static void open_mini_debug_info(struct object_files *files, struct search *search)
{
    struct span packed = elf_named_section_bytes(files->binary, ".gnu_debugdata");
    struct error error;

    if (packed.size == 0)
        return;

    AUTO_FREE char *name = must_format("%s (.gnu_debugdata)", files->binary->path);

    files->mini = elf_file_open_span(packed, name, &error);
    if (!files->mini)
        search_warn(search, "%s; not used", error.message);
    else if (files->binary->layout.type == ET_REL)
        adopt_vaddrs(&files->mini->layout, &files->binary->layout);
}

static void open_go_table(struct object_files *files, struct search *search)
{
    struct error error;

    files->go = go_table_open(files->binary, &error);
    if (files->go || !error.message[0])
        return;

    AUTO_FREE char *fault = must_format("%s: %s; not used", files->binary->path, error.message);

    /* It is no loss where the DWARF turns out to cover the Go code. */
    if (object_files_dwarf(files))
        files->go_fault = take_pointer(&fault);
    else
        search_warn(search, "%s", fault);
}

void object_files_find_debug_file(struct object_files *files, struct search *search, bool may_fetch)
{
    struct request request = request_for_debug_file(files->binary, &files->places,
                                                    may_fetch ? REACH_SERVERS : REACH_LOCAL);

    request.accepts = has_the_same_code;
    request.argument = files->binary;
    if (!elf_has_dwarf(files->binary))
        files->debug = locate_file(search, &request);

    if (!files->debug)
        return;
    if (files->binary->layout.type == ET_REL)
        adopt_vaddrs(&files->debug->layout, &files->binary->layout);
    files->debug_shift = prelink_shift(&files->binary->layout, &files->debug->layout);
}

void object_files_find_symbols(struct object_files *files, struct search *search, bool may_fetch)
{
    object_files_find_debug_file(files, search, may_fetch);
    open_mini_debug_info(files, search);
    open_go_table(files, search);
}

void object_files_find(struct object_files *files, struct search *search, bool symbols_only)
{
    object_files_find_symbols(files, search, !symbols_only);

    const struct elf_file *dwarf = symbols_only ? NULL : object_files_dwarf(files);
    struct altlink link = dwarf ? elf_altlink(dwarf) : (struct altlink){0};

    if (!link.name.data)
        return;

    files->alt = locate_alt_file(search, dwarf);
    if (!files->alt)
        search_warn(search, "%s: its dwz file %s was not found; some names will be unknown",
                    dwarf->path, link.name.data);
}

void object_files_deinit(struct object_files *files)
{
    go_table_close(files->go);
    free(files->go_fault);
    elf_file_close(files->mini);
    elf_file_close(files->alt);
    elf_file_close(files->debug);
    elf_file_close(files->binary);
    place_list_deinit(&files->places);
    *files = (struct object_files){0};
}

const struct elf_file *object_files_dwarf(const struct object_files *files)
{
    const struct elf_file *elf = files->debug ? files->debug : files->binary;

    return elf_has_dwarf(elf) ? elf : NULL;
}

void object_files_table_symbols(const struct object_files *files, struct symbol_set *symbols)
{
    symbol_set_add_file(symbols, files->binary, files->binary, 0);
    if (files->debug)
        symbol_set_add_file(symbols, files->debug, files->binary, files->debug_shift);

    if (files->mini) {
        size_t first = symbols->count;

        /* It lists only functions, and only some: a sizeless one must not run on over the rest. */
        symbol_set_add_file(symbols, files->mini, files->binary,
                            prelink_shift(&files->binary->layout, &files->mini->layout));
        for (size_t i = first; i < symbols->count; i++)
            symbol_keep_to_first_byte(&symbols->items[i]);
    }

    symbol_set_finish(symbols);
    if (files->go)
        go_table_add_symbols(files->go, symbols);
}

void object_files_symbols(const struct object_files *files, struct symbol_set *symbols)
{
    object_files_table_symbols(files, symbols);
    plt_add_symbols(symbols, files->binary);
}

bool object_files_check_unchanged(const struct object_files *files, struct error *error)
{
    return elf_file_check_unchanged(files->binary, error) &&
           (!files->debug || elf_file_check_unchanged(files->debug, error)) &&
           (!files->alt || elf_file_check_unchanged(files->alt, error));
}
