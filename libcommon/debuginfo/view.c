#include "debuginfo/view.h"

#include <stdlib.h>

#include "base/report.h"

#define NAME_SIZE 24

/* An ELF file of headers alone. Each section's data is then pointed at the real bytes. */
struct view_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + DEBUG_SECTION_COUNT];
    char names[1 + DEBUG_SECTION_COUNT][NAME_SIZE];
};

static void to_file_order(void *headers, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = headers, .d_type = type, .d_version = EV_CURRENT, .d_size = size};

    elf64_xlatetof(&data, &data, order);
}

/* What libdw gets of a section. We read the line tables and a package's index ourselves. */
static struct span shown_bytes(const struct debug_sections *sections, enum debug_section which)
{
    /* libdw refuses a file with neither lines nor entries, such as a dwz file of strings alone. */
    if (which == DEBUG_LINE)
        return (struct span){(const uint8_t *)"", 1};
    return which == DEBUG_CU_INDEX ? (struct span){0} : sections->bytes[which];
}

static struct view_image *make_image(const struct debug_sections *sections)
{
    struct view_image *image = must_calloc(1, sizeof *image);
    uint8_t order = sections->big_endian ? ELFDATA2MSB : ELFDATA2LSB;

    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct view_image, sections),
        .e_ehsize = sizeof image->header,
        .e_shentsize = sizeof image->sections[0],
        .e_shnum = COUNT_OF(image->sections),
        .e_shstrndx = 1,
    };

    image->sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct view_image, names),
        .sh_size = sizeof image->names,
    };

    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        const char *name = debug_section_name(i);

        memcpy(image->names[1 + i], name, strlen(name) + 1);
        image->sections[2 + i] = (Elf64_Shdr){
            .sh_name = shown_bytes(sections, i).size ? (uint32_t)(1 + i) * NAME_SIZE : 0,
            .sh_type = SHT_PROGBITS,
            .sh_size = 1,
        };
    }

    to_file_order(&image->header, sizeof image->header, ELF_T_EHDR, order);
    to_file_order(image->sections, sizeof image->sections, ELF_T_SHDR, order);
    return image;
}

static bool point_at(Elf_Data *data, struct span bytes)
{
    if (data) {
        data->d_buf = (void *)bytes.data;
        data->d_size = bytes.size;
    }
    return data != NULL;
}

__attribute__((noreturn)) static void on_out_of_memory(void)
{
    report_out_of_memory();
}

static bool begin(struct dwarf_view *view, const struct debug_sections *sections)
{
    view->sections = sections;
    view->image = make_image(sections);
    view->elf = elf_memory((char *)view->image, sizeof *view->image);

    for (size_t i = 0; view->elf && i < DEBUG_SECTION_COUNT; i++) {
        Elf_Scn *section = elf_getscn(view->elf, 2 + i);
        struct span bytes = shown_bytes(sections, i);

        /* Older versions of libdw ask for the one, and newer versions for the other. */
        if (bytes.size && !(point_at(elf_getdata(section, NULL), bytes) &&
                            point_at(elf_rawdata(section, NULL), bytes)))
            return false;
    }

    view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    if (view->dwarf)
        dwarf_new_oom_handler(view->dwarf, on_out_of_memory);
    return view->dwarf != NULL;
}

bool dwarf_view_open(struct dwarf_view *view, const struct debug_sections *sections,
                     struct error *error)
{
    const struct debug_sections *alt = sections->alt;

    *view = (struct dwarf_view){.alt = alt ? must_calloc(1, sizeof *view) : NULL};

    if (!begin(view, sections) || (alt && !begin(view->alt, alt))) {
        error_set(error, 0, "libdw cannot read it: %s", dwarf_errmsg(-1));
        dwarf_view_close(view);
        return false;
    }

    if (alt)
        dwarf_setalt(view->dwarf, view->alt->dwarf);
    return true;
}

void dwarf_view_close(struct dwarf_view *view)
{
    if (view->dwarf)
        dwarf_end(view->dwarf);
    if (view->elf)
        elf_end(view->elf);
    if (view->alt)
        dwarf_view_close(view->alt);

    free(view->alt);
    free(view->image);
    *view = (struct dwarf_view){0};
}
