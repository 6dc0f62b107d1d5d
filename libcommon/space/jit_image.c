#include "space/jit_image.h"

#include <stdlib.h>

#include "base/report.h"
#include "debuginfo/cfi.h"
#include "elf/elf_file.h"
#include "module/rules.h"
#include "space/state.h"

struct image {
    size_t holders;
    struct context *context;
    struct elf_file *elf;

    struct module *module; /* opened on first need; or NULL */
    bool was_opened;

    /* An ET_REL file's own .eh_frame is not relocated, but the process has a copy that is. */
    struct buffer loaded_table;
    struct cfi cfi;
};

struct code_section {
    struct image *image;
    uint64_t bias; /* from the image's vaddrs to addresses */
};

static struct module *module_of(struct image *image)
{
    struct module_origin origin = {image->elf->path, .bytes = image->elf->bytes};
    struct error error;

    if (!image->was_opened && !(image->module = module_load(image->context, &origin, &error)))
        report_warning("%s", error.message);
    image->was_opened = true;
    return image->module;
}

static void symbolize(void *state, uint64_t address, struct resolution *resolution)
{
    const struct code_section *section = state;
    struct module *module = module_of(section->image);
    struct error ignored;

    if (module && module_symbolize(module, address - section->bias, resolution, &ignored)) {
        resolution->symbol.vaddr += section->bias;
    } else {
        resolution->symbol = (struct index_symbol){0};
        resolution->frame_count = 0;
    }
}

static bool find_row(void *state, uint64_t address, struct frame_row *row)
{
    const struct code_section *section = state;
    struct image *image = section->image;

    /* Any other file has its run-time addresses as its vaddrs. */
    if (image->elf->layout.type != ET_REL)
        return module_of(image) && module_find_row(image->module, address, row);
    return cfi_find_row(&image->cfi, address, row);
}

static void release_image(struct image *image)
{
    if (--image->holders)
        return;

    module_release(image->module);
    cfi_deinit(&image->cfi);
    buffer_deinit(&image->loaded_table);
    elf_file_close(image->elf);
    free(image);
}

static void close_section(void *state)
{
    release_image(((struct code_section *)state)->image);
    free(state);
}

/* As the compiler wrote it: the layout of an ET_REL file has made-up vaddrs in its place. */
static uint64_t section_address(const struct elf_file *elf, const struct elf_section *section)
{
    size_t number = (size_t)(section - elf->layout.sections);
    struct cursor cursor = elf_cursor(elf, elf->bytes);

    cursor_seek(&cursor,
                elf->is_64 ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
    cursor_seek(&cursor, elf_read_word(elf, &cursor));
    cursor_skip(&cursor, elf->is_64 ? number * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_addr)
                                    : number * sizeof(Elf32_Shdr) + offsetof(Elf32_Shdr, sh_addr));
    return elf_read_word(elf, &cursor);
}

static void find_unwind_table(struct image *image, struct space *space)
{
    const struct elf_file *elf = image->elf;
    const struct elf_section *section = layout_find_section(&elf->layout, ".eh_frame");

    if (!section || elf->layout.type != ET_REL || !elf->arch->unwind)
        return;

    /* A table that was never loaded, as V8's, has whole addresses in it. */
    struct frame_table table = {section_address(elf, section), elf_section_bytes(elf, section)};

    if (table.vaddr) {
        space_append_source(space, table.vaddr, table.bytes.size, &image->loaded_table);
        table.bytes = buffer_span(&image->loaded_table);
    }
    image->cfi = (struct cfi){{elf->arch, elf->is_64, elf->big_endian}, RULES_EH_FRAME, table};
}

static void add_section(struct jit_code *code, struct image *image,
                        const struct elf_section *section)
{
    static const struct module_kind kind = {symbolize, find_row, close_section};
    uint64_t address = section_address(image->elf, section);
    struct code_section *details = must_alloc(sizeof *details);

    *details = (struct code_section){image, address - section->vaddr};
    if (address && jit_code_add(code, (struct jit_function){0, address, section->size,
                                                            .kind = &kind, .details = details}))
        image->holders++;
    else
        free(details);
}

bool jit_image_add(struct jit_code *code, struct space *space, struct buffer *bytes,
                   struct error *error)
{
    struct elf_file *elf = elf_file_open_buffer(bytes, code->object.path, error);

    if (!elf)
        return false;

    struct image *image = must_alloc(sizeof *image);

    *image = (struct image){1, space->context, elf};
    module_set_machine(code->object.module, elf->layout.machine);
    find_unwind_table(image, space);

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *section = &elf->layout.sections[i];

        if (section->flags & SHF_EXECINSTR && section->flags & SHF_ALLOC)
            add_section(code, image, section);
    }

    release_image(image);
    return true;
}
