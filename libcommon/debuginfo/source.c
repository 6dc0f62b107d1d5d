#include "debuginfo/source.h"

#include <stdlib.h>

#include "debuginfo/dwarf_source.h"
#include "debuginfo/go_source.h"
#include "debuginfo/relocate.h"
#include "debuginfo/sections.h"

/* About how much of a Go table is read for each function. */
#define GO_BYTES_A_FUNCTION 256

struct source_survey source_survey(const struct object_files *files)
{
    const struct elf_file *dwarf = object_files_dwarf(files);
    uint64_t go_size = files->go ? go_function_count(files->go) * GO_BYTES_A_FUNCTION : 0;

    if (!dwarf)
        return (struct source_survey){
            .present = files->go != NULL,
            .compressed = files->go && files->binary->owned_bytes.size,
            .size = go_size,
        };

    const struct elf_section *entries = elf_debug_section(dwarf, DEBUG_INFO);
    uint64_t dwarf_size = entries->size + elf_debug_section(dwarf, DEBUG_LINE)->size;

    return (struct source_survey){
        .present = true,
        .compressed = elf_section_is_compressed(entries) || dwarf->owned_bytes.size,
        .may_have_extra_files = elf_debug_section(dwarf, DEBUG_ADDR) != NULL,
        .size = MAX_OF(dwarf_size, go_size),
    };
}

static void list_dwarf_inputs(const struct elf_file *elf, unsigned set, struct span_list *inputs)
{
    for (unsigned i = 0; elf && i < DEBUG_SECTION_COUNT; i++) {
        const struct elf_section *section = debug_section_in_set(elf, set, i);
        const struct elf_section *relocations =
            section ? debug_relocations_for(elf, section) : NULL;

        /* Empty ones too, so that bytes cannot pass for another section's. */
        *ARRAY_PUSH(inputs) = elf_section_bytes(elf, section);
        *ARRAY_PUSH(inputs) = elf_section_bytes(elf, relocations);
    }

    if (elf && elf->layout.type == ET_REL)
        *ARRAY_PUSH(inputs) = elf_named_section_bytes(elf, ".symtab");
}

void source_list_inputs(const struct object_files *files, const struct unit_source *source,
                        struct span_list *inputs)
{
    /* A Go table points all over the data, and through the relocations. */
    if (files->go)
        *ARRAY_PUSH(inputs) = files->binary->bytes;

    list_dwarf_inputs(object_files_dwarf(files), DEBUG_CODE_SECTIONS, inputs);
    list_dwarf_inputs(object_files_dwarf(files), DEBUG_SPLIT_SECTIONS, inputs);
    list_dwarf_inputs(files->alt, DEBUG_CODE_SECTIONS, inputs);

    for (size_t i = 0; source && i < source->split.opened.count; i++)
        list_dwarf_inputs(source->split.opened.items[i], DEBUG_SPLIT_SECTIONS, inputs);
}

static bool covers_go_runtime(const struct unit_source *source, const struct symbol_set *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (text_is(symbols->items[i].name, "runtime.main"))
            return steps_value_at(&source->owners, symbols->items[i].vaddr) != 0;
    }
    return false;
}

struct unit_source *source_open(const struct object_files *files, const struct symbol_set *symbols,
                                struct search *search, struct error *error)
{
    struct unit_source *source = must_calloc(1, sizeof *source);

    source->variant = search->context->settings.variant;

    bool has_failed =
        object_files_dwarf(files) &&
        !dwarf_source_init(source, files, symbols, search, DEBUG_CODE_SECTIONS, error);

    if (files->go_fault && !covers_go_runtime(source, symbols))
        search_warn(search, "%s", files->go_fault);

    if (has_failed && (!files->go || (error->code && error->code != ENOTSUP))) {
        source_close(source);
        return NULL;
    }

    if (has_failed)
        source->damage = *error;
    if (files->go)
        go_source_add(source, files->go);
    return source;
}

bool source_read(struct unit_source *source, size_t number, unsigned worker, struct unit *unit,
                 struct error *error)
{
    return number < source->units.count ? dwarf_source_read(source, number, worker, unit, error)
                                        : go_source_read(source, number, unit, error);
}

void source_close(struct unit_source *source)
{
    if (!source)
        return;

    if (source->close_dwarf)
        source->close_dwarf(source);
    free(source->owners.items);
    free(source);
}
