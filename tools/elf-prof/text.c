/* elf-prof for a person. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "elf-prof/report.h"

#define MOST_HOTTEST 25

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* So that "100.0%" means all. */
static double percent_down(uint64_t part, uint64_t whole)
{
    return part < whole ? MIN_OF(percent(part, whole), 99.9) : 100;
}

void print_hottest(const struct profile *profile, const struct call_tree *tree, const char *path)
{
    AUTO_FREE struct hot_function *functions = call_tree_hottest(tree);
    struct buffer *out = output_buffer();
    bool has_colour = output_has_colour();
    uint64_t all = tree->items[0].total;

    if (profile->samples == 0)
        return;

    buffer_format(out, "%s   Self    Total  Function%s\n", has_colour ? "\033[1m" : "",
                  has_colour ? "\033[0m" : "");

    for (size_t i = 0; i < MIN_OF(tree->labels.count, MOST_HOTTEST) && functions[i].self; i++) {
        buffer_format(out, "%6.2f%%  %6.2f%%  ", percent(functions[i].self, all),
                      percent(functions[i].total, all));
        buffer_add_text(out, call_tree_label(tree, functions[i].label));
        buffer_add_char(out, '\n');
    }

    buffer_add_string(out, "\nFor a flame graph: elf-prof --svg flame.svg");
    buffer_add_string(out, path ? " " : "");
    escape_text(out, text_of(path));
    buffer_add_char(out, '\n');
    output_end_record();
}

static void print_counts(const struct profile *profile)
{
    const struct locations *locations = &profile->locations;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    uint64_t frames = 0;
    uint64_t named = 0;

    for (size_t i = 0; i < locations->count; i++) {
        frames += locations->items[i].uses;
        named += location_has_name(&locations->items[i]) ? locations->items[i].uses : 0;
    }

    buffer_format(&line, "%" PRIu64 " %s%s%s, %" PRIu64 " lost", profile->samples,
                  profile->samples == 1 ? "sample" : "samples", profile->event ? " of " : "",
                  profile->event ? profile->event : "", profile->lost_samples);

    if (profile->samples && profile->has_call_chains)
        buffer_format(&line, "; %.1f%% of stacks are whole",
                      percent_down(profile->whole_samples, profile->samples));
    if (profile->samples)
        buffer_format(&line, "; %.1f%% of frames are named", percent_down(named, frames));
    cli_say("%s", buffer_string(&line));

    if (profile->samples && !profile->has_call_chains)
        cli_say("there are no stacks: record with --call-graph dwarf");
}

static void print_other_events(const struct string_list *events)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    for (size_t i = 0; i < events->count; i++)
        buffer_format(&names, "%s%s", i ? ", " : "", events->items[i]);
    if (events->count)
        cli_say("left out, and chosen by --event: %s", buffer_string(&names));
}

static void print_files(const struct locations *locations)
{
    size_t unproven = 0;

    for (size_t i = 0; i < locations->files.count; i++) {
        const struct code_file *file = &locations->files.items[i];

        unproven += file->uses && file->is_unproven;
        if (!file->uses || !file->failure)
            continue;

        cli_say("%s", file->failure);
        if (file->is_refused)
            cli_raise_status(STATUS_UNANSWERED);
    }

    if (unproven)
        cli_say("%zu %s used with no build ID to check; perf record --buildid-mmap keeps them all",
                unproven, unproven == 1 ? "file was" : "files were");
}

void print_summary(const struct profile *profile)
{
    output_flush();
    print_counts(profile);
    print_other_events(&profile->other_events);
    print_files(&profile->locations);

    if (profile->damage.message[0])
        cli_fail(&profile->damage);
}
