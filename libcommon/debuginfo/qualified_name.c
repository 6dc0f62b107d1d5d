#include "debuginfo/qualified_name.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/sort.h"

/* Both of origins, and of functions that are local to one another. */
#define MOST_STEPS 16

void parent_finder_deinit(struct parent_finder *finder)
{
    number_map_deinit(&finder->families);
    free(finder->children.items);
}

static bool next_sibling(const struct parent_finder *finder, Dwarf_Die *die)
{
    if (!finder->unit || finder->unit->root.cu != die->cu)
        return dwarf_siblingof(die, die) == 0;

    const uint8_t *next = entry_skip(finder->unit, die);

    *die = (Dwarf_Die){.addr = (void *)next, .cu = die->cu};
    return next && next < finder->unit->end && *next;
}

static uint64_t list_children(struct parent_finder *finder, Dwarf_Die *parent)
{
    uint64_t family = number_map_get(&finder->families, (uintptr_t)parent->addr);
    uint64_t first = finder->children.count;
    Dwarf_Die child;

    if (family)
        return family - 1;

    for (bool has_more = dwarf_child(parent, &child) == 0; has_more;
         has_more = next_sibling(finder, &child))
        *ARRAY_PUSH(&finder->children) = (uintptr_t)child.addr;

    family = first << 32 | (finder->children.count - first);
    number_map_put(&finder->families, (uintptr_t)parent->addr, family + 1);
    return family;
}

/* Moves from an ancestor of `target` to the next. False when that would be the target itself. */
static bool descend(struct parent_finder *finder, Dwarf_Die *die, const Dwarf_Die *target)
{
    uint64_t family = list_children(finder, die);

    if ((uint32_t)family == 0)
        return false;

    const uint64_t *children = finder->children.items + (family >> 32);
    size_t count =
        count_keys_up_to(children, (uint32_t)family, sizeof *children, (uintptr_t)target->addr);

    if (count == 0)
        return false;

    *die = (Dwarf_Die){.addr = (char *)die->addr + (children[count - 1] - (uintptr_t)die->addr),
                       .cu = die->cu};
    return die->addr != target->addr;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    struct entry entry;
    Dwarf_Die origin;

    for (unsigned i = 0;
         i < MOST_STEPS && entry_read(&die, &entry) && attribute_target(&entry.origin, &origin);
         i++)
        die = origin;
    return die;
}

static void add_scope_name(Dwarf_Die *die, struct buffer *out)
{
    struct text name = die_string(die, DW_AT_name, 0);

    if (!name.data)
        name = text_of(dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)"
                                                          : "{unnamed type}");
    buffer_add_text(out, name);
    buffer_add_string(out, "::");
}

static void add_path_to(struct parent_finder *finder, Dwarf_Die *target, unsigned *steps,
                        struct buffer *out)
{
    size_t start = out->size;
    Dwarf_Die die;

    if (++*steps > MOST_STEPS || !dwarf_diecu(target, &die, NULL, NULL))
        return;

    for (unsigned depth = 0;
         depth < LIMIT_NESTING && out->size < LIMIT_NAME_LENGTH && descend(finder, &die, target);
         depth++) {
        Dwarf_Die declared = declaration_of(die);

        if (dwarf_tag(&die) == DW_TAG_lexical_block)
            continue;

        /* A definition may stand outside the class or the namespace that it belongs to. */
        if (declared.addr != die.addr) {
            out->size = start;
            add_path_to(finder, &declared, steps, out);
        }
        add_scope_name(&declared, out);
    }
}

void add_qualifiers(struct parent_finder *finder, Dwarf_Die *function, struct buffer *out)
{
    Dwarf_Die declared = declaration_of(*function);
    unsigned steps = 0;

    add_path_to(finder, &declared, &steps, out);
}
