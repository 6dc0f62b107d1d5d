/* llvm-symbolizer's requests. Each gets exactly one reply, whatever is wrong with it. */
#include "base/map.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "compat/compat.h"
#include "compat/llvm_options.h"
#include "debuginfo/variables.h"
#include "elf-sym/filter.h"
#include "elf/build_id.h"

struct job {
    struct text_map reported; /* the messages given so far */
    bool in_array;
    size_t reply_count;

    struct module *module; /* of the last request, which the resolution borrows from */

    /* What has been read, on request, of the module that last needed it. */
    struct module *studied;
    struct variables *variables;

    struct resolution resolution;
};

static void job_deinit(struct job *job)
{
    module_release(job->module);
    module_release(job->studied);
    text_map_deinit(&job->reported);
    variables_close(job->variables);
}

static struct text take_module(struct text *line)
{
    *line = text_trim(*line);

    if (text_take_prefix(line, "\""))
        return text_take_field(line, '"');
    if (text_take_prefix(line, "'"))
        return text_take_field(line, '\'');
    return text_take_word(line);
}

static void parse_request(struct text line, struct llvm_request *request)
{
    *request = (struct llvm_request){.command = LLVM_CODE};

    if (text_take_prefix(&line, "DATA "))
        request->command = LLVM_DATA;
    else if (text_take_prefix(&line, "FRAME "))
        request->command = LLVM_FRAME;
    else
        text_take_prefix(&line, "CODE ");

    line = text_trim(line);

    if (llvm_settings.file || llvm_settings.build_id) {
        request->by_build_id = !llvm_settings.file;
        request->module = text_of(llvm_settings.file ? llvm_settings.file : llvm_settings.build_id);
    } else {
        request->by_build_id =
            !text_take_prefix(&line, "FILE:") && text_take_prefix(&line, "BUILDID:");
        request->module = take_module(&line);
    }

    struct text rest = line;

    if (!text_parse_c_number(text_take_word(&rest), &request->address))
        request->symbol = text_trim(line);
}

static struct module *open_module(const struct llvm_request *request, struct error *error)
{
    AUTO_FREE char *name =
        request->by_build_id ? build_id_parse(request->module) : text_copy(request->module);

    if (!name) {
        error_set(error, 0, "'%.*s': not a build ID", TEXT_ARGS(text_head(request->module, 80)));
        return NULL;
    }
    if (request->by_build_id)
        return module_open_build_id(&command_context, name, false, error);
    return module_open(&command_context, &(struct module_origin){.path = name}, error);
}

static void study(struct job *job, struct module *module)
{
    if (job->studied == module)
        return;

    module_release(job->studied);
    variables_close(job->variables);
    job->studied = module_hold(module);
    job->variables = variables_open(&command_context, module_path(module));
}

static void add_declaration(struct job *job, struct module *module)
{
    struct resolution *resolution = &job->resolution;
    struct frame *declaration = resolution->frames;

    *declaration = (struct frame){0};
    resolution->frame_count = 0;
    if (!resolution->symbol.name.data || llvm_settings.format.style == STYLE_JSON)
        return;

    study(job, module);
    if (variables_find(job->variables, resolution->symbol.vaddr, &declaration->source,
                       &declaration->line))
        resolution->frame_count = 1;
}

static bool locate(struct module *module, const struct llvm_request *request, uint64_t *vaddr)
{
    if (!request->symbol.data)
        return locate_number(module_layout(module), NULL,
                             request->address - llvm_settings.adjustment, vaddr);

    return find_named_place(module, request->symbol, vaddr);
}

static bool look_up(struct job *job, const struct llvm_request *request, struct error *error)
{
    struct resolution *resolution = &job->resolution;
    uint64_t vaddr;

    if (request->module.size == 0 || (request->symbol.data && request->symbol.size == 0))
        return FAIL(error, "'%.*s': a request needs a file and an address",
                    TEXT_ARGS(text_head(request->module, 80)));

    module_release(job->module);
    job->module = open_module(request, error);

    struct module *module = job->module;

    if (!module || request->command == LLVM_FRAME || !locate(module, request, &vaddr))
        return module != NULL;
    if (!module_symbolize(module, vaddr, resolution, error))
        return false;

    if (request->command == LLVM_DATA)
        add_declaration(job, module);

    if (resolution->symbol.name.data)
        resolution->symbol.vaddr =
            vaddr_for_user(module_layout(module), resolution->symbol.vaddr).vaddr;
    if (resolution->symbol.name.data && request->command == LLVM_DATA)
        resolution->symbol.vaddr += llvm_settings.adjustment;
    return true;
}

static void forget_resolution(struct resolution *resolution)
{
    resolution->symbol = (struct index_symbol){0};
    resolution->frame_count = 0;
}

static void answer(void *context, struct text line)
{
    struct job *job = context;
    struct buffer *out = output_buffer();
    bool is_json = llvm_settings.format.style == STYLE_JSON;
    struct llvm_request request;
    struct error error;

    parse_request(line, &request);
    forget_resolution(&job->resolution);

    bool asked = look_up(job, &request, &error);

    if (!asked)
        forget_resolution(&job->resolution);
    if (!asked && !is_json && line.size &&
        (*text_map_insert(&job->reported, text_of(error.message)))++ == 0)
        cli_say("%s", error.message);

    if (job->in_array)
        buffer_add_char(out, job->reply_count++ ? ',' : '[');
    llvm_add_reply(out, &llvm_settings.format, &request, &job->resolution, asked ? NULL : &error);
    if (is_json && !job->in_array)
        buffer_add_char(out, '\n');
    output_end_record();
}

/* A file that the command line names must be there; JSON says so in each reply instead. */
static bool check_named_file(struct job *job, struct error *error)
{
    struct llvm_request request = {.module = text_of(llvm_settings.file)};

    return !llvm_settings.file || llvm_settings.format.style == STYLE_JSON ||
           (job->module = open_module(&request, error));
}

static void answer_requests(struct operands operands)
{
    CLEANUP(job_deinit) struct job job = {0};
    struct error error;

    job.in_array = operands.count && llvm_settings.format.style == STYLE_JSON;

    if (check_named_file(&job, &error))
        serve_requests(operands, answer, NULL, &job);
    else
        cli_fail(&error);

    if (job.in_array)
        buffer_add_string(output_buffer(), "]\n");
}

int run_as_llvm_symbolizer(int argc, char **argv)
{
    struct operands operands = llvm_start(argc, argv);

    if (llvm_settings.filter_markup)
        filter_logs((struct operands){0});
    else
        answer_requests(operands);
    return command_finish();
}
