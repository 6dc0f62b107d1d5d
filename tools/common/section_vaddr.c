#include "common/section_vaddr.h"

#include <inttypes.h>

#include "cli/messages.h"

const struct elf_section *base_section(const struct elf_layout *layout, const char *path,
                                       const char *name)
{
    struct error error;

    if (layout->type != ET_REL && name)
        cli_usage_error("--section: %s is linked, so its vaddrs are not relative to a section",
                        path);
    if (layout->type != ET_REL)
        return NULL;

    const struct elf_section *section = layout_find_section(layout, name ? name : ".text");

    if (!section || !(section->flags & SHF_ALLOC)) {
        error_set(&error, 0, "%s: has no allocated section %s; name one with --section", path,
                  name ? name : ".text");
        cli_fatal(&error);
    }
    return section;
}

bool vaddr_from_user(const struct elf_section *base, uint64_t typed, uint64_t *vaddr,
                     struct error *error)
{
    if (base && typed >= base->size)
        return FAIL(error, "0x%" PRIx64 " is past the end of %s; --section names another", typed,
                    base->name);

    *vaddr = base ? base->vaddr + typed : typed;
    return true;
}

struct user_vaddr vaddr_for_user(const struct elf_layout *layout, uint64_t vaddr)
{
    /* A symbol may stand at a section's very end. */
    for (size_t i = 0; layout->type == ET_REL && i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_ALLOC && vaddr - section->vaddr <= section->size)
            return (struct user_vaddr){vaddr - section->vaddr, section->name};
    }
    return (struct user_vaddr){vaddr, NULL};
}
