/*
 * library batch|single FILE <VADDRS: names them with libelfbox, and reads every answer.
 * library unwind: prints the seconds that a stack of its own takes libelfbox, and then libdwfl.
 */
#include <elfbox.h>
#include <elfutils/libdwfl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MOST_VADDRS 1000000
#define DEPTH 30
#define WALKS 20000

static struct elfbox_context *context;

static void must(enum elfbox_status status)
{
    if (status != ELFBOX_OK)
        errx(1, "%s", elfbox_context_error(context));
}

/* scanf() would take as long as the lookups. */
static size_t read_vaddrs(uint64_t *vaddrs)
{
    static char text[1 << 16];
    uint64_t number = 0;
    size_t count = 0;

    for (ssize_t got; (got = read(STDIN_FILENO, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < got && count < MOST_VADDRS; i++) {
            if (text[i] == '\n')
                vaddrs[count++] = number;
            number = text[i] == '\n' || text[i] == 'x'
                         ? 0
                         : number << 4 | (unsigned)((text[i] & 15) + (text[i] >> 6) * 9);
        }
    }
    return count;
}

static void symbolize(const char *path, bool is_batch)
{
    static uint64_t vaddrs[MOST_VADDRS];
    size_t count = read_vaddrs(vaddrs);
    size_t step = is_batch ? count : 1;
    size_t frames = 0;
    struct elfbox_module *module;
    struct elfbox_result *result;

    must(elfbox_module_open(context, path, &module));
    for (size_t first = 0; first < count; first += step) {
        must(elfbox_module_symbolize(module, vaddrs + first, step, 0, &result));
        for (size_t i = 0; i < step; i++) {
            for (const struct elfbox_frame *frame = elfbox_result_get(result, i)->frame; frame;
                 frame = frame->inlined_into)
                frames += frame->line > 0;
        }
        elfbox_result_free(result);
    }
    printf("%zu\n", frames);
}

/* Unwinding: both get the same registers and the same copy of the stack. */

static struct {
    struct elfbox_register registers[2]; /* sp and the frame pointer */
    uint64_t pc;
    char stack[1 << 16];
    size_t size;
} captured;

static __attribute__((noinline)) void capture(int depth)
{
    ucontext_t saved;

    if (depth) {
        capture(depth - 1);
        __asm__ volatile("");
        return;
    }

    getcontext(&saved);
#if defined __x86_64__
    captured.registers[0] = (struct elfbox_register){7, (uint64_t)saved.uc_mcontext.gregs[REG_RSP]};
    captured.registers[1] = (struct elfbox_register){6, (uint64_t)saved.uc_mcontext.gregs[REG_RBP]};
    captured.pc = (uint64_t)saved.uc_mcontext.gregs[REG_RIP];
#elif defined __aarch64__
    captured.registers[0] = (struct elfbox_register){31, saved.uc_mcontext.sp};
    captured.registers[1] = (struct elfbox_register){29, saved.uc_mcontext.regs[29]};
    captured.pc = saved.uc_mcontext.regs[30];
#else
    errx(1, "only for x86-64 and arm64");
#endif
    captured.size = (uintptr_t)environ - captured.registers[0].value;
    memcpy(captured.stack, (char *)environ - captured.size, captured.size);
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each returns a sum of the frames' addresses. */
static uint64_t walk_with_elfbox(void *space)
{
    struct elfbox_sample sample = {sizeof sample,           captured.pc,
                                   captured.registers,      2,
                                   .stack = captured.stack, .stack_size = captured.size};
    struct elfbox_result *result;
    uint64_t sum = 0;

    must(elfbox_unwind(space, &sample, ELFBOX_NO_NAMES, &result));
    for (size_t i = 0, count = elfbox_result_count(result); i < count; i++)
        sum += elfbox_result_get(result, i)->address;
    elfbox_result_free(result);
    return sum;
}

static pid_t next_thread(Dwfl *dwfl, void *argument, void **thread)
{
    (void)dwfl, (void)argument;
    if (*thread)
        return 0;
    *thread = &captured;
    return 1;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    uint64_t offset = address - captured.registers[0].value;

    (void)dwfl, (void)argument;
    return offset <= captured.size - sizeof *word &&
           memcpy(word, captured.stack + offset, sizeof *word);
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    (void)argument;
    for (size_t i = 0; i < 2; i++)
        dwfl_thread_state_registers(thread, (int)captured.registers[i].number, 1,
                                    &captured.registers[i].value);
    dwfl_thread_state_register_pc(thread, captured.pc);
    return true;
}

static int add_frame(Dwfl_Frame *frame, void *sum)
{
    Dwarf_Addr pc = 0;

    dwfl_frame_pc(frame, &pc, NULL);
    *(uint64_t *)sum += pc;
    return DWARF_CB_OK;
}

static uint64_t walk_with_libdwfl(void *dwfl)
{
    uint64_t sum = 0;

    dwfl_getthread_frames(dwfl, 1, add_frame, &sum);
    return sum;
}

/* The first walk warms it up. */
static uint64_t print_time(uint64_t (*walk)(void *), void *argument)
{
    uint64_t sum = walk(argument);
    double started = seconds();

    for (int i = 0; i < WALKS; i++)
        walk(argument);
    printf("%.9f\n", (seconds() - started) / WALKS);
    return sum;
}

static void unwind(void)
{
    static const Dwfl_Callbacks files = {dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {next_thread, NULL, read_word, set_registers};
    Dwfl *dwfl = dwfl_begin(&files);
    struct elfbox_space *space;

    capture(DEPTH);
    must(elfbox_space_open_pid(context, (uint32_t)getpid(), NULL, &space));
    if (dwfl_linux_proc_report(dwfl, getpid()) != 0 || dwfl_report_end(dwfl, NULL, NULL) != 0 ||
        !dwfl_attach_state(dwfl, NULL, 1, &threads, NULL))
        errx(1, "%s", dwfl_errmsg(-1));

    uint64_t ours = print_time(walk_with_elfbox, space);

    if (print_time(walk_with_libdwfl, dwfl) != ours)
        errx(1, "the two stacks differ");
    dwfl_end(dwfl);
}

int main(int argc, char **argv)
{
    must(elfbox_context_new(NULL, &context));
    if (argc == 3)
        symbolize(argv[2], strcmp(argv[1], "batch") == 0);
    else
        unwind();
    elfbox_context_free(context);
    return 0;
}
