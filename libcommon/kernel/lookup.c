/* Which object a query is about, and which of the symbols of one name. */
#include "kernel/lookup.h"

#include <inttypes.h>

#include "kernel/answers.h"
#include "kernel/symbols.h"

/* A module's last function may be followed by this much padding, or by code without symbols. */
#define LARGEST_OPEN_END ((uint64_t)2 << 20)

/* Modules and generated code are where kallsyms says, or nowhere. */
struct placed_table kernel_module_table(struct kernel *kernel)
{
    struct placed_table table = {0};

    table.symbols = kernel_table(kernel, &table.no_addresses);
    if (table.symbols && table.symbols->hidden)
        kernel_fail_hidden(kernel, &table.no_addresses);
    else if (table.symbols && !(table.has_addresses = kernel_is_same_boot(kernel)))
        error_set(&table.no_addresses, 0, "it is not known where modules lay in that boot");
    return table;
}

/* By address */

static bool address_in_image(struct lookup *lookup, struct module *binary, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    const struct elf_layout *layout = module_layout(binary);
    uint64_t slide;

    if (!kernel_slide(lookup->kernel, &slide, error))
        return false;

    uint64_t vaddr = query->address - slide;

    /* A symbol marks the end of the per-CPU section too. */
    return section_is_per_cpu(layout, layout_section_at(layout, vaddr ? vaddr - 1 : 0)) ||
           answer_from_binary(lookup, (struct kernel_object){binary}, 0, vaddr, query->is_return,
                              error);
}

static bool address_in_module(struct lookup *lookup, struct kernel_module *module,
                              struct error *error)
{
    const struct kernel_query *query = lookup->query;
    uint64_t vaddr;

    if (lookup->answer_count || !module ||
        !kernel_module_address_to_vaddr(lookup->kernel, module, query->address - query->is_return,
                                        &vaddr))
        return true;

    return answer_from_binary(lookup, (struct kernel_object){module->binary, module}, 0,
                              vaddr + query->is_return, query->is_return, error);
}

static bool address_outside_image(struct lookup *lookup, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    struct kernel *kernel = lookup->kernel;
    uint64_t asked = query->address - query->is_return;

    if (!kernel_is_same_boot(kernel))
        return true;
    if (!address_in_module(lookup, kernel_module_by_range(kernel, asked), error))
        return false;
    if (lookup->answer_count)
        return true;

    struct placed_table table = kernel_module_table(kernel);
    const struct ksym *near = table.symbols ? kallsyms_before(table.symbols, asked) : NULL;
    struct kernel_module *owner =
        near && near->module ? kernel_module(kernel, text_of(near->module), (struct text){0})
                             : NULL;
    uint64_t vaddr;

    if (!address_in_module(lookup, owner, error) ||
        (!lookup->answer_count &&
         !address_in_module(lookup, kernel_module_by_nearest_section(kernel, asked), error)))
        return false;

    /* A module's file knows better than kallsyms where its sections end. */
    if (owner && !lookup->answer_count &&
        (asked == near->address ||
         !kernel_module_address_to_vaddr(kernel, owner, near->address, &vaddr)))
        answer_from_table(lookup, &table, NULL, query->address, query->is_return);
    return true;
}

static bool address_in_table(struct lookup *lookup, struct error *error)
{
    const struct placed_table *table = kernel_placed_table(lookup->kernel);
    uint64_t place = lookup->query->address - table->to_address;

    if (!table->has_addresses) {
        *error = table->no_addresses;
        return false;
    }

    const struct ksym *near = kallsyms_before(table->symbols, place - lookup->query->is_return);

    if (near && !near->module)
        answer_from_table(lookup, table, NULL, place, lookup->query->is_return);
    return true;
}

static bool look_up_address(struct lookup *lookup, struct error *error)
{
    struct kernel *kernel = lookup->kernel;
    const struct kernel_request *request = &kernel->request;
    struct module *binary = kernel_binary(kernel);
    struct error outside;

    /* Modules do not need the slide, so its lack is told last. */
    bool searched =
        binary ? address_in_image(lookup, binary, error) : address_in_table(lookup, error);

    if (!searched && binary && kernel_table(kernel, NULL) && !kernel->table.anchor)
        searched = address_in_table(lookup, error);

    if (!lookup->answer_count && !address_outside_image(lookup, &outside)) {
        *error = outside;
        return false;
    }
    if (lookup->answer_count || !searched)
        return lookup->answer_count > 0;

    if (kernel_is_image_alone(kernel) && !request->has_slide)
        return FAIL(error, "not in %s at its link addresses; give --slide, --kallsyms or --root",
                    request->image);
    if (!kernel_is_same_boot(kernel) || !kernel_table(kernel, NULL))
        return FAIL(error, "not in the kernel's image, and it is not known where modules lay");
    return FAIL(error, "no symbol of the kernel or its modules covers it");
}

/* By name */

/* A name is looked for twice: the second time, its size may be any. */
struct symbol_search {
    struct lookup *lookup;
    bool ignores_size;

    size_t candidate_count;
    uint64_t first_size; /* of the first candidate */
};

static bool accepts(struct symbol_search *search, struct symbol_extent extent, bool *is_return)
{
    const struct kernel_query *query = search->lookup->query;
    bool uses_size = query->has_size && !search->ignores_size;
    uint64_t size = uses_size ? query->size : extent.size;

    if (search->candidate_count++ == 0)
        search->first_size = extent.size;

    /* The kernel prints an offset as large as the size for a call that ends a function. */
    *is_return = query->is_return || (query->has_size && query->offset == query->size);

    if (uses_size && !extent.has_boundary)
        return false;
    return query->offset == 0 || query->offset - *is_return < size;
}

static bool stored_name_in_binary(struct symbol_search *search, struct kernel_object object,
                                  struct text name, struct error *error)
{
    const struct kernel_query *query = search->lookup->query;
    struct symbol_extent extent;
    struct index_symbol symbol;
    bool is_return;

    for (size_t i = 0; module_symbol_named(object.binary, name, i, &symbol, error); i++) {
        if (!symbol.name.data)
            return true;
        if (!image_symbol_extent(object.binary, symbol.vaddr, query->size, &extent, error))
            return false;

        extent.has_boundary |= extent.is_open && query->size - extent.size < LARGEST_OPEN_END;

        if (accepts(search, extent, &is_return) &&
            !answer_from_binary(search->lookup, object, symbol.vaddr, symbol.vaddr + query->offset,
                                is_return, error))
            return false;
    }
    return false;
}

static bool name_in_binary(struct symbol_search *search, struct kernel_object object,
                           struct error *error)
{
    struct lookup *lookup = search->lookup;
    struct text name = lookup->query->name;
    size_t answers_before = lookup->answer_count;

    if (!stored_name_in_binary(search, object, name, error))
        return false;
    if (lookup->answer_count > answers_before)
        return true;

    const struct string_list *promoted =
        promoted_names(&lookup->kernel->promoted, object.binary, name);

    for (size_t i = 0; promoted && i < promoted->count; i++) {
        if (!stored_name_in_binary(search, object, text_of(promoted->items[i]), error))
            return false;
    }
    return true;
}

static void name_in_table(struct symbol_search *search, const struct placed_table *table,
                          const char *module)
{
    struct lookup *lookup = search->lookup;
    const struct kernel_query *query = lookup->query;
    const struct ksym *symbol;
    bool is_return;

    for (size_t at = 0;
         table->symbols && (symbol = kallsyms_named(table->symbols, query->name, &at));) {
        struct symbol_extent extent = {0};

        if (!text_equal(text_of(symbol->module), text_of(module)))
            continue;

        extent.size = table_symbol_size(lookup->kernel, table->symbols, symbol, &extent.is_open);
        extent.has_boundary = extent.is_open || extent.size == query->size;

        if (accepts(search, extent, &is_return))
            answer_from_table(lookup, table, symbol, symbol->address + query->offset, is_return);

        /* Without their addresses, namesakes cannot be told apart. */
        if (table->symbols->hidden)
            break;
    }
}

static bool name_in_module(struct symbol_search *search, struct kernel_module *module,
                           struct error *error)
{
    struct kernel *kernel = search->lookup->kernel;
    size_t candidates_before = search->candidate_count;

    if (kernel_module_binary(kernel, module) &&
        !name_in_binary(search, (struct kernel_object){module->binary, module}, error))
        return false;

    if (search->candidate_count == candidates_before && !module->is_another_build) {
        struct placed_table table = kernel_module_table(kernel);

        name_in_table(search, &table, module->name);
    }
    return true;
}

static bool is_first_of_its_module(struct kallsyms *table, const struct ksym *symbol)
{
    const struct ksym *namesake;

    for (size_t at = 0; (namesake = kallsyms_named(table, symbol->name, &at)) != symbol;) {
        if (namesake->module == symbol->module)
            return false;
    }
    return true;
}

static bool name_in_any_module(struct symbol_search *search, struct error *error)
{
    struct kernel *kernel = search->lookup->kernel;
    struct kallsyms *table = kernel_table(kernel, NULL);
    const struct ksym *symbol;

    for (size_t at = 0;
         table && (symbol = kallsyms_named(table, search->lookup->query->name, &at));) {
        if (symbol->module && is_first_of_its_module(table, symbol) &&
            !name_in_module(
                search, kernel_module(kernel, text_of(symbol->module), (struct text){0}), error))
            return false;
    }
    return true;
}

static struct kernel_module *named_module(const struct lookup *lookup)
{
    const struct kernel_query *query = lookup->query;

    if (!query->module.data || text_is(query->module, "kernel") ||
        text_is(query->module, "vmlinux"))
        return NULL;
    return kernel_module(lookup->kernel, query->module, query->module_build_id);
}

static bool search_name(struct symbol_search *search, struct error *error)
{
    struct lookup *lookup = search->lookup;
    const struct kernel_query *query = lookup->query;
    struct kernel_module *module = named_module(lookup);

    if (module)
        return name_in_module(search, module, error);

    struct module *binary = kernel_binary(lookup->kernel);

    if (!binary)
        name_in_table(search, kernel_placed_table(lookup->kernel), NULL);
    else if (!name_in_binary(search, (struct kernel_object){binary}, error))
        return false;

    /* With a size it is spelled as the kernel prints it, and that would have named a module. */
    if (query->is_logged || query->module.data || (query->has_size && lookup->answer_count))
        return true;
    return name_in_any_module(search, error);
}

static bool explain_unknown_name(const struct lookup *lookup, struct error *error)
{
    struct kernel *kernel = lookup->kernel;
    struct kernel_module *module = named_module(lookup);
    struct module *binary = module ? module->binary : kernel_binary(kernel);

    if (module && !binary && !kernel_module_is_generated(module->name) &&
        (!module->loaded || lookup->query->is_logged))
        kernel_explain_no_lines(kernel, module->name, error);
    else if (!module && !kernel_check_symbols(kernel, error))
        return false;
    else if (lookup->query->is_logged)
        error_set(error, 0, "no such symbol in %s; is it the wrong kernel?",
                  binary ? module_path(binary) : "kallsyms");
    else
        error_set(error, 0, "no such symbol");
    return false;
}

static bool look_up_name(struct lookup *lookup, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    struct symbol_search search = {lookup};

    if (query->has_size && query->offset > query->size)
        return FAIL(error, "the offset is larger than the size");
    if (!search_name(&search, error))
        return false;
    if (lookup->answer_count)
        return true;
    if (search.candidate_count == 0)
        return explain_unknown_name(lookup, error);
    if (lookup->visitor->note_size)
        lookup->visitor->note_size(lookup->visitor->context, search.first_size);
    if (!query->has_size)
        return FAIL(error, "the offset is past its end, at 0x%" PRIx64, search.first_size);

    struct kernel_module *module = named_module(lookup);
    struct module *binary = module ? module->binary : kernel_binary(lookup->kernel);
    struct error mismatch;

    error_set(&mismatch, 0, "its size in %s is 0x%" PRIx64 ", not 0x%" PRIx64 ": the wrong %s",
              binary ? module_path(binary) : "kallsyms", search.first_size, query->size,
              module ? "kernel or module" : "kernel");

    lookup->mismatch = mismatch.message;
    search.ignores_size = true;
    *error = mismatch;

    bool answered = !query->is_logged && search_name(&search, error) && lookup->answer_count;

    lookup->mismatch = NULL;
    return answered;
}

bool kernel_lookup(struct kernel *kernel, const struct kernel_query *query,
                   const struct kernel_visitor *visitor, struct error *error)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct lookup lookup = {kernel, query, visitor, .resolution = &resolution};

    kernel_refresh(kernel);

    if (!query->name.data)
        return look_up_address(&lookup, error);
    if (!query->is_logged || !kernel_name_is_generated(query->name))
        return look_up_name(&lookup, error);

    resolution.symbol = (struct index_symbol){.name = query->name};
    resolution.frame_count = 0;
    visitor->visit(visitor->context, &(struct kernel_answer){.has_address = query->has_address,
                                                             .address = query->address,
                                                             .module = "bpf",
                                                             .resolution = &resolution,
                                                             .symbol_offset = query->offset});
    return true;
}

static void take_source_prefix(void *context, const struct kernel_answer *answer)
{
    static const char known_file[] = "init/main.c";
    const struct resolution *resolution = answer->resolution;
    char **prefix = context;

    if (*prefix || resolution->frame_count == 0)
        return;

    struct text source = resolution->frames[resolution->frame_count - 1].source;

    if (text_ends_with(source, known_file))
        *prefix = text_copy(text_head(source, source.size - strlen(known_file)));
}

char *kernel_source_prefix(struct kernel *kernel)
{
    struct kernel_query query = {text_of("start_kernel"), .is_logged = true};
    struct error ignored;
    char *prefix = NULL;

    if (kernel_binary(kernel))
        kernel_lookup(kernel, &query, &(struct kernel_visitor){take_source_prefix, &prefix, true},
                      &ignored);
    return prefix;
}
