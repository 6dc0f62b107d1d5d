/*
 * profile PID SAMPLES
 *
 * A sampling profiler. The kernel copies the registers and the stack of a process's main thread 99
 * times a second, and libelfbox unwinds them. It prints a folded stack for each sample, so
 * `profile PID 500 | sort | uniq -c | sort -n` shows where the time goes.
 * Build it with: cc profile.c $(pkg-config --cflags --libs elfbox) -o profile
 */
#include <elfbox.h>
#include <err.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The general registers, by their bits in asm/perf_regs.h. */
#if defined __x86_64__
#define REGISTERS UINT64_C(0xff01ff)
#elif defined __aarch64__
#define REGISTERS UINT64_C(0x1ffffffff)
#else
#define REGISTERS UINT64_C(0xffffffff)
#endif

#define RING_SIZE ((size_t)512 << 10)

static void print_outermost_first(const struct elfbox_frame *frame)
{
    if (frame && frame->inlined_into) {
        print_outermost_first(frame->inlined_into);
        putchar(';');
    }
    fputs(frame && frame->function ? frame->function : "[unknown]", stdout);
}

/* After its header, a sample has the registers' ABI, the registers, and the stack between two
 * sizes. */
static int print_sample(struct elfbox_space *process, const uint64_t *words)
{
    const uint64_t *stack = words + 2 + __builtin_popcountll(REGISTERS);
    struct elfbox_result *frames;

    if (words[1] == PERF_SAMPLE_REGS_ABI_NONE || stack[0] == 0)
        return 0;

    struct elfbox_sample sample = {
        .size = sizeof sample,
        .perf_mask = REGISTERS,
        .perf_registers = words + 2,
        .stack = stack + 1,
        .stack_size = stack[1 + stack[0] / 8],
    };

    if (elfbox_unwind(process, &sample, ELFBOX_SHORT_NAMES, &frames) != ELFBOX_OK)
        return 0;

    if (elfbox_result_status(frames, NULL) != ELFBOX_OK)
        fputs("[truncated];", stdout);

    for (size_t i = elfbox_result_count(frames); i-- > 0;) {
        print_outermost_first(elfbox_result_get(frames, i)->frame);
        putchar(i ? ';' : '\n');
    }

    elfbox_result_free(frames);
    return 1;
}

/* Returns how many samples it printed. */
static long drain(struct elfbox_space *process, struct perf_event_mmap_page *ring, long most)
{
    static uint64_t record[65536 / 8];
    const uint64_t *words = (const uint64_t *)((const char *)ring + ring->data_offset);
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    long printed = 0;

    while (ring->data_tail < head && printed < most) {
        size_t first = ring->data_tail % RING_SIZE / 8;
        struct perf_event_header header = *(const struct perf_event_header *)&words[first];

        /* A record may wrap around the end of the ring. */
        for (size_t i = 0; i < header.size / 8; i++)
            record[i] = words[(first + i) % (RING_SIZE / 8)];
        __atomic_store_n(&ring->data_tail, ring->data_tail + header.size, __ATOMIC_RELEASE);

        if (header.type == PERF_RECORD_SAMPLE)
            printed += print_sample(process, record);
    }
    return printed;
}

int main(int argc, char **argv)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq = 99,
        .freq = 1,
        .exclude_kernel = 1,
        .wakeup_events = 1,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = 16384,
    };
    struct elfbox_context *context;
    struct elfbox_space *process;

    if (argc != 3)
        errx(2, "usage: profile PID SAMPLES");

    uint32_t pid = (uint32_t)strtoul(argv[1], NULL, 10);
    long wanted = strtol(argv[2], NULL, 10);

    if (elfbox_context_new(NULL, &context) != ELFBOX_OK ||
        elfbox_space_open_pid(context, pid, NULL, &process) != ELFBOX_OK)
        errx(2, "%s", elfbox_context_error(context));

    struct pollfd samples = {(int)syscall(SYS_perf_event_open, &event, pid, -1, -1, 0), POLLIN, 0};

    if (samples.fd < 0)
        err(2, "perf_event_open");

    void *ring = mmap(NULL, (size_t)getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                      samples.fd, 0);

    if (ring == MAP_FAILED)
        err(2, "mmap");

    while (wanted > 0 && !(samples.revents & POLLHUP) && poll(&samples, 1, -1) > 0)
        wanted -= drain(process, ring, wanted);

    elfbox_context_free(context);
    return 0;
}
