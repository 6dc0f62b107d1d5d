/*
 * Unwind rules and the walker. The input is an ELF file, which is mapped whole; its last bytes
 * serve as the stack and the registers too.
 */
#include <sys/mman.h>

#include "debuginfo/frame_rules.h"
#include "fuzz.h"
#include "unwind/walk.h"

#define MOST_STARTS 48
#define MOST_FRAMES 200
#define STACK_ADDRESS 0x70000000
#define STACK_SIZE 1024

struct starts {
    uint64_t vaddrs[MOST_STARTS];
    size_t count;
};

static void note_range(void *argument, uint64_t start, uint64_t end)
{
    struct starts *starts = argument;

    if (starts->count < MOST_STARTS)
        starts->vaddrs[starts->count++] = start + (end - start) / 2;
}

/* What is saved for the cache gives the rows that the file gives. */
static void check_rules(const struct elf_file *elf, struct starts *starts)
{
    CLEANUP(buffer_deinit) struct buffer saved = {0};
    struct frame_rules *rules = frame_rules_open(elf);
    struct error error;

    frame_rules_add_debug_frame(rules, elf, 0, &error);
    frame_rules_visit(rules, note_range, starts);
    frame_rules_save(rules, &saved);

    struct frame_rules *loaded = frame_rules_load(buffer_span(&saved));

    FUZZ_REQUIRE(loaded);
    for (size_t i = 0; i < starts->count; i++) {
        struct frame_row row;
        struct frame_row again;

        if (frame_rules_find(rules, starts->vaddrs[i], &row))
            FUZZ_REQUIRE(frame_rules_find(loaded, starts->vaddrs[i], &again) &&
                         again.start == row.start && again.cfa.kind == row.cfa.kind);
    }

    frame_rules_close(loaded);
    frame_rules_close(rules);
}

static void walk_from(struct walk_start start, uint64_t pc)
{
    const struct unwind_abi *abi = start.target.arch->unwind;
    struct cursor words = cursor_over(start.stack.bytes, start.target.big_endian);
    struct registers registers = {0};
    struct walk walk;
    struct error error;

    for (unsigned i = 0; i < REGISTER_PC; i++)
        register_set(&registers, i, cursor_uint(&words, start.target.is_64 ? 8 : 4));
    register_set(&registers, abi->sp, STACK_ADDRESS);
    register_set(&registers, abi->fp, STACK_ADDRESS + 64);
    register_set(&registers, REGISTER_PC, pc);

    start.registers = &registers;
    walk_init(&walk, &start);
    for (size_t depth = 0; depth < MOST_FRAMES && walk_next(&walk); depth++)
        FUZZ_REQUIRE(depth == 0 || walk.site->rule.is_exact ||
                     walk.site->rule.kind != SITE_NOT_CODE);

    if (walk.end != WALK_GOES_ON && walk.end != WALK_COMPLETE)
        walk_explain(&walk, &error);
}

static void map_code(struct space *space, const struct elf_layout *layout, const char *path)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_X)
            space_add_mapping(space,
                              (struct mapping){segment->vaddr & -4096,
                                               segment->vaddr + segment->memory_size,
                                               segment->offset & -4096, .name = text_of(path)});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {data, size};
    struct starts starts = {0};
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open_span(input, "input", &error);

    if (!elf || !elf->arch->unwind)
        return 0;
    check_rules(elf, &starts);

    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.offline = true, .no_cache = true, .symbols_only = true}};
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", descriptor);
    AUTO_FREE struct site_cache *cache = must_calloc(1, sizeof *cache);
    AUTO_SPACE struct space *space = space_create(&context, "input");
    struct walk_start start = {cache, space, {elf->arch, elf->is_64, elf->big_endian}};

    FUZZ_REQUIRE(file_write_all(descriptor, data, size));
    map_code(space, &elf->layout, path);
    start.stack =
        (struct memory_window){STACK_ADDRESS, span_from(input, size - MIN_OF(size, STACK_SIZE))};

    for (size_t i = 0; i < starts.count; i++)
        walk_from(start, starts.vaddrs[i]);
    return 0;
}
