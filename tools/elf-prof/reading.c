#include "elf-prof/reading.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output_file.h"
#include "common/id_options.h"
#include "common/space_options.h"

#define NS_PER_SECOND UINT64_C(1000000000)

/* As seconds, this would be three centuries. */
#define LEAST_BARE_NS (10 * NS_PER_SECOND)

struct profile_request reading_request = {&command_context, .end_ns = UINT64_MAX};

bool has_read_pipe;

static struct chosen_ids pids, threads, cpus;

static void add_pids(const char *list)
{
    choose_ids(&pids, "--pid", list);
}

static void add_threads(const char *list)
{
    choose_ids(&threads, "--thread", list);
}

static void add_cpus(const char *list)
{
    choose_ids(&cpus, "--cpu", list);
    if (cpus.names.count)
        cli_usage_error("--cpu: '%s' is not a number, or a list of them", list);
}

/* Seconds, as perf script prints them, or the nanoseconds of --json. An empty one changes nothing.
 */
static bool parse_time(struct text text, uint64_t *ns)
{
    uint64_t whole;

    if (text.size == 0)
        return true;
    if (!text_take_decimal(&text, &whole) || (whole >= LEAST_BARE_NS && text.size))
        return false;

    *ns = whole < LEAST_BARE_NS ? whole * NS_PER_SECOND : whole;
    if (!text_take_prefix(&text, "."))
        return text.size == 0;

    for (uint64_t unit = NS_PER_SECOND / 10; text.size && (unsigned)(text.data[0] - '0') < 10;
         unit /= 10) {
        *ns += unit * (uint64_t)(text.data[0] - '0');
        text = text_skip(text, 1);
    }
    return text.size == 0;
}

static void set_times(const char *range)
{
    struct text rest = text_of(range);

    if (!parse_time(text_trim(text_take_field(&rest, ',')), &reading_request.start_ns) ||
        !parse_time(text_trim(rest), &reading_request.end_ns) ||
        reading_request.start_ns > reading_request.end_ns)
        cli_usage_error("--time: '%s' is not START,END in seconds, as perf script prints them",
                        range);
}

const struct option_spec reading_options[] = {
    {"event", 0, "NAME", "this event (default: the first that has samples)",
     .string = &reading_request.event},
    {"off-cpu", 0, NULL, "weigh each stack by the time that it then waited",
     .flag = &reading_request.off_cpu},
    {"pid", 'p', "PID", "only this process, by number or name (repeatable)", .action = add_pids},
    {"thread", 0, "TID", "only this thread, by number or name (repeatable)", .action = add_threads},
    {"comm", 0, "NAME", "only threads of this name (repeatable)",
     .list = &reading_request.commands},
    {"cpu", 0, "N", "only this processor (repeatable)", .action = add_cpus},
    {"time", 0, "START,END", "only these seconds; either may be left out", .action = set_times},
    {"vmlinux", 0, "FILE", "the kernel's image", .string = &reading_request.vmlinux},
    {"kallsyms", 0, "FILE", "the kernel's symbols: a copy of /proc/kallsyms, or a System.map",
     .string = &reading_request.kallsyms},
    {0},
};

void name_reading_inputs(const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        output_files_add_input(paths[i]);

    output_files_add_input(reading_request.vmlinux);
    output_files_add_input(reading_request.kallsyms);
    output_files_add_input(given_perf_map);
}

static bool is_pipe(const char *path)
{
    struct stat status;

    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
           !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void note_interrupt(int signal)
{
    static const char note[] = "\nelf-prof: reading what was recorded; Ctrl-C again gives it up\n";
    int saved = errno;

    (void)signal;
    if (write(STDERR_FILENO, note, sizeof note - 1) < 0)
        errno = saved;
}

/* Ctrl-C reaches the whole pipeline. perf then flushes and ends, and the pipe kept no file. */
static void outlast_one_interrupt(void)
{
    struct sigaction action;

    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
        return;

    action = (struct sigaction){.sa_handler = note_interrupt,
                                .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
}

void read_recordings(struct profile *profile, const char *const *paths, size_t count)
{
    struct profile_request request = reading_request;
    struct error error;

    request.paths = paths;
    request.path_count = count;
    request.perf_map = given_perf_map;
    request.pids = (struct id_list){pids.items, pids.count, pids.names};
    request.threads = (struct id_list){threads.items, threads.count, threads.names};
    request.cpus = (struct id_list){cpus.items, cpus.count};

    for (size_t i = 0; i < count; i++)
        has_read_pipe |= is_pipe(paths[i]);
    if (has_read_pipe)
        outlast_one_interrupt();

    if (!profile_read(profile, &request, &error))
        cli_fatal(&error);
}
