#include "package/stubs.h"

#define CONSEQUENCE                                                                                \
    "so profiles show bare addresses there; see elf-plt, and look for a tool that "                \
    "rewrote the file after linking"

static bool is_static_pie(const struct elf_file *elf)
{
    uint64_t value;

    return !elf_dynamic_value(elf, DT_NEEDED, &value) &&
           elf_dynamic_value(elf, DT_FLAGS_1, &value) && value & DF_1_PIE;
}

void stubs_note_nameless(struct facts *facts, const struct elf_file *elf, const struct plt *plt)
{
    bool is_static = is_static_pie(elf);

    facts->slots_without_stub = plt->slots_without_stub;

    for (size_t i = 0; i < plt->count; i++) {
        const struct plt_entry *stub = &plt->items[i];

        /* In a static PIE, ld leaves stubs that nothing calls, and some of those it never fills. */
        bool is_dead = is_static && !stub->relocation;

        if (!stub->name.data && !is_dead)
            *ARRAY_PUSH(&facts->nameless_stubs) =
                (struct nameless_stub){stub->vaddr, stub->resolver};
    }
}

void stubs_note_ifuncs(struct facts *facts, const struct elf_file *elf,
                       const struct symbol_set *symbols)
{
    /* Where its address is taken, lld moves an IFUNC's symbol to its stub. */
    const struct elf_section *stubs = layout_find_section(&elf->layout, ".iplt");

    for (size_t i = 0; i < symbols->count; i++) {
        const struct symbol *symbol = &symbols->items[i];

        /* mold 3 gives the stub a symbol of its own, and makes the IFUNC's a plain function. */
        if (symbol->type == SYMBOL_IFUNC || (stubs && symbol->vaddr - stubs->vaddr < stubs->size) ||
            text_ends_with(symbol->name, "$pltgot"))
            number_map_put(&facts->ifuncs, symbol->vaddr, 1);
    }
}

static bool names_stub(const struct facts *debug, const struct nameless_stub *stub)
{
    return number_map_get(&debug->ifuncs, stub->resolver) ||
           number_map_get(&debug->ifuncs, stub->vaddr);
}

void stubs_check(const struct facts *binary, const struct facts *debug, struct findings *findings)
{
    struct examples nameless = {0};

    for (size_t i = 0; i < binary->nameless_stubs.count; i++) {
        const struct nameless_stub *stub = &binary->nameless_stubs.items[i];

        if (!stub->resolver || (debug && !names_stub(debug, stub)))
            examples_add(&nameless, "0x%jx", (uintmax_t)stub->vaddr);
    }

    if (nameless.count)
        findings_add(findings, CHECK_PLT_UNRESOLVED, SEVERITY_WARNING,
                     "%zu of its PLT entries cannot be named (%s), " CONSEQUENCE, nameless.count,
                     nameless.list);
    else if (binary->slots_without_stub)
        findings_add(findings, CHECK_PLT_UNRESOLVED, SEVERITY_WARNING,
                     "no stub was found for %zu of its PLT slots, " CONSEQUENCE,
                     binary->slots_without_stub);
}
