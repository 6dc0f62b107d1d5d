/* What elf-prof says on standard error: what was counted, what was not, and what would mend that.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/report.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "elf-prof/report.h"

#define NS_PER_SECOND 1000000000

/* A cause of cut stacks is worth a line from this share on, and only the commonest are. */
#define LEAST_FAULT_PERCENT 1.0
#define MOST_FAULTS 4

struct notes {
    struct string_list *lines;
    const char *prefix; /* says which of two profiles a line is about */
    bool has_refused_file;
};

__attribute__((format(printf, 2, 3))) static void note(struct notes *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *words = must_vformat(format, arguments);
    va_end(arguments);

    AUTO_FREE char *line = must_format("%s%s", notes->prefix, words);

    string_list_add(notes->lines, line);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* So that "100.0%" means all. */
static double percent_down(uint64_t part, uint64_t whole)
{
    return part < whole ? MIN_OF(percent(part, whole), 99.9) : 100;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* As --time takes it, and wide enough to keep both ends. */
static void add_time_range(struct buffer *line, uint64_t first_ns, uint64_t last_ns)
{
    uint64_t first = first_ns / 1000000;
    uint64_t last = (last_ns + 999999) / 1000000;

    buffer_format(line, "%.3f s, from %" PRIu64 ".%03u to %" PRIu64 ".%03u",
                  (double)(last_ns - first_ns) / NS_PER_SECOND, first / 1000,
                  (unsigned)(first % 1000), last / 1000, (unsigned)(last % 1000));
}

static void note_counts(struct notes *notes, const struct profile *profile)
{
    const struct locations *locations = &profile->locations;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    uint64_t frames = 0;
    uint64_t named = 0;

    for (size_t i = 0; i < locations->count; i++) {
        frames += locations_is_gap(locations, (uint32_t)i) ? 0 : locations->items[i].uses;
        named += location_has_name(locations, &locations->items[i]) ? locations->items[i].uses : 0;
    }

    buffer_format(&line, "%" PRIu64 " sample%s%s%s, %" PRIu64 " lost", profile->samples,
                  plural(profile->samples), profile->event ? " of " : "",
                  profile->event ? profile->event : "", profile->lost_samples);

    if (profile->samples && profile->has_call_chains)
        buffer_format(&line, "; %.1f%% of stacks are whole",
                      percent_down(profile->whole_samples, profile->samples));
    if (profile->samples)
        buffer_format(&line, "; %.1f%% of frames are named", percent_down(named, frames));
    note(notes, "%s", buffer_string(&line));
}

static void note_extent(struct notes *notes, const struct profile *profile, bool periods)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (periods)
        buffer_format(&line, "weighed by their periods: %" PRIu64 " %s in all", profile->period,
                      profile_unit(profile, true));
    else if (profile->is_weighted)
        buffer_add_string(&line, "counted as samples, though their periods differ");
    else
        buffer_format(&line, "counted as samples, of %" PRIu64 " %s each",
                      profile->period / profile->samples, profile_unit(profile, true));

    if (profile->last_ns && profile->locations.recording == 1) {
        buffer_add_string(&line, "; over ");
        add_time_range(&line, profile->first_ns, profile->last_ns);
    }
    note(notes, "%s", buffer_string(&line));
}

static void note_why_empty(struct notes *notes, const struct profile *profile)
{
    CLEANUP(buffer_deinit) struct buffer range = {0};

    if (!profile->all_samples)
        return;

    if (profile->all_last_ns) {
        buffer_add_string(&range, "; they span ");
        add_time_range(&range, profile->all_first_ns, profile->all_last_ns);
    }
    note(notes, "none of the event's %" PRIu64 " sample%s is among those chosen%s",
         profile->all_samples, plural(profile->all_samples), buffer_string(&range));
}

static void note_faults(struct notes *notes, const struct profile *profile)
{
    const struct stack_faults *faults = &profile->faults;

    if (!profile->has_call_chains) {
        note(notes, "there are no stacks: record with --call-graph dwarf");
        return;
    }

    for (size_t i = 0; i < faults->count; i++) {
        CLEANUP(buffer_deinit) struct buffer cause = {0};
        double share = percent_down(faults->items[i].samples, profile->samples);

        if (!messages_show_notes && (i >= MOST_FAULTS || share < LEAST_FAULT_PERCENT))
            break;
        stack_faults_describe(faults, i, &profile->locations, &cause);
        note(notes, "%.1f%% of stacks %s", share, buffer_string(&cause));
    }
}

static void note_other_events(struct notes *notes, const struct profile *profile)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    for (size_t i = 0; i < profile->other_events.count; i++) {
        const struct event_count *event = &profile->other_events.items[i];

        buffer_format(&names, "%s%s (%" PRIu64 " sample%s)", i ? ", " : "", event->name,
                      event->samples, plural(event->samples));
    }

    if (names.size)
        note(notes, "left out, and chosen by --event: %s", buffer_string(&names));
    if (profile->has_hardware_trace)
        note(notes,
             "its hardware trace is not read; perf inject --itrace=i10usg --strip makes samples "
             "of one");
}

static void note_files(struct notes *notes, const struct locations *locations)
{
    CLEANUP(text_map_deinit) struct text_map said = {0};
    size_t unproven = 0;

    for (size_t i = 0; i < locations->files.count; i++) {
        const struct code_file *file = &locations->files.items[i];

        unproven += file->uses && file->is_unproven;
        if (!file->uses || !file->failure)
            continue;

        if ((*text_map_insert(&said, text_of(file->failure)))++ == 0)
            note(notes, "%s", file->failure);
        notes->has_refused_file |= file->is_refused;
    }

    if (unproven)
        note(notes,
             "%zu %s used with no build ID to check; perf record --buildid-mmap keeps them all",
             unproven, unproven == 1 ? "file was" : "files were");
}

/* Only --by cpu keeps the processors, and then they are all known or none is. */
static void note_missing_cpus(struct notes *notes, const struct stack_counts *stacks)
{
    if (stacks->count && stacks->items[0].cpu == UINT32_MAX)
        note(notes,
             "the samples do not say on which processor they fell; record with --sample-cpu");
}

static void note_profile(struct notes *notes, const struct profile *profile, bool periods)
{
    note_counts(notes, profile);

    if (profile->samples) {
        note_extent(notes, profile, periods);
        note_faults(notes, profile);
    } else {
        note_why_empty(notes, profile);
    }

    note_missing_cpus(notes, &profile->stacks);
    note_other_events(notes, profile);
    note_files(notes, &profile->locations);
}

static void note_set(struct notes *notes, const struct profile_set *set)
{
    if (set->profiles[BEFORE]) {
        notes->prefix = "before: ";
        note_profile(notes, set->profiles[BEFORE], set->periods);
    }

    notes->prefix = set->profiles[BEFORE] ? "after: " : "";
    note_profile(notes, set->profiles[AFTER], set->periods);

    notes->prefix = "";
    if (set->programs[AFTER].size)
        note(notes, "the program %.*s is compared with %.*s, and shown by that name",
             TEXT_ARGS(set->programs[BEFORE]), TEXT_ARGS(set->programs[AFTER]));
}

void summarize(const struct profile_set *set, struct string_list *lines)
{
    note_set(&(struct notes){lines}, set);

    for (enum side side = AFTER; side < SIDE_COUNT && set->profiles[side]; side++) {
        if (set->profiles[side]->damage.message[0])
            string_list_add(lines, set->profiles[side]->damage.message);
    }
}

void print_summary(const struct profile_set *set)
{
    CLEANUP(string_list_deinit) struct string_list lines = {0};
    struct notes notes = {&lines};

    output_flush();
    note_set(&notes, set);
    for (size_t i = 0; i < lines.count; i++)
        cli_say("%s", lines.items[i]);

    if (notes.has_refused_file)
        cli_raise_status(STATUS_UNANSWERED);
    for (enum side side = AFTER; side < SIDE_COUNT && set->profiles[side]; side++) {
        if (set->profiles[side]->damage.message[0])
            cli_fail(&set->profiles[side]->damage);
    }
}
