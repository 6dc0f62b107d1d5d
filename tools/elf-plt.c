/* elf-plt: lists the PLT stubs of ELF files, each with the function that it leads to. */
#include <inttypes.h>

#include "arch/plt_decoder.h"
#include "base/demangle.h"
#include "base/limits.h"
#include "base/short_name.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "debuginfo/object_files.h"
#include "elf/plt.h"

enum {
    COLUMN_PATH,
    COLUMN_VADDR,
    COLUMN_OFFSET,
    COLUMN_SIZE,
    COLUMN_SECTION,
    COLUMN_NAME,
    COLUMN_VERSION,
    COLUMN_GOT,
    COLUMN_RELOCATION,
    COLUMN_LANDING_PAD,
    COLUMN_RESOLVER,
    COLUMN_ERROR,
    COLUMN_COUNT,
};

static const struct column columns[] = {
    [COLUMN_PATH] = {"path", "the file", 0},
    [COLUMN_VADDR] = {"vaddr", "the stub's link-time address", 0},
    [COLUMN_OFFSET] = {"offset", "its position in the file", 0},
    [COLUMN_SIZE] = {"size", "its size", 0},
    [COLUMN_SECTION] = {"section", "the section that holds it", 0},
    [COLUMN_NAME] = {"name", "such as puts@plt, or .plt for the code of lazy binding", 0},
    [COLUMN_VERSION] = {"version", "the symbol version that it asks for", 0},
    [COLUMN_GOT] = {"got", "the vaddr of the slot that it jumps through", 0},
    [COLUMN_RELOCATION] = {"relocation", "the type of that slot's relocation", 0},
    [COLUMN_LANDING_PAD] = {"landing_pad", "ibt or bti, when the stub starts with one", 0},
    [COLUMN_RESOLVER] = {"resolver", "for an IFUNC, the vaddr of its resolver", COLUMN_OPTIONAL},
    [COLUMN_ERROR] = {"error", "why there is no name", COLUMN_OPTIONAL},
    {0},
};

#define TEXT_COLUMNS "vaddr,size,section,name"
#define JSON_KEYS "path,vaddr,offset,size,section,name,version,got,relocation,landing_pad,resolver"

static bool no_demangle, short_names;

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the same as FILE as an operand", .action = option_as_operand},
    {"no-demangle", 0, NULL, "print names as they are stored", .flag = &no_demangle},
    {"short-names", 0, NULL, "print names without return type, parameters or template arguments",
     .flag = &short_names},
    {0},
};

static const struct command command = {
    .name = "elf-plt",
    .summary = "List the PLT stubs of ELF files, and the functions that they lead to.",
    .examples =
        (const struct command_example[]){
            {"The stubs of one program", "elf-plt /usr/bin/ls"},
            {"Which programs call malloc through a stub",
             "elf-plt /usr/bin/* | grep -w malloc@plt"},
            {0},
        },
    .usage = (const char *const[]){"FILE...", NULL},
    .options = (const struct option_spec *const[]){options, search_options, cache_options,
                                                   table_options, input_null_option, NULL},
    .columns = columns,
};

static void explain_missing_name(const char *path, const struct plt_entry *entry,
                                 struct error *error)
{
    const char *cause = "the relocation of this stub's slot names no symbol";

    if (entry->kind == PLT_UNKNOWN)
        cause = "a PLT layout that is not known";
    else if (entry->resolver)
        cause = "no symbol names this stub's IFUNC; the debug file is needed";
    else if (!entry->relocation)
        cause = "this stub's slot has no relocation";

    error_set(error, 0, "%s: vaddr 0x%" PRIx64 ": %s", path, entry->vaddr, cause);
}

static struct cell cell_vaddr(uint64_t vaddr)
{
    return cell_hex_if(vaddr, vaddr);
}

static struct text stub_name(struct text name)
{
    if (no_demangle)
        return name;
    return short_names ? demangle_short(name) : demangle(name);
}

static void print_entry(const struct table *table, const struct elf_file *binary,
                        const struct plt_entry *entry)
{
    struct cell cells[COLUMN_COUNT] = {
        [COLUMN_PATH] = cell_string(binary->path),
        [COLUMN_VADDR] = cell_hex(entry->vaddr),
        [COLUMN_SIZE] = cell_hex(entry->size),
        [COLUMN_SECTION] = cell_string(entry->section),
        [COLUMN_NAME] = cell_text(stub_name(entry->name)),
        [COLUMN_VERSION] = cell_text(entry->version),
        [COLUMN_GOT] = cell_vaddr(entry->got),
        [COLUMN_RELOCATION] = cell_string(entry->relocation),
        [COLUMN_LANDING_PAD] = cell_string(entry->landing_pad),
        [COLUMN_RESOLVER] = cell_vaddr(entry->resolver),
    };
    struct error error;
    uint64_t offset;

    if (layout_vaddr_to_offset(&binary->layout, entry->vaddr, &offset, &error))
        cells[COLUMN_OFFSET] = cell_hex(offset);

    if (!entry->name.data) {
        explain_missing_name(binary->path, entry, &error);
        cells[COLUMN_ERROR] = cell_string(error.message);
        cli_miss(&error);
    }
    table_print(table, cells);
}

static bool has_unnamed_ifunc(const struct plt *plt)
{
    for (size_t i = 0; i < plt->count; i++) {
        if (plt->items[i].resolver && !plt->items[i].name.data)
            return true;
    }
    return false;
}

/* Symbols tell such stubs from the functions around them. */
static bool lies_among_functions(const struct plt *plt, const struct elf_file *binary)
{
    return plt->count && (binary->layout.section_count == 0 || binary->arch->plt->stubs_in_text);
}

static bool read_with_symbols(struct plt *plt, const struct object_files *files,
                              struct error *error)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};

    object_files_table_symbols(files, &symbols);
    plt_deinit(plt);
    return plt_read(plt, files->binary, &symbols, error);
}

/* Most files need no symbols, and a server is asked only when the file's own do not do. */
static bool read_stubs(struct plt *plt, struct object_files *files, struct error *error)
{
    CLEANUP(search_deinit) struct search search = {&command_context};
    const struct elf_file *binary = files->binary;

    if (binary->truncated)
        return FAIL(error, "%s: truncated: its headers describe more than is there", binary->path);
    if (!plt_read(plt, binary, NULL, error))
        return false;
    if (!has_unnamed_ifunc(plt) && !lies_among_functions(plt, binary))
        return true;
    if (!read_with_symbols(plt, files, error))
        return false;

    place_list_add_file(&files->places, &command_context, NULL, binary->path);
    object_files_find_symbols(files, &search, has_unnamed_ifunc(plt));
    return read_with_symbols(plt, files, error);
}

static bool check_whole(const struct plt *plt, const struct elf_file *binary, struct error *error)
{
    if (plt->has_cut_names)
        cli_say("%s: a symbol's name is longer than the limit of %zu MiB, and is cut short",
                binary->path, LIMIT_NAME_LENGTH >> 20);
    if (plt->slots_without_stub)
        return FAIL(error, "%s: no stub in a known layout was found for %zu of its imports",
                    binary->path, plt->slots_without_stub);

    if (plt->count == 0)
        cli_say("%s: has no PLT", binary->path);
    return true;
}

static bool list_file(const struct table *table, const char *path, struct error *error)
{
    CLEANUP(object_files_deinit) struct object_files files = {.binary = elf_file_open(path, error)};
    CLEANUP(plt_deinit) struct plt plt = {0};

    if (!files.binary || !read_stubs(&plt, &files, error) ||
        !object_files_check_unchanged(&files, error))
        return false;

    for (size_t i = 0; i < plt.count; i++)
        print_entry(table, files.binary, &plt.items[i]);
    return check_whole(&plt, files.binary, error);
}

int elf_plt_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    bool one_file = operands.count == 1 && strcmp(operands.items[0], "-") != 0;
    struct table table;
    struct input input;
    struct input_item item;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    table_init(&table, columns, one_file ? TEXT_COLUMNS : "path," TEXT_COLUMNS, JSON_KEYS);

    while (input_next(&input, &item)) {
        AUTO_FREE char *path = input_copy_path(&item, &error);

        if (path && list_file(&table, path, &error))
            continue;

        cli_fail(&error);
        if (table.json)
            table_print(&table, (struct cell[COLUMN_COUNT]){
                                    [COLUMN_PATH] = cell_string(path),
                                    [COLUMN_ERROR] = cell_string(error.message),
                                });
    }

    input_deinit(&input);
    return command_finish();
}
