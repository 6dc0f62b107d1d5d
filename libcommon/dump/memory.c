#include "dump/memory.h"

#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/report.h"
#include "dump/vmcoreinfo.h"

#define CACHED_BLOCKS 256

/* A read takes a page table of each level, and those must not evict one another. */
#define BLOCKS_IN_SET 8

#define X86_START_KERNEL_MAP UINT64_C(0xffffffff80000000)
#define ENTRY_PRESENT 1
#define X86_HUGE_PAGE 0x80
#define ARM64_NOT_BLOCK 2

#define BITS_BELOW(count) ((UINT64_C(1) << (count)) - 1)

struct cached_block {
    uint64_t number; /* plus one */
    uint64_t last_use;
    enum page_state state;
};

/* The block's slot, or else the least recently used one of its set. */
static size_t slot_for(const struct dump_memory *memory, uint64_t number)
{
    size_t sets = CACHED_BLOCKS / BLOCKS_IN_SET;
    size_t first = (number ^ number / sets) % sets * BLOCKS_IN_SET;
    size_t oldest = first;

    for (size_t slot = first; slot < first + BLOCKS_IN_SET; slot++) {
        if (memory->cache[slot].number == number + 1)
            return slot;
        if (memory->cache[slot].last_use < memory->cache[oldest].last_use)
            oldest = slot;
    }
    return oldest;
}

/* The bytes from a physical address to the end of its block. They last until the next call. */
static enum page_state physical_from(struct dump_memory *memory, uint64_t address,
                                     struct span *bytes)
{
    size_t size = memory->file.block_size;
    uint64_t number = address / size;
    size_t slot = slot_for(memory, number);
    struct cached_block *cached = &memory->cache[slot];
    uint8_t *block = memory->cached_bytes + slot * size;

    if (cached->number != number + 1)
        *cached = (struct cached_block){
            number + 1, .state = dump_file_read_block(&memory->file, number, block)};

    cached->last_use = ++memory->cache_uses;
    *bytes = (struct span){block + address % size, size - address % size};
    return cached->state;
}

/* Page tables */

static uint64_t frame_of_entry(const struct page_tables *tables, uint64_t entry)
{
    uint64_t frame = entry & tables->frame_mask;

    if (!tables->has_52_bits)
        return frame;
    return frame | (tables->page_bits == 16 ? (entry >> 12 & 0xf) << 48 : (entry >> 8 & 3) << 50);
}

static enum page_state translate(struct dump_memory *memory, uint64_t address, uint64_t *physical)
{
    const struct page_tables *tables = &memory->tables;
    bool is_x86 = memory->file.machine == EM_X86_64;
    unsigned step = tables->page_bits - 3;
    unsigned shift =
        tables->page_bits + (tables->address_bits - 1 - tables->page_bits) / step * step;
    uint64_t table = tables->root;

    /* The kernel has the top of the address space. */
    if (~address >> (tables->address_bits - is_x86))
        return PAGE_UNMAPPED;

    for (;; shift -= step) {
        uint64_t index = (address & BITS_BELOW(tables->address_bits)) >> shift & BITS_BELOW(step);
        struct span bytes;
        enum page_state state = physical_from(memory, table + 8 * index, &bytes);
        struct cursor cursor = cursor_over(bytes, false);

        if (state != PAGE_READ)
            return state;

        uint64_t entry = cursor_u64(&cursor);

        if (!(entry & ENTRY_PRESENT))
            return PAGE_UNMAPPED;

        table = frame_of_entry(tables, entry);
        if (shift == tables->page_bits ||
            (is_x86 ? entry & X86_HUGE_PAGE : !(entry & ARM64_NOT_BLOCK))) {
            *physical = (table & ~BITS_BELOW(shift)) | (address & BITS_BELOW(shift));
            return PAGE_READ;
        }
    }
}

static bool find_x86_tables(struct text info, struct page_tables *tables)
{
    uint64_t root;
    uint64_t base;
    uint64_t has_five_levels;
    uint64_t encryption_bit;

    vmcoreinfo_number(info, "NUMBER(pgtable_l5_enabled)", &has_five_levels);
    vmcoreinfo_number(info, "NUMBER(sme_mask)", &encryption_bit);

    if (!(vmcoreinfo_number(info, "SYMBOL(init_top_pgt)", &root) ||
          vmcoreinfo_number(info, "SYMBOL(init_level4_pgt)", &root)) ||
        !vmcoreinfo_number(info, "NUMBER(phys_base)", &base))
        return false;

    *tables =
        (struct page_tables){root - X86_START_KERNEL_MAP + base, 12, has_five_levels ? 57 : 48,
                             BITS_BELOW(52) & ~BITS_BELOW(12) & ~encryption_bit};
    return true;
}

static bool find_arm64_tables(struct text info, struct page_tables *tables)
{
    uint64_t root;
    uint64_t image_offset;
    uint64_t page_size;
    uint64_t bits;
    uint64_t unused_bits;

    if (!vmcoreinfo_number(info, "SYMBOL(swapper_pg_dir)", &root) ||
        !vmcoreinfo_number(info, "NUMBER(kimage_voffset)", &image_offset) ||
        !vmcoreinfo_number(info, "NUMBER(VA_BITS)", &bits) ||
        !vmcoreinfo_number(info, "PAGESIZE", &page_size))
        return false;

    /* A 52-bit kernel on an older processor drops a level, unless its pages are 64 KiB. */
    if (page_size != 65536 && vmcoreinfo_number(info, "NUMBER(TCR_EL1_T1SZ)", &unused_bits))
        bits = 64 - unused_bits;
    if ((page_size != 4096 && page_size != 16384 && page_size != 65536) || bits < 36 || bits > 52)
        return false;

    bool has_lpa2 = page_size != 65536 && bits == 52;

    *tables = (struct page_tables){root - image_offset, (unsigned)__builtin_ctzll(page_size),
                                   (unsigned)bits, BITS_BELOW(has_lpa2 ? 50 : 48) & -page_size,
                                   has_lpa2 || page_size == 65536};
    return true;
}

static bool use_info(struct dump_memory *memory, struct text info)
{
    memory->info = info;
    return (memory->file.machine == EM_X86_64 ? find_x86_tables
                                              : find_arm64_tables)(info, &memory->tables);
}

/* Opening */

/* True when the page tables that the text leads to have its release in the kernel's utsname. */
static bool describes_this_memory(struct dump_memory *memory, struct text info)
{
    struct text release = vmcoreinfo_text(info, "OSRELEASE");
    char names[3 * 65 + 8];
    uint64_t address;

    return use_info(memory, info) && vmcoreinfo_number(info, "SYMBOL(init_uts_ns)", &address) &&
           dump_read(memory, address, names, sizeof names) && release.size &&
           memmem(names, sizeof names, release.data, release.size);
}

/* A hypervisor passes VMCOREINFO on only when it is set up to. The kernel keeps it in a page. */
static bool search_for_info(struct dump_memory *memory, struct error *error)
{
    struct dump_file *file = &memory->file;
    AUTO_FREE uint8_t *block = must_alloc(file->block_size);
    uint64_t most_blocks = file->stream.identity.size / 16;

    for (uint64_t number = 0;
         most_blocks-- && (number = dump_file_next_block(file, number)) < file->block_count;
         number++) {
        report_progress("searching the dump for VMCOREINFO", number, file->block_count);
        if (dump_file_read_block(file, number, block) != PAGE_READ)
            continue;

        for (size_t at = 0; at < file->block_size; at += 4096) {
            struct text info = span_padded_string((struct span){block + at, file->block_size - at});

            if (!text_starts_with(info, "OSRELEASE=") || !describes_this_memory(memory, info))
                continue;
            if (file->vmcoreinfo.size && !text_equal(info, buffer_text(&file->vmcoreinfo)))
                return FAIL(
                    error,
                    "%s: has no VMCOREINFO note, and its memory holds the kernels of several boots",
                    file->stream.path);

            file->vmcoreinfo.size = 0;
            buffer_add_text(&file->vmcoreinfo, info);
        }
    }

    report_progress_end();
    return file->vmcoreinfo.size ||
           FAIL(error,
                "%s: has no VMCOREINFO, so it is not a dump of Linux, or is of a kernel built "
                "without CONFIG_CRASH_CORE or CONFIG_VMCORE_INFO",
                file->stream.path);
}

bool dump_memory_open(struct dump_memory *memory, const char *path, struct error *error)
{
    struct dump_file *file = &memory->file;

    *memory = (struct dump_memory){0};
    if (!dump_file_open(file, path, error))
        return false;

    memory->cache = must_calloc(CACHED_BLOCKS, sizeof *memory->cache);
    memory->cached_bytes = must_alloc(CACHED_BLOCKS * file->block_size);

    /* Page tables can show one page many times over. No kernel's tables pack this well. */
    memory->table_budget = 256 * MIN_OF(file->stream.identity.size, LIMIT_DUMP_TABLE);

    if (file->vmcoreinfo.size == 0 && !search_for_info(memory, error))
        return false;

    struct span info = buffer_span(&file->vmcoreinfo);

    info.size = MIN_OF(info.size, 65536);
    return use_info(memory, span_padded_string(info)) ||
           FAIL_UNSUPPORTED(error,
                            "%s: its VMCOREINFO does not lead to the page tables; it is damaged, "
                            "or the kernel is older than 4.14",
                            path);
}

void dump_memory_deinit(struct dump_memory *memory)
{
    free(memory->cache);
    free(memory->cached_bytes);
    dump_file_deinit(&memory->file);
}

/* Reading */

/* Some of the memory from this address on, or nothing. It lasts until the next read. */
static struct span virtual_from(struct dump_memory *memory, uint64_t address)
{
    uint64_t page_size = UINT64_C(1) << memory->tables.page_bits;
    struct span bytes = {0};
    uint64_t physical;
    enum page_state state = translate(memory, address, &physical);

    if (state == PAGE_READ)
        state = physical_from(memory, physical, &bytes);
    if (state == PAGE_READ)
        return (struct span){bytes.data, MIN_OF(bytes.size, page_size - address % page_size)};

    memory->failure = state;
    memory->failed_address = address;
    return (struct span){0};
}

bool dump_read(struct dump_memory *memory, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0, got; done < size; done += got) {
        struct span some = virtual_from(memory, address + done);

        if (!some.data)
            return false;

        got = MIN_OF(some.size, size - done);
        memcpy((uint8_t *)bytes + done, some.data, got);
    }
    return true;
}

bool dump_read_number(struct dump_memory *memory, uint64_t address, size_t size, uint64_t *value)
{
    uint64_t stored = 0;
    bool is_read = dump_read(memory, address, &stored, size);

    *value = is_read ? le64toh(stored) : 0;
    return is_read;
}

bool dump_read_table(struct dump_memory *memory, uint64_t address, uint64_t size,
                     struct buffer *out)
{
    out->size = 0;
    if (size > MIN_OF(memory->table_budget, LIMIT_DUMP_TABLE)) {
        memory->failure = PAGE_DAMAGED;
        memory->failed_address = address;
        return false;
    }

    memory->table_budget -= size;
    if (!dump_read(memory, address, buffer_room(out, size), size))
        return false;

    out->size = size;
    return true;
}

bool dump_read_string(struct dump_memory *memory, uint64_t address, char *string, size_t size)
{
    bool is_read = true;

    memset(string, 0, size);
    for (size_t done = 0; is_read && done + 1 < size && (done == 0 || string[done - 1]);) {
        struct span some = virtual_from(memory, address + done);
        size_t room = MIN_OF(some.size, size - 1 - done);
        size_t length = some.data ? strnlen((const char *)some.data, room) : 0;

        is_read = some.data != NULL;
        if (length)
            memcpy(string + done, some.data, length);
        done += length + (length < room);
    }
    return is_read;
}

void dump_explain_failure(const struct dump_memory *memory, struct error *error)
{
    static const char *const causes[] = {
        [PAGE_READ] = "is not what it should be",
        [PAGE_UNMAPPED] = "is not mapped",
        [PAGE_LEFT_OUT] = "is not in the dump",
        [PAGE_CUT_OFF] = "is not in the dump, which was cut short",
        [PAGE_DAMAGED] = "is damaged in the dump",
        [PAGE_NO_CODEC] = "cannot be unpacked",
    };

    error_set(error, 0, "the memory at 0x%" PRIx64 " %s", memory->failed_address,
              causes[memory->failure]);
}

bool dump_fail_reading(const struct dump_memory *memory, const char *what, struct error *error)
{
    struct error cause;

    dump_explain_failure(memory, &cause);
    return FAIL(error, "%s: %s cannot be read: %s", memory->file.stream.path, what, cause.message);
}
