#include "cli/messages.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/mapped_file.h"
#include "base/report.h"
#include "base/setting.h"
#include "cli/command.h"
#include "cli/output.h"

#define MISSES_SPELLED_OUT 10
#define PROGRESS_DELAY 1.0
#define PROGRESS_INTERVAL 0.1
#define PROGRESS_ACTIVITY_WIDTH 50
#define ERASE_LINE "\r\033[K"

static const char *const flags[SETTING_COUNT] = {
    [SETTING_FILE] = "-e",
    [SETTING_VMLINUX] = "--vmlinux",
    [SETTING_SEARCH] = "--search",
    [SETTING_DEBUG_DIR] = "--debug-dir",
    [SETTING_ROOT] = "--root",
    [SETTING_PID] = "-p",
    [SETTING_MAPS] = "--maps",
    [SETTING_CORE] = "--core",
    [SETTING_PERF_MAP] = "--perf-map",
    [SETTING_KALLSYMS] = "--kallsyms",
    [SETTING_SLIDE] = "--slide",
    [SETTING_ANY_RELEASE] = "--any-release",
    [SETTING_FETCH] = "--fetch",
    [SETTING_FETCH_TIMEOUT] = "--fetch-timeout",
    [SETTING_REFETCH] = "--refetch",
    [SETTING_MAX_UNPACKED] = "--max-unpacked",
    [SETTING_RECORD] = "--record",
    [SETTING_EXPECT] = "--expect",
    [SETTING_VERBOSE] = "-v",
};

bool messages_show_notes;

static const char *command = "elfbox";
static enum exit_status status;
static size_t misses;
static pthread_t main_thread;

static pthread_mutex_t progress_lock = PTHREAD_MUTEX_INITIALIZER;
static double progress_due; /* 0 while no work is under way */
static _Atomic bool progress_shown;

static void write_message(const char *bytes, size_t size)
{
    /* There is nowhere left to report that a message could not be written. */
    (void)file_write_all(STDERR_FILENO, bytes, size);
}

static void erase_progress(void)
{
    if (progress_shown)
        write_message(ERASE_LINE, strlen(ERASE_LINE));
    progress_shown = false;
}

static void print_message(const char *message)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    buffer_format(&line, "%s: ", command);
    escape_text(&line, text_of(message));
    buffer_add_char(&line, '\n');

    erase_progress();
    write_message(line.data, line.size);
}

/* Allocates nothing, since the cause may be that memory ran out. */
static _Noreturn void end_with(const char *message)
{
    char line[256];

    erase_progress();
    if (pthread_equal(pthread_self(), main_thread))
        output_salvage();

    snprintf(line, sizeof line, "%s: %s\n", command, message);
    write_message(line, strlen(line));
    _exit(STATUS_UNUSABLE);
}

static void on_message(const struct reporter *self, enum report_level level, const char *message)
{
    (void)self;
    if (level == REPORT_FATAL)
        end_with(message);
    if (level == REPORT_WARNING || messages_show_notes)
        print_message(message);
}

static void draw_progress(const char *activity, uint64_t done, uint64_t total)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    buffer_format(&line, ERASE_LINE "%s: ", command);
    escape_text(&line, text_head(text_of(activity), PROGRESS_ACTIVITY_WIDTH));

    if (total)
        buffer_format(&line, " %.0f%%", 100.0 * (double)done / (double)total);
    else if (done)
        buffer_format(&line, " %llu", (unsigned long long)done);

    write_message(line.data, line.size);
    progress_shown = true;
}

static void on_progress(const char *activity, uint64_t done, uint64_t total)
{
    double now = clock_seconds();

    pthread_mutex_lock(&progress_lock);

    if (!activity) {
        erase_progress();
        progress_due = 0;
    } else if (progress_due == 0) {
        progress_due = now + PROGRESS_DELAY;
    } else if (now >= progress_due) {
        progress_due = now + PROGRESS_INTERVAL;
        if (isatty(STDERR_FILENO))
            draw_progress(activity, done, total);
    }

    pthread_mutex_unlock(&progress_lock);
}

/*
 * In places libdw asserts that malloc succeeds, or does not look. errno may be stale, so it is only
 * a hint: the process still dies of its signal, and leaves its core.
 */
static void on_crash(int signal_number)
{
    static const char hint[] = ": crashed; the last call that failed had run out of memory\n";

    if (errno == ENOMEM) {
        write_message(command, strlen(command));
        write_message(hint, sizeof hint - 1);
    }
    raise(signal_number);
}

static void watch_for_crash(int signal_number)
{
    struct sigaction ours = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    struct sigaction earlier;

    /* A sanitizer's own handler says more. */
    if (sigaction(signal_number, &ours, &earlier) == 0 && earlier.sa_handler != SIG_DFL)
        sigaction(signal_number, &earlier, NULL);
}

void messages_start(const char *command_name)
{
    static const struct reporter reporter = {on_message, on_progress};

    command = command_name;
    main_thread = pthread_self();
    command_context.runtime.reporter = &reporter;
    command_context.runtime.setting_names = flags;
    runtime_enter(&command_context.runtime);
    mapped_files_guard();
    watch_for_crash(SIGABRT);
    watch_for_crash(SIGSEGV);
}

int messages_finish(void)
{
    erase_progress();
    if (misses > MISSES_SPELLED_OUT && !messages_show_notes)
        cli_say("%zu more inputs have no answer; -v or --json gives each cause",
                misses - MISSES_SPELLED_OUT);
    return (int)status;
}

void cli_say(const char *format, ...)
{
    char message[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    print_message(message);
}

void cli_raise_status(enum exit_status raised)
{
    status = MAX_OF(status, raised);
}

void cli_fail(const struct error *error)
{
    print_message(error->message);
    cli_raise_status(STATUS_UNANSWERED);
}

void cli_miss(const struct error *error)
{
    if (++misses <= MISSES_SPELLED_OUT || messages_show_notes)
        print_message(error->message);
    cli_raise_status(STATUS_UNANSWERED);
}

void cli_fatal(const struct error *error)
{
    erase_progress();
    output_flush();
    print_message(error->message);
    _exit(STATUS_UNUSABLE);
}

void cli_usage_error(const char *format, ...)
{
    char message[768];
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    error_set(&error, 0, "%s%s '%s --help'", message,
              text_ends_with(text_of(message), "?") ? " See" : "; see", command);
    cli_fatal(&error);
}
