/* The code outside the kernel's image: modules, BPF programs, and ftrace's trampolines. */
#include <stdlib.h>

#include "base/report.h"
#include "base/sort.h"
#include "dump/state.h"
#include "elf/build_id.h"
#include "elf/notes.h"

#define MODULE_STATE_COMING 1
#define MODULE_STATE_UNFORMED 3
#define FTRACE_OPS_FL_SAVE_REGS 4

#define MOST_MODULES 10000
#define MOST_NOTE_SECTIONS 16
#define LONGEST_NOTES 4096
#define LONGEST_BPF_NAME 512

/* One part of a module's memory: the members that hold its address and its size. */
struct region_members {
    uint64_t base, size;
};

struct module_members {
    uint64_t list, name, state, notes;
    struct region_members code, init_code;
    uint64_t orc_count, orc_addresses, orc_entries;

    /* In module_notes_attrs, which has a count up to Linux 6.13, and then an array of pointers. */
    uint64_t note_count, note_array, note_pointers, attribute_size;
    uint64_t note_bytes, note_size;
};

static void find_members(struct dump *dump, struct module_members *members, struct error *error)
{
    /* Since Linux 6.4 each kind of memory is apart. MOD_TEXT is 0, and MOD_INIT_TEXT is 4. */
    bool is_split = dump_offset(dump, "module.mem") != NO_MEMBER;

    *members = (struct module_members){
        .list = dump_required_offset(dump, "module.list", error),
        .name = dump_required_offset(dump, "module.name", error),
        .state = dump_offset(dump, "module.state"),
        .notes = dump_offset(dump, "module.notes_attrs"),
        .code = {dump_required_offset(
                     dump, is_split ? "module.mem[0].base" : "module.core_layout.base", error),
                 dump_required_offset(
                     dump, is_split ? "module.mem[0].size" : "module.core_layout.text_size",
                     error)},
        .init_code = {dump_offset(dump,
                                  is_split ? "module.mem[4].base" : "module.init_layout.base"),
                      dump_offset(dump, is_split ? "module.mem[4].size"
                                                 : "module.init_layout.text_size")},
        .orc_count = dump_offset(dump, "module.arch.num_orcs"),
        .orc_addresses = dump_offset(dump, "module.arch.orc_unwind_ip"),
        .orc_entries = dump_offset(dump, "module.arch.orc_unwind"),
        .note_count = dump_offset(dump, "module_notes_attrs.notes"),
        .note_array = dump_offset(dump, "module_notes_attrs.attrs"),
        .note_pointers = dump_offset(dump, "module_notes_attrs.grp.bin_attrs"),
        .note_bytes = dump_offset(dump, "bin_attribute.private"),
        .note_size = dump_offset(dump, "bin_attribute.size"),
    };
    members->attribute_size =
        dump_offset(dump, "module_notes_attrs.attrs[1]") - members->note_array;
}

/* From the note sections that the kernel shows in /sys/module/NAME/notes. The caller frees it. */
static char *read_build_id(struct dump *dump, const struct module_members *members, uint64_t module)
{
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    uint64_t group = dump_member(dump, module, members->notes, 8);
    uint64_t count = dump_member(dump, group, members->note_count, 4);
    uint64_t pointers = dump_member(dump, group, members->note_pointers, 8);

    for (uint64_t i = 0; group && i < MOST_NOTE_SECTIONS; i++) {
        uint64_t attribute = i < count ? group + members->note_array + i * members->attribute_size
                                       : dump_member(dump, pointers, 8 * i, 8);
        uint64_t size = dump_member(dump, attribute, members->note_size, 8);

        if (!attribute)
            break;
        if (!dump_read_table(&dump->memory, dump_member(dump, attribute, members->note_bytes, 8),
                             MIN_OF(size, LONGEST_NOTES), &notes))
            continue;

        struct span id = notes_find(buffer_span(&notes), false, 4, "GNU", NT_GNU_BUILD_ID);

        if (id.data)
            return build_id_of_bytes(id);
    }
    return NULL;
}

static struct address_range read_region(struct dump *dump, uint64_t module,
                                        struct region_members members)
{
    uint64_t base = dump_member(dump, module, members.base, 8);

    return (struct address_range){base,
                                  base ? base + dump_member(dump, module, members.size, 4) : 0};
}

static void add_loaded(struct dump *dump, const char *name, struct address_range code,
                       const char *build_id, bool is_loading)
{
    loaded_modules_add(&dump->kernel->modules.loaded, text_of(name), code.start,
                       code.limit - code.start, build_id)
        ->loading = is_loading;
}

static bool add_module(struct dump *dump, const struct module_members *members, uint64_t address)
{
    uint64_t state = dump_member(dump, address, members->state, 4);
    struct dump_module module = {
        .address = address,
        .code = read_region(dump, address, members->code),
        .init_code = read_region(dump, address, members->init_code),
        .orc = {dump_member(dump, address, members->orc_addresses, 8),
                dump_member(dump, address, members->orc_entries, 8),
                dump_member(dump, address, members->orc_count, 4)},
    };

    if (state == MODULE_STATE_UNFORMED)
        return true;
    if (!dump_read_string(&dump->memory, address + members->name, module.name,
                          sizeof module.name) ||
        !kernel_module_name_is_valid(text_of(module.name)))
        return false;

    AUTO_FREE char *build_id = read_build_id(dump, members, address);
    bool is_loading = state == MODULE_STATE_COMING || module.init_code.start;

    if (module.init_code.start)
        add_loaded(dump, module.name, module.init_code, build_id, true);
    module.loaded = dump->kernel->modules.loaded.count;
    add_loaded(dump, module.name, module.code, build_id, is_loading);
    *ARRAY_PUSH(&dump->modules) = module;
    return true;
}

static bool read_modules(struct dump *dump, struct error *error)
{
    struct address_list nodes = {0};
    struct module_members members;
    uint64_t head;

    if (!dump_symbol(dump, "init_task", &head, error))
        return false;

    /* Without CONFIG_MODULES there is no list. */
    if (!(head = dump_optional_symbol(dump, "modules")))
        return true;

    find_members(dump, &members, error);
    if (error->message[0])
        return false;

    bool is_whole = dump_read_list(dump, head, &nodes) && nodes.count <= MOST_MODULES;

    for (size_t i = 0; i < MIN_OF(nodes.count, MOST_MODULES); i++)
        is_whole &= add_module(dump, &members, nodes.items[i] - members.list);

    free(nodes.items);
    return is_whole ||
           FAIL(error, "%s: its list of modules is damaged, or is not all in the dump", dump->path);
}

bool dump_read_modules(struct dump *dump, struct error *error)
{
    struct attempt *attempt = &dump->modules_attempt;

    if (!attempt->made) {
        attempt->made = true;
        attempt->succeeded = read_modules(dump, &attempt->error);
    }
    return attempt_result(attempt, error);
}

const struct dump_module *dump_module_at(struct dump *dump, uint64_t address)
{
    dump_read_modules(dump, NULL);

    for (size_t i = 0; i < dump->modules.count; i++) {
        const struct dump_module *module = &dump->modules.items[i];

        if (range_holds(module->code, address) || range_holds(module->init_code, address))
            return module;
    }
    return NULL;
}

/* Generated code */

static void read_bpf_code(struct dump *dump)
{
    uint64_t head = dump_optional_symbol(dump, "bpf_kallsyms");
    struct address_list nodes = {0};
    char name[LONGEST_BPF_NAME];

    if (head)
        dump_read_list(dump, head, &nodes);
    if (nodes.count == 0)
        return;

    uint64_t link = dump_offset(dump, "bpf_ksym.lnode");
    uint64_t start = dump_offset(dump, "bpf_ksym.start");
    uint64_t end = dump_offset(dump, "bpf_ksym.end");
    uint64_t name_offset = dump_offset(dump, "bpf_ksym.name");

    for (size_t i = 0; link != NO_MEMBER && i < nodes.count; i++) {
        uint64_t symbol = nodes.items[i] - link;
        struct address_range range = {dump_member(dump, symbol, start, 8),
                                      dump_member(dump, symbol, end, 8)};

        if (dump_read_string(&dump->memory, symbol + name_offset, name, sizeof name) && name[0])
            *ARRAY_PUSH(&dump->generated) = (struct generated_code){range, must_strdup(name)};
    }
    free(nodes.items);
}

static void read_ftrace_code(struct dump *dump)
{
    uint64_t head = dump_optional_symbol(dump, "ftrace_ops_trampoline_list");
    struct address_list nodes = {0};

    if (head)
        dump_read_list(dump, head, &nodes);
    if (nodes.count == 0)
        return;

    uint64_t link = dump_offset(dump, "ftrace_ops.list");
    uint64_t trampoline = dump_offset(dump, "ftrace_ops.trampoline");
    uint64_t size = dump_offset(dump, "ftrace_ops.trampoline_size");
    uint64_t flags = dump_offset(dump, "ftrace_ops.flags");

    for (size_t i = 0; link != NO_MEMBER && i < nodes.count; i++) {
        uint64_t tracer = nodes.items[i] - link;
        uint64_t start = dump_member(dump, tracer, trampoline, 8);
        bool saves_registers = dump_member(dump, tracer, flags, 8) & FTRACE_OPS_FL_SAVE_REGS;
        uint64_t model =
            dump_optional_symbol(dump, saves_registers ? "ftrace_regs_caller" : "ftrace_caller");

        if (start && model)
            *ARRAY_PUSH(&dump->generated) =
                (struct generated_code){{start, start + dump_member(dump, tracer, size, 8)},
                                        must_strdup("ftrace_trampoline"),
                                        model};
    }
    free(nodes.items);
}

static void read_generated_code(struct dump *dump)
{
    if (dump->has_read_generated)
        return;

    dump->has_read_generated = true;
    dump_read_modules(dump, NULL);
    read_bpf_code(dump);
    read_ftrace_code(dump);
    sort_by_key(dump->generated.items, dump->generated.count, sizeof *dump->generated.items);
}

const struct generated_code *dump_generated_code_at(struct dump *dump, uint64_t address)
{
    read_generated_code(dump);

    const struct generated_code *code =
        last_key_up_to(dump->generated.items, dump->generated.count, sizeof *code, address);

    return code && range_holds(code->range, address) ? code : NULL;
}

/* Symbols */

/* The kernel keeps each module's ELF symbols, with their run-time addresses. */
static void add_symbols_of(struct dump *dump, const struct dump_module *module,
                           struct kallsyms *table)
{
    CLEANUP(buffer_deinit) struct buffer entries = {0};
    uint64_t kept = dump_member(dump, module->address, dump_offset(dump, "module.kallsyms"), 8);
    uint64_t count = dump_member(dump, kept, dump_offset(dump, "mod_kallsyms.num_symtab"), 4);
    uint64_t symbols = dump_member(dump, kept, dump_offset(dump, "mod_kallsyms.symtab"), 8);
    uint64_t strings = dump_member(dump, kept, dump_offset(dump, "mod_kallsyms.strtab"), 8);
    const char *owner = arena_copy(&table->names, text_of(module->name)).data;
    char name[LONGEST_BPF_NAME];
    struct error error;

    if (!dump_read_table(&dump->memory, symbols, count * sizeof(Elf64_Sym), &entries)) {
        dump_fail_reading(&dump->memory, "a module's symbols", &error);
        report_warning("%s", error.message);
    }

    for (struct cursor cursor = cursor_over(buffer_span(&entries), false); cursor_left(&cursor);) {
        uint32_t name_offset = cursor_u32(&cursor);

        cursor_skip(&cursor, 2);

        uint16_t section = cursor_u16(&cursor);
        uint64_t address = cursor_u64(&cursor);
        bool is_code =
            range_holds(module->code, address) || range_holds(module->init_code, address);

        cursor_skip(&cursor, 8);
        if (section != SHN_UNDEF && section < SHN_LORESERVE && address >> 63 &&
            dump_read_string(&dump->memory, strings + name_offset, name, sizeof name) && name[0])
            kallsyms_add(table, address, is_code ? 't' : 'd', text_of(name), owner);
    }
}

void dump_add_module_symbols(struct dump *dump, struct kallsyms *table)
{
    read_generated_code(dump);

    for (size_t i = 0; i < dump->modules.count; i++)
        add_symbols_of(dump, &dump->modules.items[i], table);

    for (size_t i = 0; i < dump->generated.count; i++) {
        const struct generated_code *code = &dump->generated.items[i];

        kallsyms_add(table, code->range.start, 't', text_of(code->name),
                     code->copy_of ? "__builtin__ftrace" : "bpf");
    }
}
