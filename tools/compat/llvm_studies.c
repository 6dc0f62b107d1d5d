#include "compat/llvm_studies.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/messages.h"
#include "common/lookup_options.h"
#include "compat/compat.h"
#include "compat/llvm_options.h"
#include "elf/symbol_files.h"

#define MOST_TABLES 1024

struct studied_table {
    struct module *module;
    bool has_files, has_gsym; /* each is read on first need */
    struct symbol_files files;
    struct gsym gsym;
};

static void forget_tables(struct studies *studies)
{
    for (size_t i = 0; i < studies->tables.count; i++) {
        symbol_files_deinit(&studies->tables.items[i].files);
        gsym_close(&studies->tables.items[i].gsym);
        module_release(studies->tables.items[i].module);
    }
    studies->tables.count = 0;
    number_map_deinit(&studies->table_numbers);
}

static void turn_to(struct studies *studies, struct module *module)
{
    if (studies->studied == module)
        return;

    study_close(take_pointer(&studies->study));
    module_release(studies->studied);
    studies->studied = module ? module_hold(module) : NULL;
}

void studies_deinit(struct studies *studies)
{
    turn_to(studies, NULL);
    forget_tables(studies);
    free(studies->tables.items);
}

struct study *studies_dwarf(struct studies *studies, struct module *module, struct file_part part)
{
    struct error ignored;

    turn_to(studies, module);
    if (!studies->study)
        studies->study = study_open(
            &command_context,
            elf_file_open_part(module_path(module), part.offset, part.size, &ignored), NULL, NULL);
    return studies->study;
}

static struct studied_table *table_of(struct studies *studies, struct module *module)
{
    uint64_t number = number_map_get(&studies->table_numbers, (uintptr_t)module);

    if (!number) {
        *ARRAY_PUSH(&studies->tables) = (struct studied_table){module_hold(module)};
        number = studies->tables.count;
        number_map_put(&studies->table_numbers, (uintptr_t)module, number);
    }
    return &studies->tables.items[number - 1];
}

void studies_make_room(struct studies *studies)
{
    if (studies->tables.count >= MOST_TABLES)
        forget_tables(studies);
}

static bool try_gsym(struct studied_table *table, const char *directory)
{
    const char *binary = module_path(table->module);
    AUTO_FREE char *path =
        directory ? must_format("%s/%s.gsym", directory, source_basename(text_of(binary)).data)
                  : must_format("%s.gsym", binary);
    struct error error;

    if (gsym_open(&table->gsym, path, module_build_id(table->module), &error))
        return true;
    if (error.code != ENOENT && error.code != ENAMETOOLONG)
        cli_say("warning: %s", error.message);
    return false;
}

const struct gsym *studies_gsym(struct studies *studies, struct module *module)
{
    const struct string_list *directories = &llvm_settings.gsym_directories;
    struct studied_table *table = table_of(studies, module);

    if (!table->has_gsym && !try_gsym(table, NULL)) {
        for (size_t i = 0; i < directories->count && !try_gsym(table, directories->items[i]);)
            i++;
    }
    table->has_gsym = true;
    return &table->gsym;
}

struct text studies_symbol_file(struct studies *studies, struct module *module,
                                const struct index_symbol *symbol)
{
    struct studied_table *table = table_of(studies, module);
    const struct elf_file *elf = table->has_files ? NULL : module_runtime_file(module);

    if (elf)
        symbol_files_init(&table->files, elf);
    table->has_files = true;
    return symbol_files_find(&table->files, symbol->name, symbol->vaddr);
}
