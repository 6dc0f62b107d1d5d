/* elf-verify: checks that the binaries of a package can be debugged. */
#include <stdlib.h>

#include "arch/branch_protection.h"
#include "archive/format.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/package_options.h"
#include "elf-verify/junit.h"
#include "elf-verify/policy.h"
#include "elf-verify/results.h"
#include "locate/fetch.h"
#include "package/recording.h"
#include "package/verify.h"

static struct verify_settings settings = {
    .context = &command_context,
    .min_coverage = DEFAULT_MIN_COVERAGE,
};
static const char *junit_path, *known_path;
static bool recording, listing_checks;

static void add_required(const char *argument)
{
    struct text rest = text_of(argument);

    do {
        struct text name = text_trim(text_take_field(&rest, ','));
        unsigned i = 0;

        if (text_is(name, "frame-pointer")) {
            settings.requires_frame_pointers = true;
            continue;
        }

        while (i < PROTECTION_COUNT && !text_is(name, protection_facts(i)->name))
            i++;
        if (i == PROTECTION_COUNT)
            cli_usage_error("--require: '%.*s' is not ibt, shstk, bti, pac, gcs or frame-pointer",
                            TEXT_ARGS(name));
        settings.required |= 1U << i;
    } while (rest.size);
}

static void set_min_coverage(const char *argument)
{
    char *end;
    double percent = strtod(argument, &end);

    if (end == argument || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
        cli_usage_error("--min-coverage: '%s' is not a percentage from 0 to 100", argument);
    settings.min_coverage = percent;
}

static void add_debug_directory(const char *path)
{
    if (format_is_package(package_format_at(path)))
        cli_usage_error("--debug-dir: %s is a package: give it as an operand to check it, or to "
                        "`elf-cache add` for the other commands",
                        path);
    if (!path_is_directory(path))
        cli_usage_error("--debug-dir: %s is not a directory", path);
    string_list_add(&command_context.settings.debug_dirs, path);
}

static const struct option_spec check_options[] = {
    {"require", 0, "LIST",
     "what binaries must have: ibt, shstk, bti, pac, gcs, frame-pointer (repeatable)",
     .action = add_required},
    {"min-coverage", 0, "PERCENT",
     "warn when less of the code has lines or unwind rules (default: 80)",
     .action = set_min_coverage},
    {"list-checks", 0, NULL, "print each check, its severity and what it finds",
     .flag = &listing_checks},
    {"junit", 0, "FILE", "also write a JUnit XML report", .string = &junit_path},
    {"record", 0, NULL, "print a binary's ID, and where its symbols and stubs lie",
     .flag = &recording},
    {"expect", 0, "FILE", "check a binary against such a record", .string = &known_path},
    {0},
};

/* Unlike the other commands, this one looks outside its operands only when it is told to. */
static const struct option_spec outside_options[] = {
    {"debug-dir", 0, "DIR", "also look for debug files here (repeatable)",
     .action = add_debug_directory},
    {"fetch", 0, NULL, "also ask the servers in DEBUGINFOD_URLS", .flag = &settings.fetch},
    {"offline", 0, NULL, "with --fetch, use only what was downloaded earlier",
     .flag = &command_context.settings.offline},
    {"fetch-timeout", 0, "SECONDS", "how long to wait for a silent server (default: 8)",
     .count = &command_context.settings.fetch_timeout},
    {"refetch", 0, NULL, "ask the servers even if they lately had no such file",
     .flag = &command_context.settings.refetch},
    {0},
};

static const struct command command = {
    .name = "elf-verify",
    .summary = "Check that the binaries in files, trees and packages can be debugged.",
    .usage =
        (const char *const[]){
            "[OPTION...] PATH...    check them all as one set",
            "--list-checks          show what is checked",
            "--record FILE > KNOWN  write down a binary's ID and offsets",
            "--expect KNOWN FILE    check a binary against them",
            NULL,
        },
    .examples =
        (const struct command_example[]){
            {"Check a package with its debug package",
             "elf-verify --strict app.deb app-dbgsym.deb"},
            {"Check all that a build has left", "elf-verify --strict ../app_1.0_amd64.changes"},
            {"Report only what is new since a run with --json",
             "elf-verify --baseline old.json RPMS/x86_64"},
            {0},
        },
    .options = (const struct option_spec *const[]){check_options, max_unpacked_option,
                                                   policy_options, outside_options, table_options,
                                                   input_null_option, jobs_option, NULL},
    .columns = result_columns,
};

static void read_names(struct operands operands, struct string_list *names)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);

    while (input_next(&input, &item)) {
        char *path = input_copy_path(&item, &error);

        if (path)
            *ARRAY_PUSH(names) = path;
        else
            cli_fail(&error);
    }
}

static void check_usage(const struct string_list *names)
{
    bool one_binary = recording || known_path;

    if (names->count == 0)
        cli_usage_error("nothing to check: give files, trees or packages");
    if (one_binary && names->count > 1)
        cli_usage_error("--record and --expect take one binary");
    if (one_binary && (settings.required || settings.requires_frame_pointers))
        cli_usage_error("--record and --expect run no other check; run --require by itself");
    if (recording && (known_path || junit_path || table_json_wanted()))
        cli_usage_error("--record has one form of output, without --expect, --junit or --json");

    if (settings.fetch && !command_context.settings.offline && !fetch_is_enabled(&command_context))
        cli_say("--fetch: DEBUGINFOD_URLS is empty, so only earlier downloads are used");
}

static void print_record(const char *path)
{
    CLEANUP(record_deinit) struct record record = {0};
    struct error error;

    if (!record_binary(&record, path, &settings, &error))
        cli_fatal(&error);
    record_write(&record, output_buffer());
}

static void verify(const struct string_list *names)
{
    CLEANUP(set_deinit) struct package_set set = {&settings};
    struct output_file junit;
    struct table table;
    struct error error;

    results_table_init(&table);

    for (size_t i = 0; i < names->count; i++)
        output_files_add_input(names->items[i]);
    output_files_add_input(known_path);
    output_file_prepare(&junit, "--junit", junit_path);

    if (!known_path)
        verify_operands(&set, names);
    else if (!verify_against_record(&set, known_path, names->items[0], &error))
        cli_fatal(&error);

    policy_apply(&set);

    /* First, since a closed pipe ends the process. */
    if (junit_path)
        junit_write(&junit, &set);
    results_print(&table, &set);
}

int elf_verify_main(int argc, char **argv)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};
    struct operands operands = command_start(&command, argc, argv);

    if (listing_checks && operands.count)
        cli_usage_error("--list-checks takes no files");
    if (listing_checks) {
        results_list_checks();
        return command_finish();
    }

    read_names(operands, &names);
    check_usage(&names);
    settings.max_unpacked = max_unpacked;
    settings.checks_sources =
        policy_turns_on(CHECK_BUILD_PATH) || policy_turns_on(CHECK_MISSING_SOURCE);

    if (recording)
        print_record(names.items[0]);
    else
        verify(&names);

    return command_finish();
}
