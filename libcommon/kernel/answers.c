#include "kernel/answers.h"

#include <inttypes.h>

#include "kernel/symbols.h"

#define PAGE_SIZE_AT_LEAST 4096
#define LARGEST_BPF_PROGRAM ((uint64_t)128 << 10)
#define LARGEST_MODULE_SYMBOL ((uint64_t)1 << 20)

/* What the compiler puts before a function, for the kernel to patch. Nothing there calls. */
static bool is_padding(struct text name)
{
    return text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_");
}

/* The kernel plants the start of these on a stack, where no call came before. */
static bool is_planted(struct text name)
{
    return text_starts_with(name, "ret_from_fork") || text_is(name, "return_to_handler") ||
           text_ends_with(name, "kretprobe_trampoline") || text_is(name, "arch_rethook_trampoline");
}

static void deliver(struct lookup *lookup, struct kernel_answer *answer)
{
    answer->resolution = lookup->resolution;
    answer->is_size_mismatch = lookup->mismatch != NULL;
    if (lookup->mismatch)
        answer->problem = lookup->mismatch;

    lookup->answer_count++;
    lookup->visitor->visit(lookup->visitor->context, answer);
}

static bool fail_per_cpu(uint64_t offset, struct error *error)
{
    return FAIL(error, "a per-CPU variable, at offset 0x%" PRIx64 " in each CPU's area", offset);
}

/* From an index */

/* A return address at a symbol's very start follows a call that ends the function before it. */
static bool follows_call(struct module *binary, uint64_t vaddr, bool *follows, struct error *error)
{
    struct index_symbol symbol;

    if (!image_symbol_at(binary, vaddr, &symbol, error))
        return false;

    *follows = !symbol.name.data || symbol.vaddr != vaddr;
    if (*follows || is_planted(symbol.name))
        return true;
    if (!image_symbol_at(binary, vaddr - 1, &symbol, error))
        return false;

    const struct elf_section *section = layout_section_at(module_layout(binary), vaddr - 1);

    *follows = section && section->flags & SHF_EXECINSTR && symbol.name.data &&
               !is_padding(symbol.name) &&
               (symbol.size == 0 || vaddr - symbol.vaddr <= symbol.size);
    return true;
}

static bool find_address(const struct lookup *lookup, struct kernel_object object,
                         const struct elf_section *section, struct kernel_answer *answer,
                         struct error *error)
{
    struct kernel *kernel = lookup->kernel;
    const struct kallsyms *table;
    uint64_t base;

    if (section_is_per_cpu(module_layout(object.binary), section))
        return fail_per_cpu(answer->vaddr, error);

    if (object.module
            ? section && kernel_module_section_address(kernel, object.module, section, &base)
            : kernel_slide(kernel, &base, error)) {
        answer->address = base + answer->vaddr;
        return true;
    }

    if (!object.module)
        return false;
    if (section && kernel_module_section_is_freed(object.module, section->name))
        return FAIL(error, "in %s, which is freed once the module is loaded", section->name);
    if ((table = kernel_table_start(kernel, NULL)) && table->hidden)
        return kernel_fail_hidden(kernel, error);
    return FAIL(error, "it is not known where %s was loaded", object.module->name);
}

bool answer_from_binary(struct lookup *lookup, struct kernel_object object, uint64_t start,
                        uint64_t vaddr, bool is_return, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    struct kernel_answer answer = {.vaddr = vaddr,
                                   .binary = object.binary,
                                   .binary_vaddr = vaddr,
                                   .lacks_lines = !module_has_lines(object.binary)};
    struct index_symbol symbol = {.name = query->name, .vaddr = start};
    struct error problem;

    if (is_return && !follows_call(object.binary, vaddr, &is_return, error))
        return false;

    uint64_t asked = vaddr - is_return;
    const struct elf_section *section = layout_section_at(module_layout(object.binary), asked);
    bool keeps_name =
        query->name.data && asked >= start && !(query->has_size && asked - start >= query->size);

    if (!keeps_name && !image_symbol_at(object.binary, asked, &symbol, error))
        return false;
    if (!symbol.name.data)
        return true;

    /* The next call may move the index's texts. A kernel has no versions: an @ is in the name. */
    AUTO_FREE char *name = must_format("%.*s%s%.*s", TEXT_ARGS(symbol.name),
                                       symbol.version.size ? "@" : "", TEXT_ARGS(symbol.version));

    if (object.module) {
        answer.module = object.module->name;
        answer.section = section ? section->name : NULL;
        answer.vaddr -= section ? section->vaddr : 0;
    }

    answer.has_vaddr = section || !object.module;
    answer.has_address = query->has_address;
    answer.address = query->address;
    answer.symbol_offset = vaddr - symbol.vaddr;

    if (!query->has_address && !lookup->visitor->skips_addresses) {
        answer.has_address = find_address(lookup, object, section, &answer, &problem);

        /* With an offset the question is where in the source it is. */
        if (!answer.has_address && !query->has_offset)
            answer.problem = problem.message;
    }

    if (!module_symbolize(object.binary, asked, lookup->resolution, error))
        return false;

    lookup->resolution->symbol = (struct index_symbol){.name = text_of(name)};
    deliver(lookup, &answer);
    return true;
}

/* From a list */

/* Without CONFIG_KALLSYMS_ALL, all the data that has no symbols lies after such a one. */
static bool ends_a_range(const struct kallsyms *table, const struct ksym *symbol)
{
    const struct ksym *alias = kallsyms_before(table, symbol->address);
    const struct ksym *end = table->items + table->count;

    for (; alias && alias < end && alias->address == symbol->address; alias++) {
        if (text_is(alias->name, "_etext") || text_is(alias->name, "_einittext") ||
            text_is(alias->name, "_end"))
            return true;
    }
    return false;
}

uint64_t table_symbol_size(struct kernel *kernel, const struct kallsyms *table,
                           const struct ksym *symbol, bool *is_open)
{
    uint64_t distance = kallsyms_distance(table, symbol);
    uint64_t to_page_end = PAGE_SIZE_AT_LEAST - symbol->address % PAGE_SIZE_AT_LEAST;

    *is_open = true;
    if (table->hidden)
        return UINT64_MAX;

    /* These lie scattered, and kallsyms does not say where one ends. */
    if (kernel_module_is_generated(symbol->module)) {
        uint64_t bound = strcmp(symbol->module, "bpf") == 0 ? LARGEST_BPF_PROGRAM : to_page_end;

        return distance ? MIN_OF(distance, bound) : bound;
    }

    if (!symbol->module) {
        *is_open = distance == 0 || ends_a_range(table, symbol);
        return *is_open ? 1 : distance;
    }

    struct kernel_module *around = kernel_module_by_range(kernel, symbol->address);
    uint64_t to_module_end = around && strcmp(around->name, symbol->module) == 0
                                 ? around->loaded->base + around->loaded->size - symbol->address
                                 : 0;

    /* The kernel ends a module's last function with its page, whatever data follows. */
    if (distance && distance <= MAX_OF(to_module_end, LARGEST_MODULE_SYMBOL)) {
        *is_open = (symbol->address + distance) / PAGE_SIZE_AT_LEAST !=
                   symbol->address / PAGE_SIZE_AT_LEAST;
        return distance;
    }
    return to_module_end ? to_module_end : to_page_end;
}

static const struct ksym *table_symbol_at(struct kernel *kernel, const struct kallsyms *table,
                                          uint64_t place)
{
    const struct ksym *symbol = kallsyms_before(table, place);
    bool is_open;

    if (!symbol || place - symbol->address >= table_symbol_size(kernel, table, symbol, &is_open))
        return NULL;
    return symbol;
}

static bool follows_call_in_table(struct kernel *kernel, const struct kallsyms *table,
                                  uint64_t place)
{
    const struct ksym *at = kallsyms_before(table, place);
    const struct ksym *before = table_symbol_at(kernel, table, place - 1);

    if (!at || at->address != place)
        return true;
    return before && before->is_code && before->module == at->module &&
           !kernel_module_is_generated(at->module) && !is_planted(at->name) &&
           !is_padding(before->name);
}

void answer_from_table(struct lookup *lookup, const struct placed_table *table,
                       const struct ksym *named, uint64_t place, bool is_return)
{
    const struct kernel_query *query = lookup->query;
    const struct kallsyms *symbols = table->symbols;
    const struct ksym *symbol = named;
    struct error problem = table->no_addresses;

    is_return =
        is_return && !symbols->hidden && follows_call_in_table(lookup->kernel, symbols, place);

    uint64_t asked = place - is_return;
    bool leaves_name = named && (asked < named->address ||
                                 (query->has_size && asked - named->address >= query->size));

    if (!named || (leaves_name && !symbols->hidden))
        symbol = table_symbol_at(lookup->kernel, symbols, asked);
    if (!symbol)
        return;

    bool per_cpu = !symbols->hidden && kallsyms_is_per_cpu(symbols, symbol);
    struct kernel_answer answer = {
        .has_address = query->has_address || (table->has_addresses && !per_cpu),
        .address = query->has_address ? query->address : place + table->to_address,
        .has_vaddr = !symbol->module && (table->has_vaddrs || per_cpu),
        .vaddr = per_cpu ? place : place + table->to_vaddr,
        .module = symbol->module,
        .symbol_offset = place - symbol->address,
        .lacks_lines = !kernel_module_is_generated(symbol->module),
    };

    if (lookup->visitor->skips_addresses && !query->has_address)
        answer.has_address = false;
    if (per_cpu)
        fail_per_cpu(place, &problem);
    if (!answer.has_address && !query->has_offset)
        answer.problem = problem.message;

    lookup->resolution->symbol = (struct index_symbol){.name = symbol->name};
    lookup->resolution->frame_count = 0;
    deliver(lookup, &answer);
}
