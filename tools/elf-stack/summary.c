#include "elf-stack/summary.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/report.h"
#include "base/sort.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "module/rules.h"

#define NO_CRASH "no crash"

enum { SUMMARY_COUNT, SUMMARY_SIGNATURE, SUMMARY_CAUSE, SUMMARY_CORE, SUMMARY_CORES, SUMMARY_END };

static const struct column columns[] = {
    [SUMMARY_COUNT] = {"count", "how many cores have the signature", 0},
    [SUMMARY_SIGNATURE] = {"signature", "what the cores of one bug share", 0},
    [SUMMARY_CAUSE] = {"cause", "the kind of crash", 0},
    [SUMMARY_CORE] = {"core", "the first of the cores", 0},
    [SUMMARY_CORES] = {"cores", "all of them, as a JSON list", 0},
    {0},
};

struct bug {
    uint64_t key; /* less than 0 by the count, so that the commonest sorts first */
    char *signature;
    enum cause cause;
    const char *first_core;
    struct buffer cores; /* a JSON list, which is still open */
};

struct bug_list {
    struct bug *items;
    size_t count, capacity;
    struct text_map by_signature; /* positions plus one */
};

static void count_core(struct bug_list *bugs, const char *path, const struct crash *crash)
{
    const char *signature = crash->signature ? crash->signature : NO_CRASH;
    uint64_t *position = text_map_insert(&bugs->by_signature, text_of(signature));

    if (!*position) {
        *ARRAY_PUSH(bugs) = (struct bug){0, must_strdup(signature), crash->cause, path};
        *position = bugs->count;
    }

    struct bug *bug = &bugs->items[*position - 1];

    bug->key--;
    buffer_add_char(&bug->cores, bug->cores.size ? ',' : '[');
    escape_json(&bug->cores, text_of(path));
}

/* A walk that ended before the program's own frames gives many bugs one signature. */
static void check_stack(const struct report *report, const char *path)
{
    const struct stack *stack = report->survey.stacks.items;
    const struct crash *crash = report->survey.stacks.count ? report_crash_of(report, stack) : NULL;
    struct error error;

    if (crash && stack->error && crash->is_signature_cut) {
        error_set(&error, 0, "%s: its signature is incomplete: %s", path, stack->error);
        cli_miss(&error);
    }
}

static void read_core(struct bug_list *bugs, const struct report_request *request)
{
    CLEANUP(report_deinit) struct report report = {0};
    struct error error;

    if (!report_read(&report, request, &error)) {
        cli_fail(&error);
        return;
    }

    check_stack(&report, request->source.core);
    module_store_all_rules(&command_context);
    count_core(bugs, request->source.core, &report.survey.crash);
}

static void print_bug(const struct table *table, struct bug *bug)
{
    buffer_add_char(&bug->cores, ']');

    struct cell cells[SUMMARY_END] = {
        [SUMMARY_COUNT] = cell_number(-bug->key),
        [SUMMARY_SIGNATURE] = cell_string(bug->signature),
        [SUMMARY_CAUSE] = cell_string(cause_name(bug->cause)),
        [SUMMARY_CORE] = cell_string(bug->first_core),
        [SUMMARY_CORES] = cell_json(buffer_text(&bug->cores)),
    };

    table_print(table, cells);
}

void print_signatures(const struct string_list *cores, struct report_request request)
{
    struct bug_list bugs = {0};
    struct table table;

    table_init(&table, columns, "count,signature,core", "signature,count,cause,cores");
    request.survey.only_crashed = true;
    request.survey.most_frames = CRASH_FRAMES;

    for (size_t i = 0; i < cores->count; i++) {
        report_progress("reading the cores", i, cores->count);
        request.source.core = cores->items[i];
        read_core(&bugs, &request);
    }
    report_progress_end();

    if (!bugs.count)
        cli_raise_status(STATUS_UNUSABLE);

    sort_by_key(bugs.items, bugs.count, sizeof *bugs.items);
    for (size_t i = 0; i < bugs.count; i++) {
        print_bug(&table, &bugs.items[i]);
        free(bugs.items[i].signature);
        buffer_deinit(&bugs.items[i].cores);
    }

    free(bugs.items);
    text_map_deinit(&bugs.by_signature);
}
