#include "elf/debug_sections.h"

const char *debug_section_name(enum debug_section section)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        ".debug_info",     ".debug_abbrev",   ".debug_str",     ".debug_str_offsets",
        ".debug_line",     ".debug_line_str", ".debug_addr",    ".debug_ranges",
        ".debug_rnglists", ".debug_cu_index", ".debug_types",   ".debug_frame",
        ".debug_loc",      ".debug_loclists", ".debug_aranges",
    };

    return names[section];
}

static bool has_name(const struct elf_section *section, const char *plain_name)
{
    struct text name = text_of(section->name);

    if (!text_take_prefix(&name, ".z") && !text_take_prefix(&name, "."))
        return false;
    return text_take_prefix(&name, plain_name + 1) && (name.size == 0 || text_is(name, ".dwo"));
}

static bool is_split_part(const struct elf_section *section)
{
    return text_ends_with(text_of(section->name), ".dwo");
}

static const struct elf_section *find(const struct elf_file *elf, enum debug_section section,
                                      bool split_only)
{
    const struct elf_section *found = NULL;

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *candidate = &elf->layout.sections[i];

        /* Type units sit in groups, or in a .dwo ahead of the real unit, under the same name. */
        if (!(candidate->flags & SHF_GROUP) && has_name(candidate, debug_section_name(section)) &&
            elf_section_bytes(elf, candidate).size && (!found || is_split_part(found)) &&
            (!split_only || is_split_part(candidate)))
            found = candidate;
    }
    return found;
}

const struct elf_section *elf_debug_section(const struct elf_file *elf, enum debug_section section)
{
    return find(elf, section, false);
}

const struct elf_section *elf_split_debug_section(const struct elf_file *elf,
                                                  enum debug_section section)
{
    return find(elf, section, section != DEBUG_CU_INDEX);
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return section->flags & SHF_COMPRESSED || text_starts_with(text_of(section->name), ".zdebug");
}

bool elf_has_dwarf(const struct elf_file *elf)
{
    return elf_debug_section(elf, DEBUG_INFO) && elf_debug_section(elf, DEBUG_LINE);
}
