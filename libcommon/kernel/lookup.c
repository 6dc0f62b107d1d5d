/* Which object a query is about, and which of the symbols of one name. */
#include "kernel/lookup.h"

#include <inttypes.h>

#include "base/setting.h"
#include "kernel/answers.h"

/* By address */

/* The object is the one that holds `byte`, which is the address or the one before it. */
static bool answer_address(struct lookup *lookup, uint64_t byte, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    struct code_address code;
    struct error ignored;

    if (lookup->answer_count ||
        !space_resolve(kernel_space(lookup->kernel), byte, false, &code, &ignored))
        return true;

    struct kernel_object object = {code.module, kernel_module_of(lookup->kernel, code.object)};

    /* Nothing calls from just before a module's section. */
    return (query->is_return && byte == query->address && object.module &&
            !listing_of(object.binary)) ||
           answer_place(lookup, object, NULL, code.vaddr + (query->address - byte),
                        query->is_return, error);
}

/* kallsyms has a few symbols that a module's file lacks, such as those of its notes. */
static bool answer_listed_start(struct lookup *lookup, struct error *error)
{
    struct kernel *kernel = lookup->kernel;
    const struct listing *listing = kernel_module_listing(kernel);
    uint64_t address = lookup->query->address;
    const struct ksym *row =
        listing->has_addresses ? kallsyms_before(listing->table, address) : NULL;

    if (!row || !row->module || row->address != address)
        return true;

    struct kernel_module *owner = kernel_module(kernel, row->module);

    return answer_place(lookup, kernel_listed_object(kernel, owner), NULL, address, false, error);
}

static bool look_up_address(struct lookup *lookup, struct error *error)
{
    struct kernel *kernel = lookup->kernel;
    const struct kernel_request *request = &kernel->request;
    uint64_t address = lookup->query->address;
    uint64_t bias;

    /* A return address that was planted on the stack may be the very first byte of an object. */
    if (!answer_address(lookup, lookup_byte(address, lookup->query->is_return), error) ||
        !answer_address(lookup, address, error) ||
        (!lookup->answer_count && !lookup->query->is_return && !answer_listed_start(lookup, error)))
        return false;

    /* Modules do not need the slide, so its lack is told last. */
    if (lookup->answer_count || !kernel_placed_image(kernel, &bias, error))
        return lookup->answer_count > 0;

    if (kernel_is_image_alone(kernel) && !request->has_slide)
        return FAIL(error, "not in %s at its link addresses; give %s, %s or %s", request->image,
                    setting_name(SETTING_SLIDE), setting_name(SETTING_KALLSYMS),
                    setting_name(SETTING_ROOT));
    if (!kernel_is_same_boot(kernel) || !kernel_table(kernel, NULL))
        return FAIL(error, "not in the kernel's image, and it is not known where modules lay");
    return FAIL(error, "no symbol of the kernel or its modules covers it");
}

/* By name */

/* A name is looked for twice: the second time, its size may be any. */
struct symbol_search {
    struct lookup *lookup;
    struct kernel_module *module; /* the one that the query names, or NULL */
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

static bool try_symbol(struct symbol_search *search, struct kernel_object object,
                       struct kernel_symbol symbol, struct error *error)
{
    const struct kernel_query *query = search->lookup->query;
    struct symbol_extent extent;
    bool is_return;

    symbol.entry = (struct index_symbol){query->name, .vaddr = symbol.entry.vaddr};

    return kernel_symbol_extent(object.binary, &symbol, query->size, &extent, error) &&
           (!accepts(search, extent, &is_return) ||
            answer_place(search->lookup, object, &symbol, symbol.entry.vaddr + query->offset,
                         is_return, error));
}

/* Clang's ThinLTO makes a static function global as NAME.llvm.NUMBER. Some kernels print NAME. */
static size_t without_lto_suffix(struct text stored, struct buffer *scratch, struct text *spellings)
{
    (void)scratch;
    spellings[0] = text_head(stored, text_find(stored, ".llvm."));
    return spellings[0].size < stored.size;
}

static bool name_in_object(struct symbol_search *search, struct kernel_object object,
                           struct error *error)
{
    struct lookup *lookup = search->lookup;
    struct text name = lookup->query->name;
    const char *owner = object.module ? object.module->name : NULL;
    size_t answers_before = lookup->answer_count;
    struct kernel_symbol symbol;
    size_t at = 0;

    do {
        if (!kernel_symbol_named(object.binary, owner, name, &at, &symbol, error) ||
            (symbol.entry.name.data && !try_symbol(search, object, symbol, error)))
            return false;
    } while (symbol.entry.name.data);

    if (lookup->answer_count > answers_before || listing_of(object.binary))
        return true;

    for (at = 0; module_symbol_spelled(object.binary, without_lto_suffix, name, &at, &symbol.entry,
                                       error);) {
        if (!symbol.entry.name.data)
            return true;
        if (!try_symbol(search, object, symbol, error))
            break;
    }
    return false;
}

static bool name_in_module(struct symbol_search *search, struct kernel_module *module,
                           struct error *error)
{
    struct kernel *kernel = search->lookup->kernel;
    size_t candidates_before = search->candidate_count;

    if (kernel_module_binary(kernel, module) &&
        !name_in_object(search, (struct kernel_object){module->binary, module}, error))
        return false;

    return search->candidate_count > candidates_before || module->is_another_build ||
           name_in_object(search, kernel_listed_object(kernel, module), error);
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
            !name_in_module(search, kernel_module(kernel, symbol->module), error))
            return false;
    }
    return true;
}

static bool search_name(struct symbol_search *search, struct error *error)
{
    struct lookup *lookup = search->lookup;
    const struct kernel_query *query = lookup->query;

    if (search->module)
        return name_in_module(search, search->module, error);

    if (!name_in_object(search, kernel_object(lookup->kernel, NULL), error))
        return false;

    /* With a size it is spelled as the kernel prints it, and that would have named a module. */
    if (query->is_logged || query->module.data || (query->has_size && lookup->answer_count))
        return true;
    return name_in_any_module(search, error);
}

/* For messages. */
static const char *searched_file(const struct symbol_search *search)
{
    struct module *binary =
        search->module ? search->module->binary : kernel_binary(search->lookup->kernel);

    return binary ? module_path(binary) : "kallsyms";
}

static bool explain_unknown_name(const struct symbol_search *search, struct error *error)
{
    const struct lookup *lookup = search->lookup;
    struct kernel *kernel = lookup->kernel;
    struct kernel_module *module = search->module;

    if (module && !module->binary && !kernel_module_is_generated(module->name) &&
        (!module->loaded || lookup->query->is_logged))
        kernel_explain_no_lines(kernel, module->name, error);
    else if (!module && !kernel_check_symbols(kernel, error))
        return false;
    else if (lookup->query->is_logged)
        error_set(error, 0, "no such symbol in %s; is it the wrong kernel?", searched_file(search));
    else
        error_set(error, 0, "no such symbol");
    return false;
}

static bool look_up_name(struct lookup *lookup, struct error *error)
{
    const struct kernel_query *query = lookup->query;
    struct symbol_search search = {
        lookup, kernel_module_asked(lookup->kernel, query->module, query->module_build_id)};

    if (query->has_size && query->offset > query->size)
        return FAIL(error, "the offset is larger than the size");
    if (!search_name(&search, error))
        return false;
    if (lookup->answer_count)
        return true;
    if (search.candidate_count == 0)
        return explain_unknown_name(&search, error);

    lookup->visitor->has_other_size = true;
    lookup->visitor->other_size = search.first_size;
    if (!query->has_size)
        return FAIL(error, "the offset is past its end, at 0x%" PRIx64, search.first_size);

    error_set(error, 0, "its size in %s is 0x%" PRIx64 ", not 0x%" PRIx64 ": the wrong %s",
              searched_file(&search), search.first_size, query->size,
              search.module ? "kernel or module" : "kernel");

    AUTO_FREE char *mismatch = must_strdup(error->message);

    lookup->mismatch = mismatch;
    search.ignores_size = true;
    return !query->is_logged && search_name(&search, error) && lookup->answer_count;
}

bool kernel_lookup(struct kernel *kernel, const struct kernel_query *query,
                   struct kernel_visitor *visitor, struct error *error)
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

char *kernel_source_prefix(struct kernel *kernel)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct module *binary = kernel_binary(kernel);
    struct error ignored;
    uint64_t vaddr;

    if (!binary || !image_symbol_vaddr(binary, text_of("start_kernel"), &vaddr) ||
        !module_symbolize(binary, vaddr, &resolution, &ignored) || resolution.frame_count == 0)
        return NULL;

    struct text source = resolution.frames[resolution.frame_count - 1].source;

    return text_ends_with(source, "init/main.c")
               ? text_copy(text_head(source, source.size - strlen("init/main.c")))
               : NULL;
}
