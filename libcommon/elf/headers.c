#include "elf/headers.h"

#include <gelf.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/map.h"

/* Far enough from 0 that no vaddr in an ET_REL file looks like the mark of discarded code. */
#define FIRST_MADE_UP_VADDR 0x10000

/* Many sections might share one long name, and each would get a copy. */
#define LONGEST_RANKED_NAME 1024

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static void end_handle(Elf **handle)
{
    elf_end(*handle);
}

static bool fits(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
    return size == 0 || span_part(elf->bytes, offset, size).data;
}

static void read_segments(struct elf_file *elf, Elf *handle, const GElf_Ehdr *header)
{
    struct elf_layout *layout = &elf->layout;
    size_t count;

    if (elf_getphdrnum(handle, &count) != 0)
        count = 0;
    layout->segments = must_calloc(count, sizeof *layout->segments);

    for (GElf_Phdr in; layout->segment_count < count; layout->segment_count++) {
        if (!gelf_getphdr(handle, (int)layout->segment_count, &in))
            break;

        layout->segments[layout->segment_count] = (struct elf_segment){
            in.p_type, in.p_flags, in.p_offset, in.p_vaddr, in.p_filesz, in.p_memsz, in.p_align,
        };
    }

    if (header->e_phnum != PN_XNUM && layout->segment_count < header->e_phnum)
        elf->truncated = true;
}

/* The names are copied, so that each stays terminated whatever happens to the file. */
static void copy_section_names(struct elf_file *elf, Elf *handle)
{
    size_t number;
    GElf_Shdr table;

    if (elf_getshdrstrndx(handle, &number) == 0 && number != SHN_UNDEF &&
        gelf_getshdr(elf_getscn(handle, number), &table)) {
        struct span names = span_part(elf->bytes, table.sh_offset, table.sh_size);

        buffer_add(&elf->section_names, names.data, names.size);
    }
    buffer_add_char(&elf->section_names, '\0');
}

static void read_sections(struct elf_file *elf, Elf *handle, const GElf_Ehdr *header)
{
    struct elf_layout *layout = &elf->layout;
    size_t count;

    if (header->e_shoff == 0 || elf_getshdrnum(handle, &count) != 0)
        count = 0;
    layout->sections = must_calloc(count, sizeof *layout->sections);
    if (count)
        copy_section_names(elf, handle);

    for (GElf_Shdr in; layout->section_count < count; layout->section_count++) {
        if (!gelf_getshdr(elf_getscn(handle, layout->section_count), &in))
            break;

        layout->sections[layout->section_count] = (struct elf_section){
            .name =
                in.sh_name < elf->section_names.size ? elf->section_names.data + in.sh_name : "",
            .type = in.sh_type,
            .link = in.sh_link,
            .info = in.sh_info,
            .flags = in.sh_flags,
            .vaddr = in.sh_addr,
            .offset = in.sh_offset,
            .size = in.sh_size,
            .align = in.sh_addralign,
        };

        /* The first is no section, and patchelf leaves rubbish in that of a Go program. */
        if (layout->section_count > 0 && in.sh_type != SHT_NULL && in.sh_type != SHT_NOBITS &&
            !fits(elf, in.sh_offset, in.sh_size))
            elf->truncated = true;
    }

    /* libelf opens a file that was cut short as one without sections. */
    if (header->e_shoff != 0 && layout->section_count == 0)
        elf->truncated = true;
}

static void make_up_vaddrs(struct elf_layout *layout)
{
    uint64_t next = FIRST_MADE_UP_VADDR;

    for (size_t i = 0; i < layout->section_count; i++) {
        struct elf_section *section = &layout->sections[i];

        section->vaddr = section->flags & SHF_ALLOC ? next : 0;

        /* The gap keeps the end of one section from being the start of the next. */
        if (section->flags & SHF_ALLOC)
            next = (next + section->size + 16) & ~UINT64_C(15);
    }
}

/*
 * In an ET_REL file a place is a section's name and a distance, so names must differ. The first
 * that is not empty keeps the name, and each of the others gets its rank among them: .text#2.
 */
static void tell_namesakes_apart(struct elf_file *elf)
{
    struct elf_layout *layout = &elf->layout;
    CLEANUP(text_map_deinit) struct text_map counts = {0};

    for (int empty = 0; empty <= 1; empty++) {
        for (size_t i = 0; i < layout->section_count; i++) {
            struct elf_section *section = &layout->sections[i];

            if (!(section->flags & SHF_ALLOC) || (section->size == 0) != empty)
                continue;

            struct text name = {section->name, strnlen(section->name, LONGEST_RANKED_NAME)};
            uint64_t rank = name.size < LONGEST_RANKED_NAME ? ++*text_map_insert(&counts, name) : 1;
            AUTO_FREE char *ranked = rank > 1 ? must_format("%s#%" PRIu64, name.data, rank) : NULL;

            if (ranked)
                section->name = arena_copy(&elf->ranked_names, text_of(ranked)).data;
        }
    }
}

static bool is_debug_only(const struct elf_layout *layout)
{
    bool left_out = false;

    for (size_t i = 0; i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_EXECINSTR && section->type != SHT_NOBITS && section->size)
            return false;

        /* A library of data alone has no code to leave out, but it has read-only tables. */
        left_out |= section->type == SHT_NOBITS && section->size &&
                    (section->flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC;
    }
    return left_out;
}

/* objcopy --only-keep-debug shrinks and moves the segments; eu-strip -f keeps them as they were. */
static bool segments_were_rewritten(const struct elf_layout *layout)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];
        bool always_filled =
            segment->type == PT_DYNAMIC ||
            (segment->type == PT_LOAD && (segment->flags & PF_X || !(segment->flags & PF_W)));

        if (always_filled && segment->file_size != segment->memory_size)
            return true;
    }
    return layout->segment_count == 0;
}

/* Stripping can leave others, such as PT_RISCV_ATTRIBUTES, pointing past the end. */
static bool segments_fit(const struct elf_file *elf)
{
    for (size_t i = 0; i < elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &elf->layout.segments[i];

        if ((segment->type == PT_LOAD || segment->type == PT_NOTE) &&
            !fits(elf, segment->offset, segment->file_size))
            return false;
    }
    return true;
}

bool elf_read_headers(struct elf_file *elf, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct elf_layout *layout = &elf->layout;
    GElf_Ehdr header;

    pthread_once(&once, start_libelf);

    CLEANUP(end_handle) Elf *handle = elf_memory((char *)elf->bytes.data, elf->bytes.size);

    if (!handle || elf_kind(handle) != ELF_K_ELF || !gelf_getehdr(handle, &header))
        return FAIL(error, "%s: truncated or malformed ELF header", elf->path);

    elf->is_64 = header.e_ident[EI_CLASS] == ELFCLASS64;
    elf->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    elf->flags = header.e_flags;
    elf->entry = header.e_entry;
    elf->arch = arch_for_machine(header.e_machine);
    layout->type = header.e_type;
    layout->machine = header.e_machine;

    read_segments(elf, handle, &header);
    read_sections(elf, handle, &header);

    if (layout->type == ET_REL) {
        make_up_vaddrs(layout);
        tell_namesakes_apart(elf);
    }

    elf->debug_only = is_debug_only(layout);
    layout->offsets_rewritten = elf->debug_only && segments_were_rewritten(layout);

    elf->truncated |= layout->section_count == 0 && !segments_fit(elf);
    return true;
}
