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
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-prof/reading.h"
#include "elf-prof/report.h"
#include "module/rules.h"
#include "profile/flame_graph.h"
#include "profile/folded.h"
#include "profile/pprof.h"

static struct {
    const char *svg, *pprof, *title;
    bool json, folded, top, annotate, full_names, samples;
    struct call_tree_style style;
} settings;

static struct output_file svg_file, pprof_file;

static const struct option_spec options[] = {
    {"svg", 0, "FILE", "write a flame graph", .string = &settings.svg},
    {"pprof", 0, "FILE", "write a gzipped pprof profile", .string = &settings.pprof},
    {"json", 0, NULL, "print one object a sample, in time order", .flag = &settings.json},
    {"folded", 0, NULL, "print folded stacks, even to a terminal", .flag = &settings.folded},
    {"top", 0, NULL, "print the hottest functions, even to a pipe", .flag = &settings.top},
    {"title", 0, "TEXT", "the flame graph's title", .string = &settings.title},
    {"periods", 0, NULL, "add up the samples' periods, even where they are equal",
     .flag = &settings.style.periods},
    {"samples", 0, NULL, "count the samples, even where their periods differ",
     .flag = &settings.samples},
    {"lines", 0, NULL, "add :LINE to each name", .flag = &settings.style.lines},
    {"annotate", 0, NULL, "add _[k], _[i] and _[j] to kernel, inlined and JIT frames",
     .flag = &settings.annotate},
    {"full-names", 0, NULL, "keep parameters and template arguments", .flag = &settings.full_names},
    {0},
};

static const struct command command = {
    .name = "elf-prof",
    .summary = "Turn a recording by perf into folded stacks, a flame graph or a pprof profile.",
    .usage = (const char *const[]){"[FILE... | -]", "--svg OUT [FILE...]", "--pprof OUT [FILE...]",
                                   "--json [FILE...]", NULL},
    .options =
        (const struct option_spec *const[]){options, reading_options, perf_map_option,
                                            frame_options, symbols_only_option, search_options,
                                            cache_options, jobs_option, NULL},
};

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static void check_usage(void)
{
    int to_output = settings.json + settings.folded + settings.top +
                    is_standard_output(settings.svg) + is_standard_output(settings.pprof);

    if (settings.samples && settings.style.periods)
        cli_usage_error("give only one of --samples and --periods");
    if (to_output > 1 || (settings.json && (settings.svg || settings.pprof)))
        cli_usage_error("--json stands alone, and only one format can go to standard output");

    if (to_output == 0 && !settings.svg && !settings.pprof)
        *(isatty(STDOUT_FILENO) && !settings.annotate ? &settings.top : &settings.folded) = true;
}

static void prepare_outputs(const char *const *paths, size_t count)
{
    name_reading_inputs(paths, count);
    output_file_prepare(&svg_file, "--svg", settings.svg);
    output_file_prepare(&pprof_file, "--pprof", settings.pprof);
}

/* A pipe does not tell us that perf failed: it only ends early, or brings no samples. */
static void write_file(const struct output_file *file, const struct profile *profile,
                       const struct buffer *contents)
{
    struct error error;

    if (profile->samples == 0 && has_read_pipe && file->has_earlier) {
        error_set(&error, 0, "%s: left as it was, since there are no samples", file->path);
        cli_fail(&error);
    } else if (profile->damage.message[0] && has_read_pipe) {
        output_file_write_partial(file, buffer_span(contents));
    } else {
        output_file_write(file, buffer_span(contents));
    }
}

static void write_flame_graph(const struct profile *profile, struct call_tree_style style)
{
    const char *event = profile->event ? profile->event : "no samples";
    AUTO_FREE char *title = must_format("%s: %s", profile->name, event);
    const char *unit = profile_unit(profile, style.periods);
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
    const char *const *paths =
        path ? (const char *const *)operands.items : (const char *[]){"perf.data"};
    size_t path_count = MAX_OF(operands.count, 1);
    static struct profile profile;

    check_usage();
    frame_settings.short_names = !settings.full_names;
    settings.style.naming = (struct naming){shown_name, frame_settings.no_inlines};

    reading_request.visit = settings.json ? print_sample : NULL;
    prepare_outputs(paths, path_count);
    if (settings.json)
        start_json();

    read_recordings(&profile, paths, path_count);
    settings.style.periods |= profile.is_weighted && !settings.samples;

    if (settings.svg)
        write_flame_graph(&profile, settings.style);
    if (settings.pprof)
        write_pprof(&profile, settings.style);
    if (settings.folded || settings.top)
        print_tree(&profile, settings.style, path);

    print_summary(&profile, settings.style.periods);
    module_store_all_rules(&command_context);
    profile_deinit(&profile);
    context_deinit(&command_context);
    return command_finish();
}
