/* GNU addr2line's flags and format. */
#include <stdlib.h>

#include "base/demangle.h"
#include "base/parallel.h"
#include "cli/batch.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "compat/compat.h"

/* What the number of an input in the batch is. */
enum request_kind {
    REQUEST_NOTHING, /* 0, for the "," that clients end a reply by, or a name that is not there */
    REQUEST_TYPED,
    REQUEST_VADDR,
};

/* The longest name that GNU's demangler takes on, while its recursion limit holds. */
#define LONGEST_WITHIN_RECURSION_LIMIT 1024

/* A style has one of the two functions, or neither. */
static const struct demangling_style {
    const char *name;
    struct text (*with_memo)(struct text name);
    bool (*of_one_language)(const char *mangled, struct buffer *out);
} styles[] = {
    {"none"},
    {"auto", demangle},
    {"gnat", demangle_ada},
    {"gnu-v3", NULL, demangle_cxx},
    {"java", NULL, demangle_java},
    {"dlang", NULL, demangle_d},
    {"rust", NULL, demangle_rust},
};

static struct {
    const char *file, *section;
    const struct demangling_style *style;
    bool addresses, basenames, functions, inlines, pretty, limits_recursion;
} settings = {.file = "a.out", .style = styles};

static const struct command command;

static void version(const char *unused)
{
    (void)unused;
    show_version(&command);
}

static void set_demangle(const char *style)
{
    for (settings.style = styles; settings.style < styles + COUNT_OF(styles); settings.style++) {
        if (strcmp(settings.style->name, style ? style : "auto") == 0)
            return;
    }
    cli_usage_error("unknown demangling style `%s'", style);
}

static void lift_recursion_limit(const char *unused)
{
    (void)unused;
    settings.limits_recursion = false;
}

static void check_target(const char *target)
{
    if (!text_starts_with(text_of(target), "elf") && strcmp(target, "default") != 0)
        cli_usage_error("--target: '%s' is no ELF format", target);
}

static const struct option_spec options[] = {
    {"exe", 'e', "FILE", "the ELF file (default: a.out)", .string = &settings.file},
    {"addresses", 'a', NULL, "show each address before its answer", .flag = &settings.addresses},
    {"functions", 'f', NULL, "show function names", .flag = &settings.functions},
    {"inlines", 'i', NULL, "show the callers of an inlined function", .flag = &settings.inlines},
    {"pretty-print", 'p', NULL, "put each frame on one line", .flag = &settings.pretty},
    {"basenames", 's', NULL, "show source files without folders", .flag = &settings.basenames},
    {"demangle", 'C', "[STYLE]", "demangle names: auto, gnu-v3, rust, dlang, gnat, java or none",
     .action = set_demangle},
    {"section", 'j', "NAME", "addresses count from the start of this section",
     .string = &settings.section},
    {"target", 'b', "FORMAT", "any ELF format: the file says which it has", .action = check_target},
    {"recurse-limit", 'R', NULL, "leave names of over 1,024 characters mangled",
     .flag = &settings.limits_recursion},
    {"no-recurse-limit", 'r', NULL, "demangle those too (the default)",
     .action = lift_recursion_limit},
    {"version", 'v', NULL, "show the version", .action = version},
    {0},
};

static const struct command command = {
    .name = "addr2line",
    .summary = "Turn addresses into source lines, as GNU addr2line does: see elfbox-compat(7).",
    .usage = (const char *const[]){"[OPTION...] [VADDR | SYMBOL[+OFFSET]]...", NULL},
    .options = (const struct option_spec *const[]){options, search_options, cache_options, NULL},
    .manual = "elf-sym",
    .is_stand_in = true,
};

struct worker {
    struct lookup_hint hint;
    struct resolution resolution;
    char apart[64]; /* from the next one's cache line */
};

struct job {
    struct module *module;
    const struct elf_layout *layout;
    const struct elf_section *section; /* -j, or NULL */
    bool is_64;
    struct batch batch;
    struct worker *workers; /* one for each thread */
};

static bool locate(const struct job *job, uint64_t number, uint8_t kind, uint64_t *vaddr)
{
    *vaddr = number;
    return kind == REQUEST_TYPED ? locate_number(job->layout, job->section, number, vaddr)
                                 : kind == REQUEST_VADDR;
}

static void add_address(struct buffer *out, const struct job *job, uint64_t number, uint8_t kind)
{
    unsigned digits = job->is_64 ? 16 : 8;

    if (kind == REQUEST_VADDR)
        number = vaddr_for_user(job->layout, number).vaddr;

    buffer_add_string(out, "0x");
    while (digits--)
        buffer_add_char(out, "0123456789abcdef"[number >> (4 * digits) & 15]);
    buffer_add_string(out, settings.pretty ? ": " : "\n");
}

static void add_function(struct buffer *out, struct module *module, struct text name)
{
    const struct demangling_style *style = settings.style;

    if (settings.limits_recursion && name.size > LONGEST_WITHIN_RECURSION_LIMIT)
        style = styles;

    if (style->with_memo == demangle) {
        add_or_unknown(out, module_demangle(module, name));
        return;
    }
    if (!style->of_one_language || !is_mangled(name)) {
        add_or_unknown(out, style->with_memo ? style->with_memo(name) : name);
        return;
    }

    CLEANUP(buffer_deinit) struct buffer plain = {0};
    AUTO_FREE char *mangled = text_copy(name);

    add_or_unknown(out, style->of_one_language(mangled, &plain) ? buffer_text(&plain) : name);
}

/* A known function without a line gets "??:?": to perf, "??:0" is the end of the reply. */
static void add_frame(struct buffer *out, struct module *module, const struct frame *frame,
                      uint32_t discriminator)
{
    if (settings.functions) {
        add_function(out, module, name_in_dwarf(frame));
        buffer_add_string(out, settings.pretty ? " at " : "\n");
    }

    add_or_unknown(out, settings.basenames ? source_basename(frame->source) : frame->source);
    buffer_add_char(out, ':');

    if (frame->line)
        buffer_add_decimal(out, frame->line);
    else
        buffer_add_char(out, '?');

    if (frame->line && discriminator) {
        buffer_add_string(out, " (discriminator ");
        buffer_add_decimal(out, discriminator);
        buffer_add_char(out, ')');
    }
    buffer_add_char(out, '\n');
}

/* Gives a resolution that has only a symbol one frame, and names a nameless function by it. */
static void frame_from_symbol(struct resolution *resolution)
{
    if (!resolution->symbol.name.data)
        return;
    if (resolution->frame_count == 0)
        *resolution_add_frame(resolution) = (struct frame){0};

    struct frame *outermost = &resolution->frames[resolution->frame_count - 1];

    if (!outermost->function.data)
        outermost->function = resolution->symbol.name;
}

/* perf names a PLT stub itself, but only if addr2line does not: otherwise it shows "??:0". */
static bool is_shown(const struct resolution *resolution)
{
    return resolution->frame_count ||
           (resolution->symbol.name.data && resolution->symbol.type != SYMBOL_PLT);
}

/* `resolution` is NULL when nothing was looked up. */
static void add_reply(struct buffer *out, const struct job *job, uint64_t number, uint8_t kind,
                      struct resolution *resolution)
{
    if (settings.addresses)
        add_address(out, job, number, kind);

    if (!resolution || !is_shown(resolution)) {
        if (settings.functions)
            buffer_add_string(out, settings.pretty ? "?? " : "??\n");
        buffer_add_string(out, "??:0\n");
        return;
    }

    frame_from_symbol(resolution);

    for (size_t i = 0; i < (settings.inlines ? resolution->frame_count : 1); i++) {
        if (i > 0 && settings.pretty)
            buffer_add_string(out, " (inlined by) ");

        /* GNU repeats the innermost frame's discriminator on its callers. */
        add_frame(out, job->module, &resolution->frames[i], resolution->frames[0].discriminator);
    }
}

static void prepare(void *context, size_t count)
{
    const struct job *job = context;
    struct error error;

    if (!module_prepare(job->module, count, &error))
        cli_fatal(&error);
    if (settings.functions && settings.style->with_memo == demangle)
        module_prepare_demangled(job->module);
}

static void try_answer(void *context, uint64_t number, uint8_t kind, unsigned worker,
                       struct buffer *out)
{
    const struct job *job = context;
    struct resolution *resolution = &job->workers[worker].resolution;
    uint64_t vaddr;

    if (!locate(job, number, kind, &vaddr))
        add_reply(out, job, number, kind, NULL);
    else if (module_try_symbolize(job->module, &job->workers[worker].hint, vaddr, resolution))
        add_reply(out, job, number, kind, resolution);
}

static void answer(void *context, uint64_t number, uint8_t kind)
{
    const struct job *job = context;
    struct error error;
    uint64_t vaddr;
    bool located = locate(job, number, kind, &vaddr);

    if (located && !module_symbolize(job->module, vaddr, &job->workers->resolution, &error))
        cli_fatal(&error);

    add_reply(output_buffer(), job, number, kind, located ? &job->workers->resolution : NULL);
    output_end_record();
}

/* As in GNU's, a word of hex digits is a number unless "+" follows, and its tail is ignored. */
static bool take_number(struct text request, uint64_t *number)
{
    struct text rest = request;

    if (!text_take_hex(&rest, number))
        return false;
    if (request.data[0] <= '9')
        return true;
    return rest.size == 0 ||
           (text_trim(rest).size < rest.size && !memchr(rest.data, '+', rest.size));
}

static void take_request(void *context, struct text request)
{
    struct job *job = context;
    uint64_t number;

    if (take_number(request, &number))
        batch_add(&job->batch, job->is_64 ? number : (uint32_t)number, REQUEST_TYPED);
    else if (find_named_place(job->module, request, &number))
        batch_add(&job->batch, number, REQUEST_VADDR);
    else
        batch_add(&job->batch, 0, REQUEST_NOTHING);
}

static void drain(void *context)
{
    batch_drain(&((struct job *)context)->batch);
}

static bool job_init(struct job *job, struct error *error)
{
    AUTO_ELF struct elf_file *elf = elf_file_open(settings.file, error);

    *job = (struct job){.batch.client = {job, prepare, try_answer, answer}};
    if (elf)
        job->module =
            module_open(&command_context, &(struct module_origin){.path = settings.file}, error);
    if (!job->module)
        return false;

    job->is_64 = elf->is_64;
    job->layout = module_layout(job->module);
    job->workers = must_calloc(parallel_jobs(), sizeof *job->workers);

    if (settings.section)
        job->section = layout_find_section(job->layout, settings.section);
    return job->section || !settings.section ||
           FAIL(error, "%s: has no allocated section %s", settings.file, settings.section);
}

static void job_deinit(struct job *job)
{
    for (unsigned i = 0; job->workers && i < parallel_jobs(); i++)
        resolution_deinit(&job->workers[i].resolution);
    free(job->workers);
    batch_deinit(&job->batch);
    module_release(job->module);
}

int run_as_addr2line(int argc, char **argv)
{
    expand_option_files(&argc, &argv);

    struct operands operands = command_start(&command, argc, argv);
    CLEANUP(job_deinit) struct job job;
    struct error error;

    command_context.settings.replies_early = operands.count == 0;
    if (job_init(&job, &error))
        serve_requests(operands, take_request, drain, &job);
    else
        cli_fail(&error);

    return command_finish();
}
