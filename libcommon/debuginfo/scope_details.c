#include "debuginfo/scope_details.h"

#include <dwarf.h>

#define CALL_DISCRIMINATOR 0x2136 /* DW_AT_GNU_discriminator, which dwarf.h lacks */

struct describer {
    const struct scope_walker *walker;
    struct file_table *files;
    struct text_map file_numbers;  /* from a unit and its number for a file to ours, plus one */
    struct number_map first_calls; /* from an inlined function's entry to the first scope of it */
    struct buffer path;
};

static void describer_deinit(struct describer *describer)
{
    text_map_deinit(&describer->file_numbers);
    number_map_deinit(&describer->first_calls);
    buffer_deinit(&describer->path);
}

static uint32_t declaring_file(struct describer *describer, Dwarf_Die die)
{
    Dwarf_Attribute file;

    if (!die_inherited(&die, DW_AT_decl_file, &file))
        return 0;

    uint64_t key[] = {(uintptr_t)file.cu, attribute_number(&file)};
    uint64_t *number =
        text_map_insert(&describer->file_numbers, (struct text){(const char *)key, sizeof key});

    if (*number == 0) {
        describer->path.size = 0;
        file_table_add_path(describer->files, describer->walker->entries, file, &describer->path);
        *number =
            1 + (uint64_t)unit_add_file(describer->walker->unit, buffer_text(&describer->path));
    }
    return (uint32_t)(*number - 1);
}

/* One function is inlined many times, so its declaration is looked up once. */
static struct scope_detail declaration(struct describer *describer, Dwarf_Die *die,
                                       struct entry *entry)
{
    const struct unit *unit = describer->walker->unit;
    Dwarf_Die origin;

    if (entry->call_line.code && entry->origin.code && attribute_target(&entry->origin, &origin)) {
        uint64_t first = number_map_get(&describer->first_calls, (uintptr_t)origin.addr);

        if (first)
            return unit->details.items[first - 1];
        number_map_put(&describer->first_calls, (uintptr_t)origin.addr, unit->details.count + 1);
    }

    return (struct scope_detail){
        .start_file = declaring_file(describer, *die),
        .start_line = (uint32_t)die_inherited_number(*die, DW_AT_decl_line),
    };
}

void unit_add_scope_details(const struct scope_walker *walker, struct file_table *files)
{
    CLEANUP(describer_deinit) struct describer describer = {walker, files};
    struct unit *unit = walker->unit;

    for (size_t i = 0; i < unit->scopes.count; i++) {
        Dwarf_Die *die = &walker->scope_entries.items[i];
        struct entry entry;
        Dwarf_Addr start;

        entry_read(die, &entry);

        struct scope_detail detail = declaration(&describer, die, &entry);

        detail.has_start_vaddr = entry.low_pc.code && dwarf_formaddr(&entry.low_pc, &start) == 0;
        detail.start_vaddr = detail.has_start_vaddr ? start + walker->claim->code->shift : 0;
        detail.call_discriminator = (uint32_t)die_number(die, CALL_DISCRIMINATOR, 0);
        *ARRAY_PUSH(&unit->details) = detail;
    }
}

void unit_shorten_names(const struct scope_walker *walker)
{
    struct unit *unit = walker->unit;

    unit->names.count = unit->tail_calls.count = 0;

    for (size_t i = 0; i < unit->scopes.count; i++) {
        struct text name = die_inherited_string(walker->scope_entries.items[i], DW_AT_name);

        unit->scopes.items[i].qualifier_size = 0;
        unit->scopes.items[i].name = name.data ? unit_add_text(&unit->names, name) : 0;
    }
}
