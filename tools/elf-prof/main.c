/* elf-prof: from perf.data to a table, a call tree, folded stacks, a graph, pprof or JSON. */
#include <stdlib.h>
#include <unistd.h>

#include "base/escape.h"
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
#include "elf-prof/tables.h"
#include "module/rules.h"
#include "profile/flame_graph.h"
#include "profile/flame_page.h"
#include "profile/folded.h"
#include "profile/pprof.h"

#define USUAL_RECORDING "perf.data"

static struct {
    const char *svg, *html, *pprof, *title;
    const char *base, *callers, *callees, *sort;
    bool folded, top, annotate, full_names, samples, periods;
    struct table_request table;
} settings;

static struct output_file svg_file, html_file, pprof_file;

static void add_columns(const char *list)
{
    parse_table_columns(&settings.table, list);
}

static void set_row_count(const char *given)
{
    uint64_t count = 0;

    if (strcmp(given, "all") != 0 && !text_parse_decimal(text_of(given), &count))
        cli_usage_error("--rows: '%s' is not a whole number, or all", given);
    settings.table.most_rows = count && count < ALL_ROWS ? (size_t)count : ALL_ROWS;
}

static const struct option_spec options[] = {
    {"top", 0, NULL, "print the hottest functions, even to a pipe", .flag = &settings.top},
    {"by", 0, "KEY,...",
     "a row for each command, pid, thread, cpu, module, function, line or address (repeatable; "
     "default: module,function)",
     .action = add_columns},
    {"sort", 0, "self|total", "order the rows by this column (default: self)",
     .string = &settings.sort},
    {"rows", 'n', "N", "print this many rows, or all", .action = set_row_count},
    {"callers", 0, "NAME", "print where this function was called from",
     .string = &settings.callers},
    {"callees", 0, "NAME", "print what this function called", .string = &settings.callees},
    {"base", 0, "FILE", "show what changed since this recording", .string = &settings.base},
    {"html", 0, "FILE", "write a page to explore the profile in", .string = &settings.html},
    {"svg", 0, "FILE", "write a flame graph", .string = &settings.svg},
    {"pprof", 0, "FILE", "write a gzipped pprof profile", .string = &settings.pprof},
    {"folded", 0, NULL, "print folded stacks, even to a terminal", .flag = &settings.folded},
    {"json", 0, NULL, "print an object for each row, or alone for each sample",
     .flag = &settings.table.json},
    {"title", 0, "TEXT", "the title of the page or the flame graph", .string = &settings.title},
    {"periods", 0, NULL, "add up the samples' periods, even where they are equal",
     .flag = &settings.periods},
    {"samples", 0, NULL, "count the samples, even where their periods differ",
     .flag = &settings.samples},
    {"lines", 0, NULL, "add :LINE to each name", .flag = &settings.table.adds_lines},
    {"annotate", 0, NULL, "add _[k], _[i] and _[j] to kernel, inlined and JIT frames",
     .flag = &settings.annotate},
    {"full-names", 0, NULL, "keep parameters and template arguments", .flag = &settings.full_names},
    {"input", 'i', "FILE", "a recording, as perf names one (repeatable)",
     .action = option_as_operand},
    {0},
};

static const struct command command = {
    .name = "elf-prof",
    .summary = "Show where the time went in a recording by perf.",
    .examples =
        (const struct command_example[]){
            {"The hottest functions", "perf record --call-graph dwarf ./app && elf-prof --top"},
            {"A flame graph and a table, to open in a browser", "elf-prof --html profile.html"},
            {"Where a function was called from", "elf-prof --callers malloc"},
            {"What changed between two recordings", "elf-prof --top --base before.data after.data"},
            {0},
        },
    .usage = (const char *const[]){"[--top] [--by KEY,...] [--sort self|total] [-n N] [FILE...]",
                                   "--callers NAME | --callees NAME [FILE...]",
                                   "--html OUT | --svg OUT | --pprof OUT [FILE...]",
                                   "--folded | --json [FILE...]", "--base BEFORE [AFTER...]", NULL},
    .options =
        (const struct option_spec *const[]){options, reading_options, perf_map_option,
                                            frame_options, symbols_only_option, search_options,
                                            cache_options, jobs_option, NULL},
    .runs_without_arguments = true,
};

/* What was asked for */

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool writes_files(void)
{
    return settings.svg || settings.html || settings.pprof;
}

static const char *followed_function(void)
{
    return settings.callers ? settings.callers : settings.callees;
}

static bool prints_samples(void)
{
    return settings.table.json && !settings.top && !followed_function();
}

/* An option that only the table has asks for the table. */
static void choose_output(void)
{
    const struct table_request *table = &settings.table;

    settings.top |= table->column_count || settings.sort ||
                    (!followed_function() && (table->most_rows || (table->json && settings.base)));

    int count = prints_samples() + settings.folded + settings.top + !!settings.callers +
                !!settings.callees + is_standard_output(settings.svg) +
                is_standard_output(settings.html) + is_standard_output(settings.pprof);

    if (count > 1 && settings.top && (table->column_count || settings.sort || table->most_rows))
        cli_usage_error("--by, --sort and -n ask for the table of --top, and only one format can "
                        "go to standard output");
    if (count > 1 || (prints_samples() && writes_files()))
        cli_usage_error("only one format can go to standard output, and the samples of --json "
                        "stand alone");

    if (count == 0 && !writes_files())
        *(isatty(STDOUT_FILENO) && !settings.annotate ? &settings.top : &settings.folded) = true;
}

static void check_usage(void)
{
    settings.table.sorts_by_total = settings.sort && strcmp(settings.sort, "total") == 0;

    if (settings.sort && !settings.table.sorts_by_total && strcmp(settings.sort, "self") != 0)
        cli_usage_error("--sort: '%s' is not self or total; --by chooses the rows", settings.sort);
    if (settings.samples && settings.periods)
        cli_usage_error("give only one of --samples and --periods");
    if (settings.base && settings.pprof)
        cli_usage_error("--pprof holds one profile: write two, and compare them with pprof's "
                        "-diff_base");
}

static unsigned table_keys(void)
{
    unsigned keys = 0;

    for (size_t i = 0; i < settings.table.column_count; i++)
        keys |= settings.table.columns[i];
    return keys;
}

/* The views */

static void build_tree(struct call_tree *tree, const struct profile_set *set,
                       struct call_tree_style style)
{
    style.naming = (struct naming){shown_name, frame_settings.no_inlines};
    style.keys |= settings.table.adds_lines ? BY_LINE : 0;
    call_tree_build(tree, set, &style);
}

/* A pipe does not tell us that perf failed: it only ends early, or brings no samples. */
static void write_file(const struct output_file *file, const struct profile_set *set,
                       const struct buffer *contents)
{
    const struct profile *profile = set->profiles[AFTER];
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

static char *make_title(const struct profile_set *set)
{
    const struct profile *after = set->profiles[AFTER];
    const struct profile *before = set->profiles[BEFORE];

    if (settings.title)
        return must_strdup(settings.title);

    return must_format("%s%s%s%s: %s", before ? before->name : "", before ? " to " : "",
                       after->name, after->locations.recording > 1 ? " and others" : "",
                       !after->event             ? "no samples"
                       : reading_request.off_cpu ? "time off the processor"
                                                 : after->event);
}

static void write_flame_graph(const struct profile_set *set)
{
    AUTO_FREE char *title = make_title(set);
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(buffer_deinit) struct buffer svg = {0};

    build_tree(&tree, set,
               (struct call_tree_style){.keys = BY_COMMAND | BY_FUNCTION,
                                        .has_kinds = !set->profiles[BEFORE]});
    flame_graph_write(&tree, title, &svg);
    write_file(&svg_file, set, &svg);
}

static void write_page(const struct profile_set *set)
{
    AUTO_FREE char *title = make_title(set);
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(string_list_deinit) struct string_list notes = {0};
    CLEANUP(buffer_deinit) struct buffer page = {0};

    build_tree(&tree, set,
               (struct call_tree_style){.keys = BY_COMMAND | BY_MODULE | BY_FUNCTION,
                                        .has_details = true});
    summarize(set, &notes);
    flame_page_write(&tree, title, &notes, &page);
    write_file(&html_file, set, &page);
}

static void write_pprof(const struct profile_set *set)
{
    CLEANUP(buffer_deinit) struct buffer packed = {0};

    pprof_write(set->profiles[AFTER], &(struct naming){shown_name, frame_settings.no_inlines},
                set->periods, &packed);
    write_file(&pprof_file, set, &packed);
}

static void print_folded(const struct profile_set *set)
{
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    build_tree(&tree, set,
               (struct call_tree_style){.keys = BY_COMMAND | BY_FUNCTION,
                                        .has_kinds = settings.annotate,
                                        .is_folded = true});
    folded_write(&tree, output_buffer(), output_end_record);
}

static void print_table(const struct profile_set *set)
{
    struct table_request *table = &settings.table;
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    if (table->column_count == 0) {
        if (settings.top && set->profiles[AFTER]->is_system_wide)
            add_table_column(table, BY_COMMAND);
        add_table_column(table, BY_MODULE);
        add_table_column(table, BY_FUNCTION);
    }
    if (table->adds_lines && settings.top)
        add_table_column(table, BY_LINE);

    build_tree(&tree, set, (struct call_tree_style){.keys = table_keys()});
    if (settings.top)
        print_hottest(&tree, table);
    else
        print_call_paths(&tree, table, followed_function(),
                         settings.callers ? TO_CALLERS : TO_CALLEES);
}

/* Only for a person, who has typed nothing else yet. */
static void suggest_page(struct operands operands)
{
    struct buffer *out = output_buffer();

    buffer_add_string(out, "For a flame graph: elf-prof --html profile.html");
    for (size_t i = 0; i < operands.count; i++) {
        buffer_add_char(out, ' ');
        escape_text(out, text_of(operands.items[i]));
    }
    buffer_add_char(out, '\n');
    output_end_record();
}

static void show(const struct profile_set *set)
{
    if (settings.html)
        write_page(set);
    if (settings.svg)
        write_flame_graph(set);
    if (settings.pprof)
        write_pprof(set);
    if (settings.folded)
        print_folded(set);
    if (settings.top || followed_function())
        print_table(set);
}

/* Reading */

static void prepare_outputs(const char *const *paths, size_t count)
{
    name_reading_inputs(paths, count);
    output_files_add_input(settings.base);
    output_file_prepare(&svg_file, "--svg", settings.svg);
    output_file_prepare(&html_file, "--html", settings.html);
    output_file_prepare(&pprof_file, "--pprof", settings.pprof);
}

static void read_profiles(struct profile *before, struct profile *after, const char *const *paths,
                          size_t count)
{
    unsigned keys = table_keys();

    reading_request.keeps = (keys & BY_PID ? KEEP_PID : 0) | (keys & BY_THREAD ? KEEP_THREAD : 0) |
                            (keys & BY_CPU ? KEEP_CPU : 0);

    /* Only that form of the index knows the line at which each function starts. */
    if (settings.pprof)
        command_context.settings.variant |= VARIANT_DETAILS;

    if (prints_samples()) {
        reading_request.visit = print_sample;
        start_json();
    }

    if (settings.base) {
        read_recordings(before, &settings.base, 1);
        if (!reading_request.event && !reading_request.off_cpu)
            reading_request.event = before->event;
    }
    read_recordings(after, paths, count);
}

int elf_prof_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    const char *const *paths =
        operands.count ? (const char *const *)operands.items : (const char *[]){USUAL_RECORDING};
    size_t path_count = MAX_OF(operands.count, 1);
    static struct profile before, after;
    struct profile_set set;

    if (argc == 1 && isatty(STDOUT_FILENO) && access(USUAL_RECORDING, F_OK) != 0) {
        cli_say("there is no " USUAL_RECORDING " here");
        command_show_short_usage(&command);
    }

    check_usage();
    choose_output();
    frame_settings.short_names = !settings.full_names;

    prepare_outputs(paths, path_count);
    read_profiles(&before, &after, paths, path_count);
    profile_set_init(&set, &after, settings.base ? &before : NULL,
                     settings.samples   ? WEIGH_SAMPLES
                     : settings.periods ? WEIGH_PERIODS
                                        : WEIGH_AS_RECORDED);

    show(&set);
    if ((size_t)argc == operands.count + 1 && settings.top && after.samples)
        suggest_page(operands);
    print_summary(&set);

    module_store_all_rules(&command_context);
    profile_set_deinit(&set);
    profile_deinit(&after);
    profile_deinit(&before);
    context_deinit(&command_context);
    return command_finish();
}
