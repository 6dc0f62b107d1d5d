#include "elf/plt.h"

#include <stdlib.h>

#include "base/limits.h"
#include "base/report.h"
#include "base/sort.h"
#include "elf/plt_slots.h"

#define BINDING_NAME ".plt"
#define STUB_SUFFIX "@plt"

/* The sections of a PLT lie together, apart only by their alignment. */
#define LARGEST_GAP 15

/* Code that may hold stubs. */
struct region {
    uint64_t vaddr;
    struct span code;
    const char *section;
    bool only_plt; /* so whatever is not understood is a layout that we do not know */
};

struct region_list {
    struct region *items;
    size_t count, capacity;
};

struct reading {
    struct plt *plt;
    const struct elf_file *binary;
    const struct symbol_set *symbols;
    struct plt_context context;
    struct plt_slots slots;
    struct symbol_table imports;
};

static const char *const plt_sections[] = {".plt",     ".plt.sec", ".plt.bnd",
                                           ".plt.got", ".iplt",    NULL};

/* Keeps the regions apart, and their sum within the file's size, whatever the headers claim. */
static void settle_regions(struct region_list *regions, const struct elf_file *binary)
{
    uint64_t end = 0;
    size_t room = binary->bytes.size;
    size_t kept = 0;

    sort_by_key(regions->items, regions->count, sizeof *regions->items);

    for (size_t i = 0; i < regions->count; i++) {
        struct region region = regions->items[i];

        if (region.code.size == 0 || region.code.size > room || region.vaddr < end ||
            region.vaddr + region.code.size < region.vaddr)
            continue;

        end = region.vaddr + region.code.size;
        room -= region.code.size;
        regions->items[kept++] = region;
    }
    regions->count = kept;
}

static void list_regions(const struct elf_file *binary, struct region_list *regions)
{
    const struct elf_layout *layout = &binary->layout;
    bool in_text = binary->arch->plt->stubs_in_text;

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_EXECINSTR &&
            (in_text || text_is_any(text_of(section->name), plt_sections)))
            *ARRAY_PUSH(regions) = (struct region){
                section->vaddr, elf_section_bytes(binary, section), section->name, !in_text};
    }

    for (size_t i = 0; layout->section_count == 0 && i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_X)
            *ARRAY_PUSH(regions) =
                (struct region){segment->vaddr, elf_segment_bytes(binary, segment), NULL, false};
    }

    settle_regions(regions, binary);
}

static struct plt_context context_for(const struct elf_file *binary)
{
    const struct elf_section *got = layout_find_section(&binary->layout, ".got");
    const struct elf_section *got_plt = layout_find_section(&binary->layout, ".got.plt");
    struct plt_context context = {
        .machine = binary->layout.machine,
        .big_endian = binary->big_endian,
        .flags = binary->flags,
        .pltgot = got_plt ? got_plt->vaddr : 0,
        .got = got ? got->vaddr : 0,
        .got_size = got ? got->size : 0,
    };

    elf_dynamic_value(binary, DT_PLTGOT, &context.pltgot);
    return context;
}

/* Finding the pieces */

/* Binding code, and unknown bytes, join the entry before them when that is of their kind. */
static void add_entry(struct plt *plt, struct plt_entry entry)
{
    struct plt_entry *last = plt->count ? &plt->items[plt->count - 1] : NULL;

    if (last && entry.kind != PLT_STUB && last->kind == entry.kind &&
        last->section == entry.section && last->vaddr + last->size == entry.vaddr)
        last->size += entry.size;
    else
        *ARRAY_PUSH(plt) = entry;
}

static bool decode_at(struct reading *reading, const struct region *region, size_t position,
                      struct plt_entry *entry)
{
    const struct elf_file *binary = reading->binary;
    struct cursor code = elf_cursor(binary, span_from(region->code, position));
    struct plt_piece piece = {0};

    if (!binary->arch->plt->decode(&reading->context, &code, entry->vaddr, &piece))
        return false;

    entry->size = code.position;
    entry->kind = piece.is_stub ? PLT_STUB : PLT_BINDING;
    if (piece.is_stub) {
        entry->got = binary->is_64 ? piece.slot : (uint32_t)piece.slot;
        entry->landing_pad = piece.landing_pad;
    }
    return true;
}

/* Among other code, a function's own tail call through the GOT looks just like a stub. */
static bool is_plausible(const struct reading *reading, const struct plt_entry *entry)
{
    const struct symbol *around = symbol_set_at(reading->symbols, entry->vaddr);

    if (around && symbol_type_is_code(around->type) && around->size && around->vaddr < entry->vaddr)
        return false;
    return entry->kind == PLT_BINDING || plt_slots_find(&reading->slots, entry->got);
}

static void read_region(struct reading *reading, const struct region *region)
{
    size_t alignment = reading->binary->arch->plt->alignment;

    for (size_t position = 0; position < region->code.size;) {
        struct plt_entry entry = {.vaddr = region->vaddr + position, .section = region->section};

        if (decode_at(reading, region, position, &entry) &&
            (region->only_plt || is_plausible(reading, &entry))) {
            add_entry(reading->plt, entry);
        } else {
            entry.kind = PLT_UNKNOWN;
            entry.size = MIN_OF(alignment, region->code.size - position);
            if (region->only_plt)
                add_entry(reading->plt, entry);
        }
        position += entry.size;
    }
}

/* Compiled code jumps through GLOB_DAT slots too, but not after a header, or among other stubs. */
static bool run_is_a_plt(const struct reading *reading, const struct plt_entry *run, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (run[i].kind == PLT_STUB &&
            (run->kind == PLT_BINDING ||
             plt_slots_find(&reading->slots, run[i].got)->relocation->kind != SLOT_DATA))
            return true;
    }
    return false;
}

/* Without section headers, keeps only the runs of adjoining pieces that a linker must have made. */
static void drop_lookalikes(const struct reading *reading)
{
    struct plt_entry *items = reading->plt->items;
    size_t count = reading->plt->count;
    size_t kept = 0;

    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count &&
               items[end].vaddr - items[end - 1].vaddr <= items[end - 1].size + LARGEST_GAP)
            end++;

        if (run_is_a_plt(reading, items + first, end - first)) {
            memmove(items + kept, items + first, (end - first) * sizeof *items);
            kept += end - first;
        }
    }
    reading->plt->count = kept;
}

/* Naming them */

/* What mold, lld and gold call a stub: puts$plt, __plt_puts, 00000000.plt_call.puts. */
static bool is_stub_label(struct text name)
{
    return text_contains(name, "$") || text_starts_with(name, "__plt_") ||
           text_contains(name, ".plt_call.");
}

/* The best alias of that type that starts at `vaddr`. */
static struct text name_starting_at(const struct symbol_set *symbols, uint64_t vaddr,
                                    enum symbol_type type)
{
    size_t count = count_keys_up_to(symbols->items, symbols->count, sizeof *symbols->items, vaddr);

    for (; count && symbols->items[count - 1].vaddr == vaddr; count--) {
        const struct symbol *symbol = &symbols->items[count - 1];

        if (symbol->type == type && (type == SYMBOL_IFUNC || !is_stub_label(symbol->name)))
            return symbol->name;
    }
    return (struct text){0};
}

static struct text ifunc_name(const struct symbol_set *symbols, const struct plt_entry *stub)
{
    struct text name = name_starting_at(symbols, stub->resolver, SYMBOL_IFUNC);

    /* Where the stub's address stands for the function, lld and mold move the symbol to it. */
    if (!name.data)
        name = name_starting_at(symbols, stub->vaddr, SYMBOL_IFUNC);
    return name.data ? name : name_starting_at(symbols, stub->vaddr, SYMBOL_FUNCTION);
}

static void name_stub(struct reading *reading, struct plt_entry *stub)
{
    struct plt_slot *slot = plt_slots_find(&reading->slots, stub->got);
    struct arena *names = &reading->plt->names;
    struct elf_symbol target = {0};
    bool hidden;

    if (!slot)
        return;

    slot->has_stub = true;
    stub->relocation = slot->relocation->name;
    stub->resolver = slot->resolver;

    if (slot->relocation->kind == SLOT_IFUNC)
        target.name = ifunc_name(reading->symbols, stub);
    else if (symbol_table_get(&reading->imports, slot->symbol, &target))
        stub->version = symbol_table_version(&reading->imports, slot->symbol, &hidden);

    if (target.name.size > LIMIT_NAME_LENGTH) {
        target.name = symbol_name_cut(names, target.name);
        reading->plt->has_cut_names = true;
    }

    /* Many stubs might name one long string: together they may take little more than the file. */
    if (target.name.size == 0 || names->total > reading->binary->bytes.size + LIMIT_NAME_LENGTH)
        return;

    char *name = arena_alloc(names, target.name.size + sizeof STUB_SUFFIX);

    memcpy(name, target.name.data, target.name.size);
    memcpy(name + target.name.size, STUB_SUFFIX, sizeof STUB_SUFFIX);
    stub->name = (struct text){name, target.name.size + strlen(STUB_SUFFIX)};
}

static void name_entries(struct reading *reading)
{
    struct plt *plt = reading->plt;

    symbol_table_init_dynamic(&reading->imports, reading->binary);

    for (size_t i = 0; i < plt->count; i++) {
        if (plt->items[i].kind == PLT_STUB)
            name_stub(reading, &plt->items[i]);
        else if (plt->items[i].kind == PLT_BINDING)
            plt->items[i].name = text_of(BINDING_NAME);
    }

    for (size_t i = 0; i < reading->slots.count; i++) {
        const struct plt_slot *slot = &reading->slots.items[i];

        plt->slots_without_stub += slot->relocation->kind == SLOT_JUMP && !slot->has_stub;
    }

    symbol_table_deinit(&reading->imports);
}

static void read_regions(struct reading *reading)
{
    const struct plt_decoder *decoder = reading->binary->arch->plt;
    struct region_list regions = {0};

    list_regions(reading->binary, &regions);

    /* Where stubs must be searched for, there are none without slots. */
    if (regions.count && !regions.items[0].only_plt && reading->slots.count == 0)
        regions.count = 0;

    for (size_t i = 0; decoder->survey && i < regions.count; i++)
        decoder->survey(&reading->context, regions.items[i].code, regions.items[i].vaddr);
    for (size_t i = 0; i < regions.count; i++)
        read_region(reading, &regions.items[i]);

    if (reading->binary->layout.section_count == 0 && !decoder->stubs_in_text)
        drop_lookalikes(reading);
    free(regions.items);
}

bool plt_read(struct plt *plt, const struct elf_file *binary, const struct symbol_set *symbols,
              struct error *error)
{
    uint64_t table;

    if (binary->debug_only)
        return FAIL(error, "%s: a debug file, which holds no code; the run-time file is needed",
                    binary->path);
    if (binary->layout.type != ET_EXEC && binary->layout.type != ET_DYN)
        return true;

    if (!binary->arch->plt)
        return (!layout_find_section(&binary->layout, ".plt") &&
                !elf_dynamic_value(binary, DT_JMPREL, &table)) ||
               FAIL(error, "%s: the PLT layout of its architecture (e_machine %u) is not known",
                    binary->path, binary->layout.machine);

    static const struct symbol_set no_symbols;
    struct reading reading = {plt, binary, symbols ? symbols : &no_symbols, context_for(binary)};

    plt_slots_init(&reading.slots, binary);
    read_regions(&reading);
    name_entries(&reading);
    plt_slots_deinit(&reading.slots);
    return true;
}

void plt_deinit(struct plt *plt)
{
    free(plt->items);
    arena_deinit(&plt->names);
    *plt = (struct plt){0};
}

/* A symbol that was moved to a stub keeps its resolver's size, which says nothing about the stub.
 */
static void fit_symbols_to_stub(struct symbol_set *symbols, size_t sorted_count,
                                const struct plt_entry *stub)
{
    size_t count =
        count_keys_up_to(symbols->items, sorted_count, sizeof *symbols->items, stub->vaddr);

    for (; count && symbols->items[count - 1].vaddr == stub->vaddr; count--) {
        if (symbols->items[count - 1].size)
            symbols->items[count - 1].size = stub->size;
    }
}

void plt_add_symbols(struct symbol_set *symbols, const struct elf_file *binary)
{
    CLEANUP(plt_deinit) struct plt plt = {0};
    size_t sorted_count = symbols->count;
    struct error error;

    if (!plt_read(&plt, binary, symbols, &error)) {
        report_note("%s", error.message);
        return;
    }

    for (size_t i = 0; i < plt.count; i++) {
        const struct plt_entry *entry = &plt.items[i];

        if (entry->resolver)
            fit_symbols_to_stub(symbols, sorted_count, entry);
        if (entry->name.data)
            *ARRAY_PUSH(symbols) = (struct symbol){
                .vaddr = entry->vaddr,
                .size = entry->size,
                .name = arena_copy(&symbols->names, entry->name),
                .version = entry->version,
                .type = SYMBOL_PLT,
            };
    }

    symbols->has_cut_names |= plt.has_cut_names;
    if (plt.count)
        symbol_set_finish(symbols);
}
