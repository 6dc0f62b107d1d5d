#include "debuginfo/whole_name.h"

#include "base/sort.h"

/* Folding may put thousands of functions at one vaddr, each of which asks. */
#define MOST_ALIASES_TRIED 64

static bool looks_mangled(struct text name)
{
    return text_starts_with(name, "_Z") || text_starts_with(name, "_R") ||
           text_starts_with(name, "_D");
}

/* What a mangled name would spell out of it. Of an operator or a closure, that is nothing. */
static struct text stem_of(struct text bare)
{
    size_t size = 0;

    text_take_prefix(&bare, "~");
    while (size < bare.size && !strchr("<{", bare.data[size]))
        size++;
    return text_head(bare, text_starts_with(bare, "operator") ? 0 : size);
}

static bool may_spell(struct text mangled, struct text bare)
{
    struct text stem = stem_of(bare);

    return stem.size == 0 || memmem(mangled.data, mangled.size, stem.data, stem.size);
}

struct text whole_function_name(const struct symbol_set *symbols, uint64_t vaddr, struct text bare)
{
    size_t end = count_keys_up_to(symbols->items, symbols->count, sizeof *symbols->items, vaddr);
    struct text only = {0};
    size_t count = 0;

    /* Under identical code folding a symbol may be another function's. The best alias is last. */
    for (size_t i = end;
         i > 0 && end - i < MOST_ALIASES_TRIED && symbols->items[i - 1].vaddr == vaddr; i--) {
        const struct symbol *symbol = &symbols->items[i - 1];

        if (text_equal(symbol->name, bare))
            return bare;
        if (!symbol_type_is_code(symbol->type))
            continue;

        only = count++ == 0 && looks_mangled(symbol->name) ? symbol->name : (struct text){0};
        if (looks_mangled(symbol->name) && may_spell(symbol->name, bare))
            return symbol->name;
    }

    /* Some names are abbreviated, as std::basic_string is. */
    return only.data ? only : bare;
}
