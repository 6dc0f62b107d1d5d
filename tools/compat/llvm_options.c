#include "compat/llvm_options.h"

#include "cli/messages.h"
#include "common/lookup_options.h"
#include "compat/compat.h"

struct llvm_settings llvm_settings;

static struct reply_format *const format = &llvm_settings.format;
static const struct command command;
static const char *ignored_value;
static bool ignored_flag;

/* Where `value` stands in a NULL-terminated list. No value means the first. */
static size_t choose(const char *option, const char *value, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++) {
        if (!value || strcmp(value, choices[i]) == 0)
            return i;
    }
    cli_usage_error("--%s: '%s' is not one of its values", option, value);
}

static bool is_false(const char *option, const char *value)
{
    return choose(option, value, (const char *const[]){"true", "false", NULL}) == 1;
}

static void set_demangle(const char *value)
{
    format->no_demangle = is_false("demangle", value);
}

static void set_inlines(const char *value)
{
    format->no_inlines = is_false("inlining", value);
}

static void set_functions(const char *value)
{
    format->no_functions =
        choose("functions", value, (const char *const[]){"linkage", "short", "none", NULL}) == 2;
}

static void set_style(const char *value)
{
    format->style = (enum reply_style)choose("output-style", value,
                                             (const char *const[]){"LLVM", "GNU", "JSON", NULL});
}

static void set_adjustment(const char *value)
{
    if (!text_parse_c_number(text_of(value), &llvm_settings.adjustment))
        cli_usage_error("--adjust-vma: '%s' is not a number", value);
}

static void version(const char *unused)
{
    (void)unused;
    show_version(&command);
}

static const struct option_spec options[] = {
    {"obj", 'e', "FILE", "the ELF file, so that requests need not name one",
     .string = &llvm_settings.file},
    {"build-id", 0, "ID", "find that file by its build ID", .string = &llvm_settings.build_id},
    {"output-style", 0, "STYLE", "LLVM, GNU or JSON", .action = set_style},
    {"addresses", 'a', NULL, "show each address before its answer",
     .flag = &llvm_settings.format.addresses},
    {"basenames", 's', NULL, "show source files without folders",
     .flag = &llvm_settings.format.basenames},
    {"pretty-print", 'p', NULL, "put each frame on one line", .flag = &llvm_settings.format.pretty},
    {"verbose", 0, NULL, "put each fact on its own line", .flag = &llvm_settings.format.verbose},
    {"functions", 'f', "[KIND]", "with none, show no function names", .action = set_functions},
    {"demangle", 'C', "[BOOL]", "demangle names (the default)", .action = set_demangle},
    {"no-demangle", 0, NULL, "show names as they are stored",
     .flag = &llvm_settings.format.no_demangle},
    {"inlines", 'i', "[BOOL]", "show inline frames (the default)", .action = set_inlines},
    {"no-inlines", 0, NULL, "show one frame an address", .flag = &llvm_settings.format.no_inlines},
    {"adjust-vma", 0, "NUMBER", "take this off each address", .action = set_adjustment},
    {"relative-address", 0, NULL, "accepted: an ELF file's image base is 0", .flag = &ignored_flag},
    {"filter-markup", 0, NULL, "copy standard input through, as elf-sym --filter does",
     .flag = &llvm_settings.filter_markup},
    {"debug-file-directory", 0, "DIR", "look for debug files here too (repeatable)",
     .list = &command_context.settings.debug_dirs},
    {"no-debuginfod", 0, NULL, "ask no debuginfod server",
     .flag = &command_context.settings.offline},
    {"version", 'v', NULL, "show the version", .action = version},

    {"exe", 0, "FILE", .string = &llvm_settings.file},
    {"print-address", .flag = &llvm_settings.format.addresses},
    {"inlining", 0, "[BOOL]", .action = set_inlines},
    {"fallback-debug-path", 0, "DIR", .list = &command_context.settings.debug_dirs},

    {"cache-size", 0, "SIZE", .string = &ignored_value},
    {"color", 0, "[WHEN]", .string = &ignored_value},
    {"default-arch", 0, "NAME", .string = &ignored_value},
    {"dsym-hint", 0, "DIR", .string = &ignored_value},
    {"use-symbol-table", 0, "[BOOL]", .string = &ignored_value},
    {"debuginfod", .flag = &ignored_flag},
    {"dia", .flag = &ignored_flag},
    {"no-untag-addresses", .flag = &ignored_flag},
    {"relativenames", .flag = &ignored_flag},
    {0},
};

static const struct command command = {
    .name = "llvm-symbolizer",
    .summary = "Answer requests as llvm-symbolizer does: see elfbox-compat(7).",
    .usage =
        (const char *const[]){
            "[OPTION...] ['[CODE|DATA|FRAME] FILE|BUILDID:ID VADDR']...",
            "[OPTION...] --obj FILE ['[CODE|DATA|FRAME] VADDR']...",
            NULL,
        },
    .options = (const struct option_spec *const[]){options, cache_options, NULL},
    .manual = "elf-sym",
};

/*
 * LLVM takes -demangle=false and -e=FILE, and grouped letters too. getopt_long_only() would read
 * the group -fi as short for --filter-markup, so these get their long spelling here.
 */
static void respell(char **argument, struct string_list *storage)
{
    struct text rest = text_of(*argument);

    if (!text_take_prefix(&rest, "-"))
        return;

    struct text name = text_head(rest, text_find(rest, "="));
    struct text value = text_skip(rest, name.size);

    for (const struct option_spec *option = options; option->name; option++) {
        if (text_is(name, option->name) ||
            (name.size == 1 && value.size && name.data[0] == option->letter)) {
            *argument = must_format("--%s%.*s", option->name, TEXT_ARGS(value));
            *ARRAY_PUSH(storage) = *argument;
            return;
        }
    }
}

struct operands llvm_start(int argc, char **argv)
{
    static struct string_list respelled;

    expand_option_files(&argc, &argv);
    for (int i = 1; i < argc; i++)
        respell(&argv[i], &respelled);
    return command_start(&command, argc, argv);
}
