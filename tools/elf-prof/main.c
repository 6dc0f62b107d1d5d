/* elf-prof: from perf.data to folded stacks, a flame graph, a pprof profile or JSON. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/output_file.h"
#include "commands.h"
#include "common/frame_cells.h"
#include "common/id_options.h"
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-prof/report.h"
#include "module/rules.h"
#include "profile/flame_graph.h"
#include "profile/folded.h"
#include "profile/pprof.h"

#define NS_PER_SECOND UINT64_C(1000000000)

/* As seconds, this would be three centuries. */
#define LEAST_BARE_NS (10 * NS_PER_SECOND)

static struct profile_request request = {&command_context, .end_ns = UINT64_MAX};

static struct {
    const char *svg, *pprof, *title;
    bool json, folded, top, annotate, full_names;
    struct call_tree_style style;
    struct chosen_ids pids, threads;
} settings;

static struct output_file svg_file, pprof_file;

static void add_pids(const char *list)
{
    choose_ids(&settings.pids, "--pid", list);
}

static void add_threads(const char *list)
{
    choose_ids(&settings.threads, "--thread", list);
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

    if (!parse_time(text_trim(text_take_field(&rest, ',')), &request.start_ns) ||
        !parse_time(text_trim(rest), &request.end_ns) || request.start_ns > request.end_ns)
        cli_usage_error("--time: '%s' is not START,END in seconds, as perf script prints them",
                        range);
}

static const struct option_spec options[] = {
    {"svg", 0, "FILE", "write a flame graph", .string = &settings.svg},
    {"pprof", 0, "FILE", "write a gzipped pprof profile", .string = &settings.pprof},
    {"json", 0, NULL, "print one object a sample, in time order", .flag = &settings.json},
    {"folded", 0, NULL, "print folded stacks, even to a terminal", .flag = &settings.folded},
    {"top", 0, NULL, "print the hottest functions, even to a pipe", .flag = &settings.top},
    {"title", 0, "TEXT", "the flame graph's title", .string = &settings.title},
    {"periods", 0, NULL, "add up the samples' periods, not their number",
     .flag = &settings.style.periods},
    {"lines", 0, NULL, "add :LINE to each name", .flag = &settings.style.lines},
    {"annotate", 0, NULL, "add _[k], _[i] and _[j] to kernel, inlined and JIT frames",
     .flag = &settings.annotate},
    {"full-names", 0, NULL, "keep parameters and template arguments", .flag = &settings.full_names},
    {"event", 0, "NAME", "this event (default: the first that has samples)",
     .string = &request.event},
    {"pid", 'p', "PID", "only this process (repeatable)", .action = add_pids},
    {"thread", 0, "TID", "only this thread (repeatable)", .action = add_threads},
    {"time", 0, "START,END", "only these seconds; either may be left out", .action = set_times},
    {"vmlinux", 0, "FILE", "the kernel's image", .string = &request.vmlinux},
    {"kallsyms", 0, "FILE", "the kernel's symbols: a copy of /proc/kallsyms, or a System.map",
     .string = &request.kallsyms},
    {0},
};

static const struct command command = {
    .name = "elf-prof",
    .summary = "Turn a recording by perf into folded stacks, a flame graph or a pprof profile.",
    .usage = (const char *const[]){"[FILE | -]", "--svg OUT [FILE]", "--pprof OUT [FILE]",
                                   "--json [FILE]", NULL},
    .options = (const struct option_spec *const[]){options, perf_map_option, frame_options,
                                                   symbols_only_option, search_options,
                                                   cache_options, jobs_option, NULL},
};

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static void check_usage(struct operands operands)
{
    int to_output = settings.json + settings.folded + settings.top +
                    is_standard_output(settings.svg) + is_standard_output(settings.pprof);

    if (operands.count > 1)
        cli_usage_error("%s: give one recording", operands.items[1]);
    if (to_output > 1 || (settings.json && (settings.svg || settings.pprof)))
        cli_usage_error("--json stands alone, and only one format can go to standard output");

    if (to_output == 0 && !settings.svg && !settings.pprof)
        *(isatty(STDOUT_FILENO) && !settings.annotate ? &settings.top : &settings.folded) = true;
}

static void prepare_outputs(void)
{
    const char *inputs[] = {request.path, request.vmlinux, request.kallsyms, request.perf_map};

    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        output_files_add_input(inputs[i]);

    output_file_prepare(&svg_file, "--svg", settings.svg);
    output_file_prepare(&pprof_file, "--pprof", settings.pprof);
}

static bool is_from_pipe(void)
{
    struct stat status;

    return stat(strcmp(request.path, "-") == 0 ? "/dev/stdin" : request.path, &status) == 0 &&
           !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A pipe does not tell us that perf failed: it only ends early, or brings no samples. */
static void write_file(const struct output_file *file, const struct profile *profile,
                       const struct buffer *contents)
{
    struct error error;

    if (profile->samples == 0 && is_from_pipe() && file->has_earlier) {
        error_set(&error, 0, "%s: left as it was, since there are no samples", file->path);
        cli_fail(&error);
    } else if (profile->damage.message[0] && is_from_pipe()) {
        output_file_write_partial(file, buffer_span(contents));
    } else {
        output_file_write(file, buffer_span(contents));
    }
}

static void write_flame_graph(const struct profile *profile, struct call_tree_style style)
{
    const char *event = profile->event ? profile->event : "no samples";
    AUTO_FREE char *title = must_format("%s: %s", profile->name, event);
    const char *unit = !style.periods ? "samples" : profile->counts_time ? "ns" : "events";
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(buffer_deinit) struct buffer svg = {0};

    style.has_kinds = true;
    call_tree_build(&tree, profile, &style);
    flame_graph_write(&tree, settings.title ? settings.title : title, unit, &svg);
    write_file(&svg_file, profile, &svg);
}

static void write_pprof(const struct profile *profile, struct call_tree_style style)
{
    CLEANUP(buffer_deinit) struct buffer packed = {0};

    pprof_write(profile, &style.naming, style.periods, &packed);
    write_file(&pprof_file, profile, &packed);
}

static void print_tree(const struct profile *profile, struct call_tree_style style,
                       const char *path)
{
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    style.is_folded = settings.folded;
    style.has_kinds = settings.folded && settings.annotate;
    call_tree_build(&tree, profile, &style);

    if (settings.folded)
        folded_write(&tree, output_buffer(), output_end_record);
    else
        print_hottest(profile, &tree, path);
}

int elf_prof_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    const char *path = operands.count ? operands.items[0] : NULL;
    static struct profile profile;
    struct error error;

    check_usage(operands);
    frame_settings.short_names = !settings.full_names;
    settings.style.naming = (struct naming){shown_name, frame_settings.no_inlines};

    request.path = path ? path : "perf.data";
    request.perf_map = given_perf_map;
    request.pids = (struct id_list){settings.pids.items, settings.pids.count};
    request.threads = (struct id_list){settings.threads.items, settings.threads.count};
    request.visit = settings.json ? print_sample : NULL;
    prepare_outputs();
    if (settings.json)
        start_json();

    if (!profile_read(&profile, &request, &error))
        cli_fatal(&error);

    if (settings.svg)
        write_flame_graph(&profile, settings.style);
    if (settings.pprof)
        write_pprof(&profile, settings.style);
    if (settings.folded || settings.top)
        print_tree(&profile, settings.style, path);

    print_summary(&profile);
    module_store_all_rules(&command_context);
    profile_deinit(&profile);
    context_deinit(&command_context);
    return command_finish();
}
