/* USDT probes, from the notes that <sys/sdt.h> leaves. Stripping keeps them. */
#include <fnmatch.h>
#include <stdlib.h>

#include "elf/notes.h"
#include "sites/table.h"

#define NOTE_STAPSDT 3

struct probe_search {
    const struct elf_file *elf;
    const struct elf_section *base;
    const char *provider, *probe;
    struct site_list *list;
    size_t note_count, damaged_count;
};

/* The probes of code that the linker dropped may keep their notes. */
static bool is_in_code(const struct elf_file *elf, uint64_t vaddr)
{
    const struct elf_section *section = layout_section_at(&elf->layout, vaddr);

    return section && section->flags & SHF_EXECINSTR;
}

static void read_probe(struct probe_search *search, struct span description)
{
    const struct elf_file *elf = search->elf;
    struct cursor cursor = elf_cursor(elf, description);
    uint64_t vaddr = elf_read_word(elf, &cursor);
    uint64_t linked_base = elf_read_word(elf, &cursor);
    uint64_t semaphore = elf_read_word(elf, &cursor);
    struct text provider = cursor_string(&cursor);
    struct text probe = cursor_string(&cursor);
    struct text arguments = cursor_string(&cursor);
    struct arena *texts = &search->list->texts;

    /* prelink moves the sections and not the notes, which say where one of them was. */
    uint64_t shift = search->base && linked_base ? search->base->vaddr - linked_base : 0;

    search->note_count++;
    search->damaged_count += cursor.failed;

    if (!cursor.failed && fnmatch(search->provider, provider.data, 0) == 0 &&
        fnmatch(search->probe, probe.data, 0) == 0 && is_in_code(elf, vaddr + shift))
        *ARRAY_PUSH(search->list) = (struct site){
            .vaddr = vaddr + shift,
            .kind = SITE_IS_USDT,
            .copies = 1,
            .provider = arena_copy(texts, provider),
            .probe = arena_copy(texts, probe),
            .arguments = arena_copy(texts, arguments),
            .semaphore = semaphore ? semaphore + shift : 0,
        };
}

static void read_notes(struct probe_search *search, const struct elf_section *section)
{
    struct cursor cursor = elf_cursor(search->elf, elf_section_bytes(search->elf, section));
    struct note note;

    while (note_next(&cursor, 4, &note))
        if (note.type == NOTE_STAPSDT && text_is(note.owner, "stapsdt"))
            read_probe(search, note.description);
}

static void explain(const struct probe_search *search, struct error *remark)
{
    if (search->damaged_count)
        error_set(remark, 0, "%zu of the probes' notes are damaged", search->damaged_count);
    else if (search->elf->layout.section_count == 0)
        error_set(remark, 0, "it has no section headers, and so no USDT notes");
    else if (search->note_count == 0)
        error_set(remark, 0, "it has no USDT probes");
    else if (search->list->count == 0)
        error_set(remark, 0, "no such probe; 'usdt:*:*' lists them");
}

bool find_probe_sites(struct module *module, const struct site_spec *spec, struct site_list *list,
                      struct error *error)
{
    const struct elf_file *runtime = module_runtime_file(module);
    AUTO_ELF struct elf_file *own = runtime ? NULL : module_open_own_file(module, error);
    AUTO_FREE char *provider = text_copy(spec->provider);
    AUTO_FREE char *probe = text_copy(spec->name);
    const struct elf_file *elf = runtime ? runtime : own;

    if (!elf)
        return false;
    if (elf->layout.type == ET_REL) {
        error_set(&list->remark, 0, "USDT probes have no place until the file is linked");
        return true;
    }

    struct probe_search search = {elf, layout_find_section(&elf->layout, ".stapsdt.base"), provider,
                                  probe, list};

    for (size_t i = 0; i < elf->layout.section_count; i++)
        if (elf->layout.sections[i].type == SHT_NOTE)
            read_notes(&search, &elf->layout.sections[i]);

    explain(&search, &list->remark);
    return elf_file_check_unchanged(elf, error);
}
