#include "kernel/listing.h"

#include "kernel/modules.h"
#include "module/kind.h"

#define PAGE_SIZE_AT_LEAST 4096
#define LARGEST_BPF_PROGRAM ((uint64_t)128 << 10)
#define LARGEST_MODULE_SYMBOL ((uint64_t)1 << 20)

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

uint64_t listing_symbol_size(const struct listing *listing, const struct ksym *symbol,
                             bool *is_open)
{
    const struct kallsyms *table = listing->table;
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

    const struct loaded_module *around = kernel_loaded_module_at(listing->kernel, symbol->address);
    uint64_t to_module_end = around && strcmp(around->name, symbol->module) == 0
                                 ? around->base + around->size - symbol->address
                                 : 0;

    /* The kernel ends a module's last function with its page, whatever data follows. */
    if (distance && distance <= MAX_OF(to_module_end, LARGEST_MODULE_SYMBOL)) {
        *is_open = (symbol->address + distance) / PAGE_SIZE_AT_LEAST !=
                   symbol->address / PAGE_SIZE_AT_LEAST;
        return distance;
    }
    return to_module_end ? to_module_end : to_page_end;
}

const struct ksym *listing_symbol_at(const struct listing *listing, uint64_t number, uint64_t *size)
{
    const struct ksym *symbol = listing->table ? kallsyms_before(listing->table, number) : NULL;
    bool is_open;

    *size = symbol ? listing_symbol_size(listing, symbol, &is_open) : 0;
    return symbol && number - symbol->address < *size ? symbol : NULL;
}

static void symbolize(void *state, uint64_t vaddr, struct resolution *resolution)
{
    uint64_t size;
    const struct ksym *symbol = listing_symbol_at(state, vaddr, &size);

    if (symbol)
        resolution->symbol = (struct index_symbol){symbol->name, .vaddr = symbol->address, size};
}

static const struct module_kind listing_kind = {symbolize};

struct module *listing_open(struct context *context, const char *name, struct listing *listing)
{
    return module_adopt(context, name, &listing_kind, listing);
}

const struct listing *listing_of(const struct module *module)
{
    return module_state(module, &listing_kind);
}
