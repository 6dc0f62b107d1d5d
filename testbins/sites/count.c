/*
 * Usage: count PROGRAM < LINES
 * Runs the program with a uprobe on each line's "OFFSET COPIES [SEMAPHORE]", and prints the sum of the
 * hits. The probes are on that one process, and end with this one. The exit status is 77 where the
 * machine does not permit them.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_PROBES 500

int main(int argc, char **argv)
{
    struct perf_event_attr probe = {.size = sizeof probe, .disabled = 1, .enable_on_exec = 1};
    FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    int events[MOST_PROBES], copies[MOST_PROBES], count = 0, gate[2], status;
    unsigned long long total = 0;
    char line[256];

    if (argc != 2 || pipe(gate) != 0)
        return 2;
    if (!type || fscanf(type, "%u", &probe.type) != 1)
        return 77;

    pid_t child = fork();

    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], line, 1) == 1 && freopen("/dev/null", "w", stdout))
            execv(argv[1], argv + 1);
        _exit(127);
    }

    for (; count < MOST_PROBES && fgets(line, sizeof line, stdin); count++) {
        unsigned long long semaphore = 0;

        if (sscanf(line, "%llx %d %llx", &probe.probe_offset, &copies[count], &semaphore) < 2)
            return 2;

        probe.uprobe_path = (uintptr_t)argv[1];
        probe.config = semaphore << 32;
        events[count] = syscall(SYS_perf_event_open, &probe, child, -1, -1, 0);
        if (events[count] < 0) {
            int cause = errno;

            perror("uprobe");
            return cause == EACCES || cause == EPERM || cause == ENOSYS ? 77 : 1;
        }
    }

    if (write(gate[1], "", 1) != 1 || waitpid(child, &status, 0) < 0 || status != 0)
        return 1;

    for (int i = 0; i < count; i++) {
        uint64_t hits;

        if (read(events[i], &hits, sizeof hits) != sizeof hits)
            return 1;
        total += hits * copies[i];
    }
    printf("%llu\n", total);
    return 0;
}
