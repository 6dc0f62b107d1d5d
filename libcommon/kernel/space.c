/* The kernel as a space: what lies at an address, whichever source describes the kernel. */
#include "kernel/state.h"

struct kernel_object kernel_listed_object(struct kernel *kernel, struct kernel_module *module)
{
    struct listing *listing = module ? kernel_module_listing(kernel) : kernel_image_listing(kernel);
    struct module **listed = module ? &module->listed : &kernel->listed_image;

    if (!*listed)
        *listed = listing_open(kernel->context, module ? module->name : KERNEL_IMAGE_NAME, listing);
    return (struct kernel_object){*listed, module};
}

struct kernel_object kernel_object(struct kernel *kernel, struct kernel_module *module)
{
    struct module *file = module ? kernel_module_binary(kernel, module) : kernel_binary(kernel);

    return file ? (struct kernel_object){file, module} : kernel_listed_object(kernel, module);
}

struct module *kernel_placed_image(struct kernel *kernel, uint64_t *bias, struct error *error)
{
    struct module *file = kernel_binary(kernel);

    if (file && kernel_slide(kernel, bias, error))
        return file;

    /* A list with no anchor gives no slide, but it can still name addresses itself. */
    if (file && (!kernel_table(kernel, NULL) || kernel->table.anchor))
        return NULL;

    const struct listing *listing = kernel_image_listing(kernel);

    *bias = listing->to_address;
    if (listing->has_addresses)
        return kernel_listed_object(kernel, NULL).binary;

    *error = listing->no_addresses;
    return NULL;
}

/* Feeding */

/* The symbol that the kernel would print, in place of the one that the ELF sizes give. */
static void choose_symbol(void *state, const struct code_address *code, struct index_symbol *chosen)
{
    struct kernel *kernel = state;
    struct kernel_symbol symbol;
    struct error ignored;

    if (!kernel_symbol_at(code->module, lookup_byte(code->vaddr, code->is_return_address), &symbol,
                          &ignored))
        return;

    uint64_t start = code->address - (code->vaddr - symbol.entry.vaddr);
    const struct ksym *row =
        kernel->prefers_listed_names ? kallsyms_before(&kernel->table, start) : NULL;

    *chosen = symbol.entry;
    chosen->type = symbol.is_code ? SYMBOL_FUNCTION : SYMBOL_OBJECT;
    if (row && row->address == start && chosen->name.data)
        chosen->name = row->name;
}

static bool place(struct kernel *kernel, struct kernel_object what, uint64_t vaddr, uint64_t size,
                  uint64_t bias)
{
    AUTO_FREE char *name = what.module ? must_format("[%s]", what.module->name) : NULL;
    struct mapped_object *object =
        space_add_module(kernel->space, vaddr + bias, vaddr + bias + size,
                         name ? name : KERNEL_IMAGE_NAME, what.binary, bias);

    object->tag = what.module ? what.module->number : 0;
    object->has_made_up_vaddrs = what.module || listing_of(what.binary);
    object->choose_symbol = choose_symbol;
    object->chooser = kernel;
    if (!object->build_id)
        object->build_id = what.module ? what.module->build_id : kernel->build_id;
    return true;
}

/* The run of the kernel's own symbols around a row, so that one mapping serves them all. */
static bool place_listed_image(struct kernel *kernel, struct module *image, const struct ksym *row,
                               uint64_t bias)
{
    const struct kallsyms *table = listing_of(image)->table;
    const struct ksym *first = row;
    const struct ksym *last = row;

    while (first > table->items && !first[-1].module && !kallsyms_is_per_cpu(table, first - 1))
        first--;
    while (last + 1 < table->items + table->count && !last[1].module)
        last++;
    return place(kernel, (struct kernel_object){image}, first->address,
                 last->address + 1 - first->address, bias);
}

static bool place_image(struct kernel *kernel, uint64_t address)
{
    struct kernel_symbol symbol;
    struct error ignored;
    uint64_t bias;
    struct module *image = kernel_placed_image(kernel, &bias, &ignored);

    if (!image)
        return false;

    const struct elf_layout *layout = module_layout(image);
    uint64_t vaddr = address - bias;
    const struct elf_section *section = layout_section_at(layout, vaddr);

    /* A symbol marks the end of the per-CPU section too. */
    if (section_is_per_cpu(layout, section ? section : layout_section_at(layout, vaddr - 1)))
        return false;
    if (section)
        return place(kernel, (struct kernel_object){image}, section->vaddr, section->size, bias);

    if (!kernel_symbol_at(image, vaddr, &symbol, &ignored) || !symbol.entry.name.data)
        return false;
    if (symbol.listed)
        return !symbol.listed->module && place_listed_image(kernel, image, symbol.listed, bias);
    return place(kernel, (struct kernel_object){image}, vaddr, 1, bias);
}

static bool place_section(struct kernel *kernel, struct kernel_module *module, uint64_t address)
{
    uint64_t start;
    const struct elf_section *section =
        module ? kernel_module_section_at(kernel, module, address, &start) : NULL;

    return section && place(kernel, (struct kernel_object){module->binary, module}, section->vaddr,
                            section->size, start - section->vaddr);
}

static void place_module(struct kernel *kernel, uint64_t address)
{
    const struct loaded_module *loaded = kernel_loaded_module_at(kernel, address);

    if (loaded && place_section(kernel, kernel_module(kernel, loaded->name), address))
        return;

    const struct listing *listing = kernel_module_listing(kernel);
    const struct ksym *near =
        listing->has_addresses ? kallsyms_before(listing->table, address) : NULL;
    struct kernel_module *owner = near ? kernel_module(kernel, near->module) : NULL;
    uint64_t start;

    if (place_section(kernel, owner, address) ||
        place_section(kernel, kernel_module_by_nearest_section(kernel, address), address))
        return;

    /* A module's file knows better than kallsyms where its sections end. */
    if (!owner || kernel_module_section_at(kernel, owner, near->address, &start))
        return;

    /* Only this byte: a listed symbol's end is a guess, which must not hide a neighbour's file. */
    if (!kernel->source || !kernel->source->trusts_row ||
        kernel->source->trusts_row(kernel, near, address))
        place(kernel, kernel_listed_object(kernel, owner), address, 1, 0);
}

static void feed(void *state, struct space *space, uint64_t address)
{
    struct kernel *kernel = state;

    if (kernel->source && kernel->source->place && kernel->source->place(kernel, space, address))
        return;
    if (!place_image(kernel, address) && (kernel->source || kernel_is_same_boot(kernel)))
        place_module(kernel, address);
}

static bool read_memory(void *state, uint64_t address, void *bytes, size_t size)
{
    struct kernel *kernel = state;
    struct error ignored;

    return kernel->source && kernel->source->read_memory &&
           kernel->source->read_memory(kernel, address, bytes, size, &ignored);
}

static bool find_address(void *state, const struct mapped_object *object, uint64_t vaddr,
                         uint64_t *address)
{
    struct kernel *kernel = state;
    struct kernel_module *module = kernel_module_of(kernel, object);
    const struct elf_section *section =
        module && module->binary ? layout_section_at(module_layout(module->binary), vaddr) : NULL;

    if (!section || !kernel_module_section_address(kernel, module, section, address))
        return false;

    *address += vaddr - section->vaddr;
    return true;
}

struct space *kernel_space(struct kernel *kernel)
{
    if (!kernel->space) {
        kernel->space = space_create(kernel->context, kernel->request.dump ? kernel->request.dump
                                                                           : kernel_name(kernel));
        space_set_source(kernel->space, (struct space_source){kernel, read_memory, feed});
    }
    return kernel->space;
}

static void close_owned_kernel(void *state)
{
    struct kernel *kernel = state;

    kernel->space = NULL;
    kernel_close(kernel);
}

struct space *kernel_into_space(struct kernel *kernel, stack_reader *read_stacks)
{
    struct space *space = kernel_space(kernel);

    space_set_source(space, (struct space_source){kernel, read_memory, feed, close_owned_kernel,
                                                  .read_stacks = read_stacks,
                                                  .find_address = find_address});
    if (kernel->machine)
        space_set_machine(space, kernel->machine);
    return space;
}

struct kernel *kernel_of_space(const struct space *space)
{
    return space_source_of(space)->close == close_owned_kernel ? space_source_of(space)->state
                                                               : NULL;
}
