#include "compat/llvm_options.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "compat/compat.h"
#include "compat/llvm_arguments.h"
#include "compat/llvm_request.h"

/* The release whose options and replies these are. */
#define LLVM_RELEASE "22"

struct llvm_settings llvm_settings;

static struct llvm_settings *const settings = &llvm_settings;
static struct command command;
static const char *ignored_value;
static bool ignored_flag, has_bare_functions;

/* Where `value` stands in a NULL-terminated list. No value means the first. */
static size_t choose(const char *option, const char *value, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++) {
        if (!value || strcmp(value, choices[i]) == 0)
            return i;
    }
    cli_usage_error("--%s: '%s' is not one of its values", option, value);
}

static bool is_true(const char *option, const char *value)
{
    return choose(option, value, (const char *const[]){"true", "1", "false", "0", NULL}) < 2;
}

static uint64_t number_of(const char *option, const char *value)
{
    uint64_t number;

    if (!text_parse_c_number(text_of(value), &number))
        cli_usage_error("--%s=: expected a non-negative integer, but got '%s'", option, value);
    return number;
}

/* Of two options that contradict each other, the last wins. */
#define SETTER(name, setting, expression)                                                          \
    static void name(const char *value)                                                            \
    {                                                                                              \
        (void)value;                                                                               \
        (setting) = (expression);                                                                  \
    }

SETTER(set_demangle, settings->demangle, is_true("demangle", value))
SETTER(set_no_demangle, settings->demangle, false)
SETTER(set_inlines, settings->inlines, is_true("inlining", value))
SETTER(set_no_inlines, settings->inlines, false)
SETTER(set_untag, settings->untag, is_true("untag-addresses", value))
SETTER(set_no_untag, settings->untag, false)
SETTER(set_debuginfod, command_context.settings.offline, false)
SETTER(set_basenames, settings->paths, PATHS_BASENAMES)
SETTER(set_relativenames, settings->paths, PATHS_RELATIVE)
SETTER(set_use_symbol_table, settings->use_symbol_table, is_true("use-symbol-table", value))
SETTER(set_adjustment, settings->adjustment, number_of("adjust-vma", value))
SETTER(set_context_lines, settings->context_lines,
       MIN_OF(number_of("print-source-context-lines", value), INT32_MAX))

static void set_functions(const char *value)
{
    has_bare_functions |= !value;
    settings->functions = (enum function_kind)choose(
        "functions", value, (const char *const[]){"linkage", "short", "none", NULL});
}

static void set_style(const char *value)
{
    settings->style = (enum reply_style)choose("output-style", value,
                                               (const char *const[]){"LLVM", "GNU", "JSON", NULL});
}

static void set_color(const char *value)
{
    size_t when = choose("color", value, (const char *const[]){"always", "auto", "never", NULL});

    settings->color = when == 0 || (when == 1 && isatty(STDOUT_FILENO));
}

/* It bounds LLVM's memory, and changes no answer. */
static void check_cache_size(const char *value)
{
    number_of("cache-size", value);
}

static void version(const char *unused)
{
    (void)unused;
    buffer_format(output_buffer(), "%s (elfbox) %s\nIt stands in for LLVM version %s.\n",
                  command.name, ELFBOX_VERSION, LLVM_RELEASE);
    exit(command_finish());
}

static void help(const char *unused)
{
    struct buffer *out = output_buffer();

    (void)unused;
    buffer_format(out, "OVERVIEW: %s, as elfbox has it\n\n", command.name);
    buffer_format(out, "USAGE: %s [options] addresses...\n\n", command.name);
    buffer_add_string(out, "Each address is '[CODE|DATA|FRAME] [FILE|BUILDID:ID] VADDR|SYMBOL'.\n");
    buffer_add_string(out, "\nOPTIONS:\n");
    options_describe(command.options, out);
    buffer_add_string(out, "\n@FILE stands for the options in FILE. See elfbox-compat(7).\n");
    exit(command_finish());
}

static const struct option_spec options[] = {
    {"obj", 'e', "FILE", "the ELF file, so that requests need not name one",
     .string = &llvm_settings.file},
    {"build-id", 0, "ID", "find that file by its build ID", .string = &llvm_settings.build_id},
    {"default-arch", 0, "NAME", "choose among a static library's members of one name",
     .string = &llvm_settings.architecture},
    {"output-style", 0, "STYLE", "LLVM, GNU or JSON", .action = set_style},
    {"addresses", 'a', NULL, "show each address before its answer",
     .flag = &llvm_settings.addresses},
    {"basenames", 's', NULL, "show source files without folders", .action = set_basenames},
    {"relativenames", 0, NULL, "show them without the compilation directory",
     .action = set_relativenames},
    {"pretty-print", 'p', NULL, "put each frame on one line, or indent JSON",
     .flag = &llvm_settings.pretty},
    {"verbose", 0, NULL, "put each fact on its own line", .flag = &llvm_settings.verbose},
    {"print-source-context-lines", 0, "N", "show N lines of source around each frame",
     .action = set_context_lines},
    {"functions", 'f', "[KIND]", "show linkage or short function names, or none",
     .action = set_functions},
    {"demangle", 'C', "[BOOL]", "demangle names", .action = set_demangle},
    {"no-demangle", 0, NULL, "show names as they are stored", .action = set_no_demangle},
    {"inlines", 'i', "[BOOL]", "show inline frames", .action = set_inlines},
    {"no-inlines", 0, NULL, "show one frame an address", .action = set_no_inlines},
    {"skip-line-zero", 0, NULL, "where the line is 0, show the last one before it",
     .flag = &llvm_settings.skip_line_zero},
    {"adjust-vma", 0, "NUMBER", "take this off each address", .action = set_adjustment},
    {"relative-address", 0, NULL, "accepted: an ELF file's image base is 0", .flag = &ignored_flag},
    {"untag-addresses", 0, "[BOOL]", "disregard memory tags", .action = set_untag},
    {"no-untag-addresses", 0, NULL, "take a tag as part of its address", .action = set_no_untag},
    {"filter-markup", 0, NULL, "put the symbolizer markup of a log into words",
     .flag = &llvm_settings.filter_markup},
    {"color", 0, "[WHEN]", "colour that markup: always, auto or never", .action = set_color},
    {"debug-file-directory", 0, "DIR", "look for debug files here too (repeatable)",
     .list = &command_context.settings.debug_dirs},
    {"dwp", 0, "FILE", "the package of the split DWARF", .string = &command_context.settings.dwp},
    {"gsym-file-directory", 0, "DIR", "look for GSYM files here too (repeatable)",
     .list = &llvm_settings.gsym_directories},
    {"disable-gsym", 0, NULL, "read no GSYM file", .flag = &llvm_settings.disable_gsym},
    {"debuginfod", 0, NULL, "ask the debuginfod servers (the default)", .action = set_debuginfod},
    {"no-debuginfod", 0, NULL, "ask no debuginfod server",
     .flag = &command_context.settings.offline},
    {"help", 'h', NULL, "show this help", .action = help},
    {"version", 'v', NULL, "show the version", .action = version},

    {"exe", 0, "FILE", .string = &llvm_settings.file},
    {"print-address", .flag = &llvm_settings.addresses},
    {"inlining", 0, "[BOOL]", .action = set_inlines},
    {"fallback-debug-path", 0, "DIR", .list = &command_context.settings.debug_dirs},
    {"use-symbol-table", 0, "[BOOL]", .action = set_use_symbol_table},

    {"cache-size", 0, "SIZE", .action = check_cache_size},
    {"dsym-hint", 0, "DIR", .string = &ignored_value},
    {"dia", .flag = &ignored_flag},
    {0},
};

static struct command command = {
    .options = (const struct option_spec *const[]){options, cache_options, NULL},
    .is_stand_in = true,
};

static unsigned choose_variant(void)
{
    /* The GNU style shows the discriminator of each inlined call. */
    bool shows_details = settings->style == STYLE_JSON || settings->verbose ||
                         (settings->style == STYLE_GNU && settings->inlines);

    return (shows_details ? VARIANT_DETAILS : 0) |
           (settings->functions == FUNCTIONS_SHORT ? VARIANT_SHORT_NAMES : 0) |
           (settings->paths == PATHS_RELATIVE ? VARIANT_RELATIVE_PATHS : 0) |
           (settings->skip_line_zero ? VARIANT_SKIP_LINE_ZERO : 0);
}

static void check_build_id(void)
{
    if (settings->file)
        cli_usage_error("error: cannot specify both --build-id and --obj");
    if (!llvm_is_build_id(text_of(settings->build_id)))
        cli_usage_error("--build-id=: expected a build ID, but got '%s'", settings->build_id);
}

struct operands llvm_start(bool is_addr2line, int argc, char **argv)
{
    *settings = (struct llvm_settings){
        .is_addr2line = is_addr2line,
        .untag = !is_addr2line,
        .color = isatty(STDOUT_FILENO),
        .use_symbol_table = true,
        .style = is_addr2line ? STYLE_GNU : STYLE_LLVM,
        .functions = is_addr2line ? FUNCTIONS_NONE : FUNCTIONS_LINKAGE,
        .demangle = !is_addr2line,
        .inlines = !is_addr2line,
    };

    command.name = is_addr2line ? "llvm-addr2line" : "llvm-symbolizer";
    messages_start(command.name);
    llvm_respell(command.options, is_addr2line ? "LLVM_ADDR2LINE_OPTS" : "LLVM_SYMBOLIZER_OPTS",
                 &argc, &argv);

    struct operands operands = command_start(&command, argc, argv);

    /* As in LLVM, wherever it stands. */
    if (has_bare_functions)
        settings->functions = FUNCTIONS_LINKAGE;

    if (settings->file && !*settings->file)
        settings->file = NULL;
    if (settings->build_id)
        check_build_id();

    /* Markup has one layout, and says itself where each module lies. */
    if (settings->filter_markup) {
        settings->style = STYLE_LLVM;
        settings->inlines = true;
        settings->verbose = false;
        settings->adjustment = settings->context_lines = 0;
    }

    command_context.settings.variant = choose_variant();
    return operands;
}
