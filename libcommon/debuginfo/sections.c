#include "debuginfo/sections.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/decompress.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "debuginfo/relocate.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */

/* A header that claims more than the formats can give is lying. */
#define BEST_ZLIB_RATIO 1032
#define BEST_ZSTD_RATIO 44000

#define OLDEST_DWARF 2
#define NEWEST_DWARF 5

#define WORTH_THREADS ((size_t)256 << 10)

#define POPULATE_WRITE 23 /* MADV_POPULATE_WRITE, which glibc 2.34 lacks */
#define POPULATE_PIECE ((size_t)8 << 20)
#define USUAL_RATIO 16 /* a header that claims more gets no memory before the data bears it out */

/* Mapped rather than allocated, for huge pages: faulting in 4 KiB ones rivals inflating. */
static uint8_t *own_memory(struct span *owned, size_t size, struct error *error)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED) {
        error_set_errno(error, "cannot unpack");
        return NULL;
    }

    madvise(memory, size, MADV_HUGEPAGE);
    *owned = (struct span){memory, size};
    return memory;
}

struct packed_section {
    struct span bytes;
    enum compression compression;
};

/* Reads the header, and makes room. */
static bool start_inflating(const struct elf_file *elf, const struct elf_section *section,
                            struct packed_section *found, struct span *owned, struct error *error)
{
    struct cursor cursor = elf_cursor(elf, elf_section_bytes(elf, section));
    uint32_t type = ELFCOMPRESS_ZLIB;
    uint64_t size;

    if (section->flags & SHF_COMPRESSED) {
        type = cursor_u32(&cursor);
        cursor_skip(&cursor, elf->is_64 ? 4 : 0);
        size = elf_read_word(elf, &cursor);
        elf_read_word(elf, &cursor); /* alignment */
    } else {
        cursor.big_endian = true;
        cursor_skip(&cursor, strlen("ZLIB"));
        size = cursor_u64(&cursor);
    }

    struct span packed = cursor_span(&cursor, cursor_left(&cursor));
    bool is_zstd = type == COMPRESS_ZSTD;

    if (type != ELFCOMPRESS_ZLIB && !is_zstd)
        return FAIL_UNSUPPORTED(error, "compression type %u is not supported", type);
    if (size > LIMIT_UNPACKED_SIZE || size > SIZE_MAX / 2)
        return FAIL(error, "unpacks to more than the limit of %d GiB",
                    (int)(LIMIT_UNPACKED_SIZE >> 30));
    if (cursor.failed || size / (is_zstd ? BEST_ZSTD_RATIO : BEST_ZLIB_RATIO) > packed.size)
        return FAIL(error, "corrupt compression header");

    *found = (struct packed_section){packed, is_zstd ? COMPRESSION_ZSTD : COMPRESSION_ZLIB};
    return size == 0 || own_memory(owned, size, error);
}

struct load {
    struct debug_sections *sections;
    const struct elf_file *elf;
    const struct elf_section *headers[DEBUG_SECTION_COUNT];
    struct packed_section packed[DEBUG_SECTION_COUNT];
    struct span to_populate;
    struct error errors[DEBUG_SECTION_COUNT];
    bool failed[DEBUG_SECTION_COUNT];
};

static bool load_section(struct load *load, size_t which, struct error *error)
{
    const struct elf_section *section = load->headers[which];
    struct span *bytes = &load->sections->bytes[which];
    struct span *owned = &load->sections->owned[which];

    *bytes = elf_section_bytes(load->elf, section);

    if (elf_section_is_compressed(section)) {
        const struct packed_section *packed = &load->packed[which];

        if (owned->size && !decompress_exactly(packed->compression, packed->bytes,
                                               (uint8_t *)owned->data, owned->size, error))
            return false;
        *bytes = *owned;
    }

    const struct elf_section *relocations = debug_relocations_for(load->elf, section);

    if (!relocations || !bytes->data || bytes->size == 0)
        return true;

    if (!owned->data) {
        uint8_t *copy = own_memory(owned, bytes->size, error);

        if (!copy)
            return false;
        memcpy(copy, bytes->data, bytes->size);
        *bytes = *owned;
    }
    return relocate_debug_section(load->elf, relocations, (uint8_t *)owned->data, owned->size,
                                  error);
}

/* One section takes far longest, and a third of that goes to the kernel's clearing of pages. */
static void populate(struct span memory)
{
    for (size_t at = 0; at + POPULATE_PIECE < memory.size; at += POPULATE_PIECE)
        madvise((void *)(memory.data + at), POPULATE_PIECE, POPULATE_WRITE);
}

/* The entries come first. Then one thread gets their memory ready, and goes on to the others. */
static void load_task(void *context, size_t task, unsigned worker)
{
    struct load *load = context;
    size_t which = task == 0 ? DEBUG_INFO : task - 1;

    (void)worker;
    if (task == DEBUG_INFO + 1)
        populate(load->to_populate);
    else if (load->headers[which] && !load->failed[which])
        load->failed[which] = !load_section(load, which, &load->errors[which]);
}

/* libdw 0.188 trusts a string section to end in a NUL. */
static void end_at_last_nul(struct span *strings)
{
    while (strings->size && strings->data[strings->size - 1] != '\0')
        strings->size--;
}

const struct elf_section *debug_section_in_set(const struct elf_file *elf, unsigned set,
                                               enum debug_section which)
{
    if (!(set >> which & 1))
        return NULL;
    return set >> DEBUG_SECTION_COUNT & 1 ? elf_split_debug_section(elf, which)
                                          : elf_debug_section(elf, which);
}

bool debug_sections_load(struct debug_sections *sections, const struct elf_file *elf,
                         unsigned wanted, struct error *error)
{
    AUTO_FREE struct load *load = must_calloc(1, sizeof *load);
    uint64_t packed_size = 0;

    *sections = (struct debug_sections){.big_endian = elf->big_endian};
    load->sections = sections;
    load->elf = elf;

    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        load->headers[i] = debug_section_in_set(elf, wanted, i);
        if (!load->headers[i] || !elf_section_is_compressed(load->headers[i]))
            continue;

        packed_size += load->headers[i]->size;
        load->failed[i] = !start_inflating(elf, load->headers[i], &load->packed[i],
                                           &sections->owned[i], &load->errors[i]);
    }

    if (sections->owned[DEBUG_INFO].size / USUAL_RATIO <= load->packed[DEBUG_INFO].bytes.size)
        load->to_populate = sections->owned[DEBUG_INFO];

    parallel_for_if(packed_size >= WORTH_THREADS, DEBUG_SECTION_COUNT + 1, load_task, load);

    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (load->failed[i]) {
            error_set(error, load->errors[i].code, "%s: %s", debug_section_name(i),
                      load->errors[i].message);
            debug_sections_deinit(sections);
            return false;
        }
    }

    end_at_last_nul(&sections->bytes[DEBUG_STR]);
    end_at_last_nul(&sections->bytes[DEBUG_LINE_STR]);
    return true;
}

bool debug_sections_load_alt(struct debug_sections *sections, const struct elf_file *alt,
                             unsigned wanted, struct error *error)
{
    sections->alt = alt ? must_calloc(1, sizeof *sections->alt) : NULL;
    return !alt || debug_sections_load(sections->alt, alt, wanted, error);
}

void debug_sections_deinit(struct debug_sections *sections)
{
    if (sections->alt)
        debug_sections_deinit(sections->alt);
    free(sections->alt);

    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (sections->owned[i].data)
            munmap((void *)sections->owned[i].data, sections->owned[i].size);
    }
    *sections = (struct debug_sections){0};
}

bool dwarf_version_check(unsigned version, struct error *error)
{
    if (version == NEWEST_DWARF + 1)
        return FAIL_UNSUPPORTED(error, "DWARF version %u is not supported", version);
    return (version >= OLDEST_DWARF && version <= NEWEST_DWARF) ||
           FAIL(error, "unknown DWARF version %u", version);
}

struct cursor dwarf_take_unit(struct cursor *section, unsigned *offset_size)
{
    uint64_t size = cursor_u32(section);

    *offset_size = size == UINT32_MAX ? 8 : 4;
    if (size == UINT32_MAX)
        size = cursor_u64(section);
    return cursor_over(cursor_span(section, size), section->big_endian);
}
