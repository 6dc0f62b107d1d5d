/* The kernel's own symbols and types: from the dump where it has them, or else from the vmlinux. */
#include "dump/state.h"
#include "dump/vmcoreinfo.h"
#include "elf/build_id.h"
#include "elf/symbol_table.h"

#define TOKEN_COUNT 256
#define LONGEST_SYMBOL 1024

/* kallsyms, as kernel/kallsyms.c stores it */

struct packed_symbols {
    struct buffer names, tokens, offsets;
    uint64_t offsets_address, base;
    bool has_base;
};

static void packed_symbols_deinit(struct packed_symbols *packed)
{
    buffer_deinit(&packed->names);
    buffer_deinit(&packed->tokens);
    buffer_deinit(&packed->offsets);
}

static bool read_packed(struct dump *dump, struct packed_symbols *packed, struct error *error)
{
    struct dump_memory *memory = &dump->memory;
    uint64_t names;
    uint64_t tokens;
    uint64_t token_index;
    uint64_t count;

    if (!vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_names)", &names) ||
        !vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_token_table)", &tokens) ||
        !vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_token_index)", &token_index) ||
        !vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_num_syms)", &count) ||
        !vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_offsets)", &packed->offsets_address))
        return FAIL(error,
                    "%s: its VMCOREINFO does not lead to kallsyms, as it does from Linux 6.0 on",
                    dump->path);

    packed->has_base =
        vmcoreinfo_number(memory->info, "SYMBOL(kallsyms_relative_base)", &packed->base);

    /* No table states its size, but these two end where a later one starts. */
    return (dump_read_number(memory, count, 4, &count) &&
            (!packed->has_base || dump_read_number(memory, packed->base, 8, &packed->base)) &&
            dump_read_table(memory, names, tokens - names, &packed->names) &&
            dump_read_table(memory, tokens, token_index - tokens, &packed->tokens) &&
            dump_read_table(memory, packed->offsets_address, 4 * count, &packed->offsets)) ||
           dump_fail_reading(memory, "kallsyms", error);
}

/* CONFIG_KALLSYMS_ABSOLUTE_PERCPU stores per-CPU offsets as they are, and negates the rest. */
static bool has_negated_offsets(const struct packed_symbols *packed)
{
    struct span offsets = buffer_span(&packed->offsets);

    return offsets.size && offsets.data[offsets.size - 1] & 0x80;
}

static uint64_t take_address(const struct packed_symbols *packed, struct cursor *offsets)
{
    uint64_t place = packed->offsets_address + offsets->position;
    uint64_t offset = (uint64_t)sign_extend(cursor_u32(offsets), 32);

    /* Since Linux 7.0, each counts from its own place. */
    if (!packed->has_base)
        return place + offset;
    if (!has_negated_offsets(packed))
        return packed->base + (uint32_t)offset;
    return offset >> 63 ? packed->base - 1 - offset : offset;
}

static bool read_kallsyms(struct dump *dump, struct error *error)
{
    CLEANUP(packed_symbols_deinit) struct packed_symbols packed = {0};
    struct text tokens[TOKEN_COUNT];
    char name[LONGEST_SYMBOL];

    if (!read_packed(dump, &packed, error))
        return false;

    struct cursor names = cursor_over(buffer_span(&packed.names), false);
    struct cursor offsets = cursor_over(buffer_span(&packed.offsets), false);
    struct cursor token_table = cursor_over(buffer_span(&packed.tokens), false);

    for (size_t i = 0; i < TOKEN_COUNT; i++)
        tokens[i] = cursor_string(&token_table);

    while (cursor_left(&offsets) && !names.failed) {
        uint64_t address = take_address(&packed, &offsets);
        struct span codes = cursor_span(&names, cursor_uleb128(&names));
        size_t length = 0;

        for (size_t i = 0; i < codes.size; i++) {
            struct text token = text_head(tokens[codes.data[i]], sizeof name - length);

            for (size_t j = 0; j < token.size; j++)
                name[length++] = token.data[j];
        }

        /* The first character is the type. */
        if (length > 1)
            kallsyms_add(&dump->kallsyms, address, name[0], (struct text){name + 1, length - 1},
                         NULL);
    }

    kallsyms_finish(&dump->kallsyms);
    return (!names.failed && dump->kallsyms.anchor_address == dump->stext) ||
           FAIL(error, "%s: its kallsyms is damaged, or in an unknown format", dump->path);
}

/* The vmlinux */

static void add_elf_symbols(struct dump *dump, const struct elf_file *elf)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table;
    struct elf_symbol symbol;

    symbol_table_init_static(&table, elf);

    for (size_t i = 0; symbol_table_get(&table, i, &symbol); i++) {
        const struct elf_section *section =
            symbol.section && symbol.section < elf->layout.section_count
                ? &elf->layout.sections[symbol.section]
                : NULL;

        if (section && symbol.name.size)
            kallsyms_add(&dump->vmlinux_symbols, symbol.value + (section->vaddr ? dump->slide : 0),
                         section->flags & SHF_EXECINSTR ? 't' : 'd', symbol.name, NULL);
    }
    kallsyms_finish(&dump->vmlinux_symbols);
}

/* The cache may have the index of a vmlinux that is not at hand. */
static void add_indexed_symbols(struct dump *dump)
{
    struct module *binary = dump->kernel->image_is_proven ? kernel_binary(dump->kernel) : NULL;
    struct index_symbol symbol;
    struct error ignored;

    for (size_t i = 0;
         binary && i < module_symbol_count(binary) && module_symbol(binary, i, &symbol, &ignored);
         i++) {
        const struct elf_section *section = layout_section_at(module_layout(binary), symbol.vaddr);

        kallsyms_add(&dump->vmlinux_symbols, symbol.vaddr + (symbol.vaddr >> 63 ? dump->slide : 0),
                     section && section->flags & SHF_EXECINSTR ? 't' : 'd', symbol.name, NULL);
    }
    kallsyms_finish(&dump->vmlinux_symbols);
}

const struct debug_readers dump_debug_readers = {kernel_types_open, add_indexed_symbols};

static bool read_vmlinux_symbols(struct dump *dump, struct error *error)
{
    static const char *const landmarks[] = {"_stext", "init_uts_ns", "prb", "log_buf"};
    const char *path = kernel_vmlinux(dump->kernel);
    CLEANUP(kernel_image_deinit) struct kernel_image image = {0};

    if (!path) {
        if (dump->readers)
            dump->readers->add_indexed_symbols(dump);
        kernel_explain_no_lines(dump->kernel, NULL, error);
        return dump->vmlinux_symbols.count > 0;
    }
    if (!kernel_image_open(&image, path, error))
        return false;
    if (image.elf)
        add_elf_symbols(dump, image.elf);
    if (dump->vmlinux_symbols.count == 0)
        return FAIL(error, "%s: has no symbols", path);

    /* An older kernel's dump has no build ID to vouch for the file. */
    for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
        const struct ksym *symbol = kallsyms_core_symbol(&dump->vmlinux_symbols, landmarks[i]);
        AUTO_FREE char *key = must_format("SYMBOL(%s)", landmarks[i]);
        uint64_t address;

        if (symbol && vmcoreinfo_number(dump->memory.info, key, &address) &&
            address != symbol->address)
            return FAIL_AS(error, ERROR_MISMATCH,
                           "%s: is not the kernel that was dumped: %s is elsewhere", path,
                           landmarks[i]);
    }
    return kernel_image_check_intact(&image, error);
}

/* Symbols */

static struct kallsyms *own_symbols(struct dump *dump)
{
    struct attempt *attempt = &dump->kallsyms_attempt;

    if (!attempt->made)
        attempt->succeeded = read_kallsyms(dump, &attempt->error);
    attempt->made = true;
    return attempt->succeeded ? &dump->kallsyms : NULL;
}

static struct kallsyms *vmlinux_symbols(struct dump *dump)
{
    struct attempt *attempt = &dump->vmlinux_attempt;

    if (!attempt->made)
        attempt->succeeded = read_vmlinux_symbols(dump, &attempt->error);
    attempt->made = true;
    return attempt->succeeded ? &dump->vmlinux_symbols : NULL;
}

struct kallsyms *dump_symbols(struct dump *dump, struct error *error)
{
    struct kallsyms *table = own_symbols(dump);

    if (table || (table = vmlinux_symbols(dump)))
        return table;

    *error = dump->vmlinux_attempt.error;
    if (error->kind != ERROR_MISMATCH)
        error_set(error, 0, "%s; %s", dump->kallsyms_attempt.error.message,
                  dump->vmlinux_attempt.error.message);
    return NULL;
}

static const struct ksym *find_symbol(struct kallsyms *table, const char *name)
{
    return table ? kallsyms_core_symbol(table, name) : NULL;
}

uint64_t dump_optional_symbol(struct dump *dump, const char *name)
{
    const struct ksym *symbol = find_symbol(own_symbols(dump), name);

    if (!symbol && dump->vmlinux_attempt.succeeded)
        symbol = find_symbol(&dump->vmlinux_symbols, name);
    return symbol ? symbol->address : 0;
}

bool dump_symbol(struct dump *dump, const char *name, uint64_t *address, struct error *error)
{
    const struct ksym *symbol = find_symbol(own_symbols(dump), name);

    if (symbol || (symbol = find_symbol(vmlinux_symbols(dump), name))) {
        *address = symbol->address;
        return true;
    }

    if (dump->vmlinux_attempt.succeeded)
        return FAIL(error, "%s: its kernel has no symbol %s", dump->path, name);
    if (dump_symbols(dump, error))
        error_set(error, ENOENT,
                  "%s: its kallsyms lacks %s, as it does without CONFIG_KALLSYMS_ALL; %s",
                  dump->path, name, dump->vmlinux_attempt.error.message);
    return false;
}

/* Types */

bool dump_read_btf(struct dump *dump, struct buffer *bytes, struct error *error)
{
    uint64_t start;

    if (!dump_symbol(dump, "init_task", &start, error))
        return false;
    if (!(start = dump_optional_symbol(dump, "__start_BTF")))
        return FAIL(error, "%s: its kernel was built without CONFIG_DEBUG_INFO_BTF", dump->path);

    return dump_read_table(&dump->memory, start, dump_optional_symbol(dump, "__stop_BTF") - start,
                           bytes) ||
           dump_fail_reading(&dump->memory, "its BTF", error);
}

/* Unpacking the dump's copy takes longer than all the rest of a warm run. */
static struct type_source *open_vmlinux_btf(const struct dump *dump)
{
    struct kernel *kernel = dump->kernel;
    struct error ignored;

    if (!dump->readers || !kernel->image_is_proven || !kernel->vmlinux_path)
        return NULL;

    AUTO_ELF struct elf_file *elf = elf_file_open(kernel->vmlinux_path, &ignored);
    AUTO_TYPES struct type_source *types =
        elf && build_id_matches(elf->build_id, dump->build_id)
            ? btf_types_open(elf_named_section_bytes(elf, ".BTF"), &ignored)
            : NULL;

    return types && elf_file_check_unchanged(elf, &ignored) ? take_pointer(&types) : NULL;
}

static bool open_types(struct dump *dump, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error own;
    struct error other;

    if ((dump->types = open_vmlinux_btf(dump)))
        return true;
    if (dump_read_btf(dump, &bytes, &own) &&
        !(dump->types = btf_types_open(buffer_span(&bytes), &own)))
        error_prefix(&own, dump->path);
    if (dump->types)
        return true;
    if (!dump->readers)
        return FAIL(error, "%s", own.message);

    dump->types = dump->readers->open_types(dump->kernel, METHOD_ANY, &other);
    return dump->types || FAIL(error, "%s; %s", own.message, other.message);
}

uint64_t dump_offset(struct dump *dump, const char *path)
{
    struct attempt *attempt = &dump->types_attempt;
    struct error ignored;
    uint64_t offset;

    if (!attempt->made)
        attempt->succeeded = open_types(dump, &attempt->error);
    attempt->made = true;

    /* Comparing every namesake takes no time in BTF, but a second in DWARF. */
    return attempt->succeeded &&
                   member_offset(dump->types, text_of(path), dump->types->method == METHOD_DWARF,
                                 &offset, &ignored)
               ? offset
               : NO_MEMBER;
}

bool dump_has_member(struct dump *dump, const char *path)
{
    struct error error;
    uint64_t offset;

    return dump_offset(dump, path) != NO_MEMBER ||
           (dump->types && !member_offset(dump->types, text_of(path), true, &offset, &error) &&
            error.code != ENOENT);
}

uint64_t dump_required_offset(struct dump *dump, const char *path, struct error *error)
{
    uint64_t offset = dump_offset(dump, path);

    if (offset == NO_MEMBER && !error->message[0] && attempt_result(&dump->types_attempt, error))
        error_set(error, ENOTSUP, "%s: its kernel has no %s", dump->path, path);
    return offset;
}

uint64_t dump_member(struct dump *dump, uint64_t base, uint64_t offset, size_t size)
{
    uint64_t value = 0;

    if (offset != NO_MEMBER)
        dump_read_number(&dump->memory, base + offset, size, &value);
    return value;
}
