#include "elf/symbol_set.h"

#include <stdlib.h>

#include "base/limits.h"
#include "base/report.h"
#include "base/sort.h"
#include "elf/relocations.h"
#include "elf/symbol_table.h"

#define CUT_NAME_LENGTH 200

const char *symbol_type_name(enum symbol_type type)
{
    static const char *const names[] = {"notype", "object", "ifunc", "func", "plt"};

    return (size_t)type < COUNT_OF(names) ? names[type] : names[SYMBOL_LABEL];
}

void symbol_set_deinit(struct symbol_set *set)
{
    free(set->items);
    arena_deinit(&set->names);
    *set = (struct symbol_set){0};
}

/* Reading the tables */

static bool names_nothing(const struct elf_file *elf, struct text name)
{
    if (name.size == 0 || text_starts_with(name, ".L"))
        return true;

    /* RISC-V appends the instruction set, as in $xrv64i2p1. */
    return elf->arch->mapping_symbols && name.size >= 2 && name.data[0] == '$' &&
           strchr("adtx", name.data[1]) &&
           (name.size == 2 || name.data[2] == '.' || text_starts_with(name, "$xrv"));
}

static bool type_of(const struct elf_symbol *raw, enum symbol_type *type)
{
    switch (raw->type) {
    case STT_FUNC:
        *type = SYMBOL_FUNCTION;
        return true;
    case STT_GNU_IFUNC:
        *type = SYMBOL_IFUNC;
        return true;
    case STT_OBJECT:
    case STT_COMMON:
        *type = SYMBOL_OBJECT;
        return true;
    default:
        *type = SYMBOL_LABEL;
        return raw->type == STT_NOTYPE;
    }
}

static void split_version(struct symbol *symbol)
{
    const char *at = memchr(symbol->name.data + 1, '@', symbol->name.size - 1);

    if (!at)
        return;

    symbol->version = text_skip(symbol->name, (size_t)(at - symbol->name.data) + 1);
    symbol->old_version = !text_take_prefix(&symbol->version, "@");
    symbol->name.size = (size_t)(at - symbol->name.data);
}

/* On ppc64 ELFv1 a function's symbol points at a descriptor, which starts with its vaddr. */
struct descriptors {
    const struct elf_section *section;
    struct number_map relocated; /* where the word is left to a relocation */
};

static void descriptors_deinit(struct descriptors *descriptors)
{
    number_map_deinit(&descriptors->relocated);
}

static void add_relocated_descriptors(struct descriptors *descriptors,
                                      const struct elf_file *binary,
                                      const struct elf_section *table)
{
    const struct elf_layout *layout = &binary->layout;
    struct relocation_reader reader = relocations_in_section(binary, table);
    CLEANUP(symbol_table_deinit) struct symbol_table symbols;
    struct relocation relocation;
    struct elf_symbol target;

    symbol_table_init_static(&symbols, binary);

    while (relocation_next(&reader, &relocation)) {
        uint64_t place = relocation.place;
        uint64_t code = (uint64_t)relocation.addend;

        if (layout->type == ET_REL && relocation.type == R_PPC64_ADDR64 &&
            symbol_table_get(&symbols, relocation.symbol, &target) &&
            target.section < layout->section_count) {
            place += descriptors->section->vaddr;
            code += layout->sections[target.section].vaddr + target.value;
        } else if (relocation.type != R_PPC64_RELATIVE) {
            continue;
        }

        if (code && place - descriptors->section->vaddr < descriptors->section->size)
            number_map_put(&descriptors->relocated, place, code);
    }
}

static void descriptors_init(struct descriptors *descriptors, const struct elf_file *binary)
{
    const struct elf_layout *layout = &binary->layout;
    bool is_ppc64 = layout->machine == EM_PPC64;

    *descriptors =
        (struct descriptors){.section = is_ppc64 ? layout_find_section(layout, ".opd") : NULL};
    if (!descriptors->section)
        return;

    const struct elf_section *table =
        layout_find_section(layout, layout->type == ET_REL ? ".rela.opd" : ".rela.dyn");

    if (!table)
        table = layout_find_section(layout, ".crel.opd");
    if (table)
        add_relocated_descriptors(descriptors, binary, table);
    if (binary->debug_only)
        report_warning("%s: ppc64 function symbols need the run-time file's .opd", binary->path);
}

/* False when the symbol is a descriptor that cannot be read. */
static bool follow_descriptor(const struct descriptors *descriptors, const struct elf_file *binary,
                              struct symbol *symbol)
{
    const struct elf_section *section = descriptors->section;

    if (!section || !symbol_type_is_code(symbol->type) ||
        symbol->vaddr - section->vaddr >= section->size)
        return true;

    struct cursor cursor = elf_cursor(binary, elf_bytes_from(binary, symbol->vaddr));
    uint64_t relocated = number_map_get(&descriptors->relocated, symbol->vaddr);

    symbol->vaddr = relocated ? relocated : cursor_u64(&cursor);

    const struct elf_section *code = layout_section_at(&binary->layout, symbol->vaddr);

    symbol->boundary = code && symbol->boundary ? code->vaddr + code->size : 0;
    return code && code->flags & SHF_EXECINSTR;
}

static bool convert(const struct elf_file *elf, const struct elf_symbol *raw, bool dynamic,
                    uint64_t shift, struct symbol *symbol)
{
    const struct elf_layout *layout = &elf->layout;
    const struct elf_section *section =
        raw->section < layout->section_count ? &layout->sections[raw->section] : NULL;

    *symbol = (struct symbol){
        .vaddr = raw->value + shift,
        .size = raw->size,
        .name = raw->name,
        .exported = dynamic,
        .local = raw->binding == STB_LOCAL,
        .weak = raw->binding == STB_WEAK,
    };

    if (raw->section == 0 || !type_of(raw, &symbol->type) || names_nothing(elf, raw->name))
        return false;
    if (section ? !(section->flags & SHF_ALLOC) || section->flags & SHF_TLS : !dynamic)
        return false;

    if (section && layout->type == ET_REL)
        symbol->vaddr += section->vaddr;
    if (elf->arch->thumb_bit && symbol_type_is_code(symbol->type))
        symbol->vaddr &= ~UINT64_C(1);

    /* In .dynsym alone, a sizeless symbol would swallow the stripped functions after it. */
    if (section && symbol->vaddr >= section->vaddr + shift)
        symbol->boundary = section->vaddr + shift + section->size;
    else if (!section && layout_segment_at(layout, raw->value))
        symbol->boundary = symbol->vaddr + 1;
    if (dynamic)
        symbol_keep_to_first_byte(symbol);
    return true;
}

void symbol_keep_to_first_byte(struct symbol *symbol)
{
    /* A label at its section's end, such as _end, names nothing. */
    symbol->boundary =
        symbol->type == SYMBOL_LABEL ? MIN_OF(symbol->boundary, symbol->vaddr + 1) : 0;
}

struct text symbol_name_cut(struct arena *names, struct text name)
{
    AUTO_FREE char *cut = must_format("%.*s...", CUT_NAME_LENGTH, name.data);

    return arena_copy(names, text_of(cut));
}

void symbol_set_add_file(struct symbol_set *set, const struct elf_file *elf,
                         const struct elf_file *binary, uint64_t shift)
{
    CLEANUP(descriptors_deinit) struct descriptors descriptors;

    descriptors_init(&descriptors, binary);

    for (int dynamic = 0; dynamic <= 1; dynamic++) {
        CLEANUP(symbol_table_deinit) struct symbol_table table;
        struct elf_symbol raw;
        struct symbol symbol;

        if (dynamic)
            symbol_table_init_dynamic(&table, elf);
        else
            symbol_table_init_static(&table, elf);

        set->has_static_table |= !dynamic && table.count > 1;
        set->items =
            array_reserve(set->items, &set->capacity, set->count + table.count, sizeof *set->items);

        for (size_t i = 1; i < table.count && symbol_table_get(&table, i, &raw); i++) {
            if (!convert(elf, &raw, dynamic, shift, &symbol) ||
                !follow_descriptor(&descriptors, binary, &symbol))
                continue;

            if (symbol.name.size > LIMIT_NAME_LENGTH) {
                symbol.name = symbol_name_cut(&set->names, symbol.name);
                set->has_cut_names = true;
            }

            split_version(&symbol);
            if (dynamic)
                symbol.version = symbol_table_version(&table, i, &symbol.old_version);
            set->items[set->count++] = symbol;
        }
    }
}

/* Merging and ranking */

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_identities(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = text_compare(a->name, b->name);

    return order ? order : text_compare(a->version, b->version);
}

static size_t leading_underscores(struct text name)
{
    size_t count = 0;

    while (count < name.size && name.data[count] == '_')
        count++;
    return count;
}

/* Among aliases, the higher score is the name that a person would call. */
static uint64_t alias_score(const struct symbol *symbol)
{
    uint64_t score = symbol->type == SYMBOL_PLT ? 2 : symbol->type != SYMBOL_LABEL;

    score = score << 1 | symbol->exported;
    score = score << 1 | !symbol->old_version;
    score = score << 1 | !symbol->local;
    score = score << 8 | (255 - MIN_OF(leading_underscores(symbol->name), 255));
    score = score << 1 | !symbol->weak;
    return score << 32 | (UINT32_MAX - symbol->name.size);
}

/* A lookup tries the last first: sized before sizeless, and inner before outer. */
static int compare_aliases(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = compare_numbers(a->size != 0, b->size != 0);

    if (!order)
        order = compare_numbers(b->size, a->size);
    if (!order)
        order = compare_numbers(alias_score(a), alias_score(b));
    return order ? order : compare_identities(b, a);
}

static void absorb(struct symbol *kept, const struct symbol *repeat)
{
    if (repeat->version.size) {
        kept->version = repeat->version;
        kept->old_version = repeat->old_version;
    }

    kept->size = MAX_OF(kept->size, repeat->size);
    kept->type = MAX_OF(kept->type, repeat->type);
    kept->boundary = MAX_OF(kept->boundary, repeat->boundary);
    kept->exported |= repeat->exported;
    kept->local &= repeat->local;
    kept->weak &= repeat->weak;
}

/* Orders the symbols of one vaddr, and returns how many are left. */
static size_t settle_aliases(struct symbol *aliases, size_t count)
{
    size_t kept = 1;

    qsort(aliases, count, sizeof *aliases, compare_identities);

    for (size_t i = 1; i < count; i++) {
        struct symbol *last = &aliases[kept - 1];

        if (text_equal(last->name, aliases[i].name) &&
            (last->version.size == 0 || text_equal(last->version, aliases[i].version)))
            absorb(last, &aliases[i]);
        else
            aliases[kept++] = aliases[i];
    }

    qsort(aliases, kept, sizeof *aliases, compare_aliases);
    return kept;
}

static bool covers(const struct symbol *symbol, uint64_t vaddr)
{
    return vaddr - symbol->vaddr < symbol->reach;
}

static const struct symbol *covering(const struct symbol *candidate, uint64_t vaddr)
{
    while (!covers(candidate, vaddr)) {
        if (!candidate->outer)
            return NULL;
        candidate -= candidate->outer;
    }
    return candidate;
}

static uint64_t sizeless_reach(const struct symbol *symbol, const struct symbol *around,
                               uint64_t next_vaddr)
{
    /* A label does not beat the function around it. */
    if (around && around->size)
        return 0;
    if (symbol->boundary == 0)
        return symbol->type != SYMBOL_LABEL;

    uint64_t end = MIN_OF(symbol->boundary, next_vaddr);

    return end > symbol->vaddr ? end - symbol->vaddr : 0;
}

static void link_symbols(struct symbol_set *set)
{
    size_t next = 0;

    for (size_t i = 0; i < set->count; i++) {
        struct symbol *symbol = &set->items[i];
        const struct symbol *around = i ? covering(symbol - 1, symbol->vaddr) : NULL;

        while (next < set->count && set->items[next].vaddr <= symbol->vaddr)
            next++;

        uint64_t next_vaddr = next < set->count ? set->items[next].vaddr : UINT64_MAX;

        symbol->reach = symbol->size ? symbol->size : sizeless_reach(symbol, around, next_vaddr);

        /* Sizeless aliases of a sized symbol mark where it starts, not what lies after it. */
        if (!symbol->size && set->items[next - 1].size)
            symbol->reach = 0;

        /* An alias that names no more than this one is never the next candidate. */
        while (around && around->vaddr == symbol->vaddr && around->reach <= symbol->reach)
            around = around->outer ? around - around->outer : NULL;
        symbol->outer = around ? (size_t)(symbol - around) : 0;
    }
}

void symbol_set_finish(struct symbol_set *set)
{
    size_t kept = 0;

    sort_by_key(set->items, set->count, sizeof *set->items);

    for (size_t first = 0, end = 0; first < set->count; first = end) {
        while (end < set->count && set->items[end].vaddr == set->items[first].vaddr)
            end++;

        size_t count = end - first == 1 ? 1 : settle_aliases(set->items + first, end - first);

        if (kept != first)
            memmove(set->items + kept, set->items + first, count * sizeof *set->items);
        kept += count;
    }

    set->count = kept;
    link_symbols(set);
}

const struct symbol *symbol_set_at(const struct symbol_set *set, uint64_t vaddr)
{
    size_t count = count_keys_up_to(set->items, set->count, sizeof *set->items, vaddr);

    return count ? covering(&set->items[count - 1], vaddr) : NULL;
}
