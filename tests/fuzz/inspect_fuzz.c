/*
 * What is read from a process's own memory: Python's frames, last words, locks and faults. The
 * input is that memory, at MEMORY. It starts with a kind, a siginfo and one thread's registers.
 */
#include <sys/mman.h>

#include "base/readable_name.h"
#include "fuzz.h"
#include "inspect/death.h"
#include "inspect/survey.h"

#define MEMORY UINT64_C(0x10000)
#define INFO_AT 8
#define INFO_SIZE 32
#define REGISTERS_AT 40
#define REGISTERS_SIZE 216
#define STATUS_HEAD_SIZE 112

#define STACK (MEMORY + 0x100)
#define FRAME_SIZE UINT64_C(0x100)
#define FRAME_COUNT 3
#define RUNTIME (STACK + FRAME_COUNT * FRAME_SIZE)

static void add_note(struct buffer *notes, uint32_t type, const void *bytes, uint32_t size)
{
    buffer_add(notes, &(Elf64_Nhdr){sizeof "CORE", size, type}, sizeof(Elf64_Nhdr));
    buffer_add(notes, "CORE\0\0\0", 8);
    buffer_add(notes, bytes, size);
}

/* The memory is there twice: writable, and at twice the address as a file's constants. */
static void write_core(int descriptor, const uint8_t *data, size_t size)
{
    static const struct {
        uint64_t numbers[5];
        char name[8];
    } files = {{1, 1, 2 * MEMORY, 3 * MEMORY}, "/gone"};
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    uint8_t status[STATUS_HEAD_SIZE + REGISTERS_SIZE] = {[12] = data[INFO_AT], [32] = 7};

    memcpy(status + STATUS_HEAD_SIZE, data + REGISTERS_AT, REGISTERS_SIZE);
    add_note(&notes, NT_PRSTATUS, status, sizeof status);
    add_note(&notes, NT_SIGINFO, data + INFO_AT, INFO_SIZE);
    add_note(&notes, NT_FILE, &files, sizeof files);

    uint64_t start = sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Phdr);
    Elf64_Ehdr header = {"\177ELF\2\1\1",
                         ET_CORE,
                         EM_X86_64,
                         EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_ehsize = sizeof header,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = 3};
    Elf64_Phdr segments[] = {
        {PT_NOTE, 0, start, 0, 0, notes.size},
        {PT_LOAD, PF_R | PF_W, start + notes.size, MEMORY, 0, size, MEMORY},
        {PT_LOAD, PF_R, start + notes.size, 2 * MEMORY, 0, size, MEMORY},
    };

    FUZZ_REQUIRE(file_write_all(descriptor, &header, sizeof header) &&
                 file_write_all(descriptor, segments, sizeof segments) &&
                 file_write_all(descriptor, notes.data, notes.size) &&
                 file_write_all(descriptor, data, size));
}

static void read_python(struct space *space, const struct stack *stack, unsigned minor)
{
    CLEANUP(python_deinit) struct python python = {space, .runtime = RUNTIME};
    CLEANUP(script_deinit) struct script script = {0};

    if (!python_layout_of(&python.layout, space, RUNTIME, minor))
        return;

    python_read_threads(&python);
    python_frames_of(&python, stack, &script);
    for (size_t i = 0; i < script.count; i++)
        FUZZ_REQUIRE(script.items[i].depth < FRAME_COUNT && script.items[i].source);
}

static void read_last_words(struct space *space, const struct stack *stack, const char *function)
{
    struct call_name calls[] = {{0, 0, function}, {1, 0, "runtime.sigpanic"}};
    struct death death = {space, stack, .registers = stack->thread.registers,
                          .calls = {calls, COUNT_OF(calls)}};
    CLEANUP(crash_deinit) struct crash crash = {0};
    CLEANUP(buffer_deinit) struct buffer readable = {0};

    FUZZ_REQUIRE(explain_go_panic(&crash, &death) || explain_exception(&crash, &death) ||
                 explain_rust_panic(&crash, &death) || !crash.text);

    add_readable_name(&readable, text_of(crash.text));
    add_readable_path(&readable, text_of(crash.text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const diers[] = {"runtime.gopanic", "runtime.throw", "__cxa_throw",
                                        "rust_panic"};

    if (size < REGISTERS_AT + REGISTERS_SIZE || size > MEMORY)
        return 0;

    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true}};
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", descriptor);
    struct error error;

    write_core(descriptor, data, size);

    AUTO_SPACE struct space *space =
        space_open(&context, &(struct space_request){.core = path}, &error);
    CLEANUP(survey_deinit) struct survey survey = {0};

    FUZZ_REQUIRE(space && survey_read(&survey, space, &(struct survey_request){0}, &error));

    struct stack_frame frames[FRAME_COUNT] = {0};
    struct stack stack = {survey.stacks.items->thread, {frames, FRAME_COUNT}};
    unsigned kind = data[0] % (5 + COUNT_OF(diers));

    for (size_t i = 0; i < FRAME_COUNT; i++)
        frames[i] = (struct stack_frame){{2 * MEMORY + i}, .sp = STACK + i * FRAME_SIZE};

    if (kind < 5)
        read_python(space, &stack, 10 + kind);
    else
        read_last_words(space, &stack, diers[kind - 5]);
    return 0;
}
