#include "kernel/answers.h"

#include <inttypes.h>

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

/* A return address at a symbol's very start follows a call that ends the function before it. */
static bool follows_call(struct module *binary, uint64_t vaddr, bool *follows, struct error *error)
{
    struct kernel_symbol at;
    struct kernel_symbol before;

    if (!kernel_symbol_at(binary, vaddr, &at, error))
        return false;

    *follows = !at.entry.name.data || at.entry.vaddr != vaddr;
    if (*follows || is_planted(at.entry.name))
        return true;
    if (!kernel_symbol_at(binary, vaddr - 1, &before, error))
        return false;

    *follows = before.entry.name.data && before.is_code && !is_padding(before.entry.name) &&
               (before.entry.size == 0 || vaddr - before.entry.vaddr <= before.entry.size) &&
               (!at.listed || (at.listed->module == before.listed->module &&
                               !kernel_module_is_generated(at.listed->module)));
    return true;
}

/* Where a place lay at run time. `answer` has its vaddr. */
static bool find_address(struct kernel *kernel, struct kernel_object object,
                         const struct elf_section *section, struct kernel_answer *answer,
                         struct error *error)
{
    const struct listing *listing = listing_of(object.binary);
    const struct kallsyms *table;
    uint64_t base;

    if (listing) {
        answer->address = answer->binary_vaddr + listing->to_address;
        return listing->has_addresses || FAIL(error, "%s", listing->no_addresses.message);
    }

    if (object.module
            ? section && kernel_module_section_address(kernel, object.module, section, &base)
            : kernel_slide(kernel, &base, error)) {
        answer->address = base + answer->vaddr;
        return true;
    }

    if (!object.module)
        return false;
    if (section && module_section_is_freed(object.module->loaded, section->name))
        return FAIL(error, "in %s, which is freed once the module is loaded", section->name);
    if ((table = kernel_table(kernel, NULL)) && table->hidden)
        return kernel_fail_hidden(kernel, error);
    return FAIL(error, "it is not known where %s was loaded", object.module->name);
}

bool answer_place(struct lookup *lookup, struct kernel_object object,
                  const struct kernel_symbol *named, uint64_t vaddr, bool is_return,
                  struct error *error)
{
    const struct kernel_query *query = lookup->query;
    const struct listing *listing = listing_of(object.binary);
    struct kernel_symbol symbol;
    struct error problem;

    if (is_return && !follows_call(object.binary, vaddr, &is_return, error))
        return false;

    uint64_t asked = lookup_byte(vaddr, is_return);

    /* A listing has no lines, and its symbol is looked up next. */
    lookup->resolution->frame_count = 0;
    if ((!listing && !module_symbolize(object.binary, asked, lookup->resolution, error)) ||
        !kernel_symbol_at(object.binary, asked, &symbol, error))
        return false;

    /* The name that was asked for stands, though the place may have aliases and labels. */
    if (named && ((listing && listing->table->hidden) ||
                  (asked >= named->entry.vaddr &&
                   !(query->has_size && asked - named->entry.vaddr >= query->size))))
        symbol = *named;
    if (!symbol.entry.name.data)
        return true;

    /* Only now, since naming may replace the index, and its layout with it. */
    const struct elf_layout *layout = module_layout(object.binary);
    const struct elf_section *section = layout_section_at(layout, asked);
    struct kernel_answer answer = {
        .has_address = query->has_address,
        .address = query->address,
        .has_vaddr = section || !object.module,
        .vaddr = object.module && section ? vaddr - section->vaddr : vaddr,
        .module = object.module ? object.module->name : NULL,
        .section = object.module && section ? section->name : NULL,
        .binary = object.binary,
        .binary_vaddr = vaddr,
        .resolution = lookup->resolution,
        .symbol_offset = vaddr - symbol.entry.vaddr,
        .problem = lookup->mismatch,
    };
    bool is_per_cpu = section_is_per_cpu(layout, section);

    if (listing) {
        is_per_cpu = !listing->table->hidden && kallsyms_is_per_cpu(listing->table, symbol.listed);
        answer.module = symbol.listed->module;
        answer.has_vaddr = !answer.module && (listing->has_vaddrs || is_per_cpu);
        answer.vaddr += is_per_cpu ? 0 : listing->to_vaddr;
    }
    answer.lacks_lines =
        !module_has_lines(object.binary) && !kernel_module_is_generated(answer.module);

    if (!query->has_address && !lookup->visitor->skips_addresses) {
        if (is_per_cpu)
            error_set(&problem, 0, "a per-CPU variable, at offset 0x%" PRIx64 " in each CPU's area",
                      answer.vaddr);
        else
            answer.has_address = find_address(lookup->kernel, object, section, &answer, &problem);

        /* With an offset the question is where in the source it is. */
        if (!answer.has_address && !query->has_offset && !answer.problem)
            answer.problem = problem.message;
    }

    /* A kernel has no symbol versions: an @ is part of the name. */
    AUTO_FREE char *whole = symbol.entry.version.size
                                ? must_format("%.*s@%.*s", TEXT_ARGS(symbol.entry.name),
                                              TEXT_ARGS(symbol.entry.version))
                                : NULL;

    lookup->resolution->symbol = (struct index_symbol){whole ? text_of(whole) : symbol.entry.name};
    lookup->answer_count++;
    lookup->visitor->visit(lookup->visitor->context, &answer);
    return true;
}
