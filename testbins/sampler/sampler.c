/*
 * Usage: sampler stacks.bpf.o COMMAND...
 * Runs the command, and prints its stacks for `elf-sym --frames --stacks`. The exit status is 77
 * where the machine does not permit that.
 */
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int print_stack(void *context, void *data, size_t size)
{
    const struct bpf_stack_build_id *frames = data;

    /* Where the kernel found no ID, it is all zeros and `offset` is the address. */
    for (size_t i = 0; i < size / sizeof *frames; i++) {
        for (int j = 0; j < BPF_BUILD_ID_SIZE; j++)
            printf("%02x", frames[i].build_id[j]);
        printf(" %llx\n", frames[i].offset);
    }
    putchar('\n');
    return 0;
}

int main(int argc, char **argv)
{
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = 1000000};
    struct bpf_object *object = argc > 2 ? bpf_object__open(argv[1]) : NULL;

    if (!object)
        return 2;
    if (bpf_object__load(object) != 0)
        return 77;

    pid_t child = fork();

    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }

    int event = syscall(SYS_perf_event_open, &clock, child, -1, -1, 0);
    struct ring_buffer *ring =
        ring_buffer__new(bpf_object__find_map_fd_by_name(object, "stacks"), print_stack, NULL, NULL);

    if (event < 0 || !ring ||
        !bpf_program__attach_perf_event(bpf_object__next_program(object, NULL), event)) {
        wait(NULL);
        return 77;
    }

    while (waitpid(child, NULL, WNOHANG) == 0)
        ring_buffer__poll(ring, 50);
    ring_buffer__consume(ring);
    return 0;
}
