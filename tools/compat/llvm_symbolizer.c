/* llvm-symbolizer's requests. Each gets exactly one reply, whatever is wrong with it. */
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "compat/compat.h"
#include "compat/llvm_options.h"
#include "debuginfo/variables.h"
#include "elf-sym/filter.h"
#include "elf/build_id.h"
#include "process/registry.h"

struct job {
    struct registry registry;
    struct text_map reported; /* the messages given so far */
    bool in_array;
    size_t reply_count;

    /* What has been read, on request, of the object that last needed it. */
    const struct index *studied;
    unsigned studied_generation;
    struct name_search names;
    struct variables *variables;

    struct resolution resolution;
};

static void job_deinit(struct job *job)
{
    registry_deinit(&job->registry);
    text_map_deinit(&job->reported);
    name_search_deinit(&job->names);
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

static struct index *open_module(struct job *job, const struct llvm_request *request,
                                 struct error *error)
{
    AUTO_FREE char *name =
        request->by_build_id ? build_id_parse(request->module) : text_copy(request->module);

    if (!name) {
        error_set(error, 0, "'%.*s': not a build ID", TEXT_ARGS(text_head(request->module, 80)));
        return NULL;
    }
    if (request->by_build_id)
        return registry_open_build_id(&job->registry, name, false, error);
    return registry_open(&job->registry, &(struct index_origin){.path = name}, error);
}

static void study(struct job *job, const struct index *index)
{
    if (job->studied != index || job->studied_generation != job->registry.generation) {
        name_search_deinit(&job->names);
        variables_close(take_pointer(&job->variables));
    }

    job->studied = index;
    job->studied_generation = job->registry.generation;
}

static void add_declaration(struct job *job, const struct index *index)
{
    struct resolution *resolution = &job->resolution;
    struct frame *declaration = resolution->frames;

    *declaration = (struct frame){0};
    resolution->frame_count = 0;
    if (!resolution->symbol.name.data || llvm_settings.format.style == STYLE_JSON)
        return;

    study(job, index);
    if (!job->variables)
        job->variables = variables_open(index_path(index), &lookup_settings.search);
    if (variables_find(job->variables, resolution->symbol.vaddr, &declaration->source,
                       &declaration->line))
        resolution->frame_count = 1;
}

static bool locate(struct job *job, struct index *index, const struct llvm_request *request,
                   uint64_t *vaddr)
{
    if (!request->symbol.data)
        return locate_number(index_layout(index), NULL, request->address - llvm_settings.adjustment,
                             vaddr);

    study(job, index);
    return find_named_place(&job->names, index, request->symbol, vaddr);
}

static bool look_up(struct job *job, const struct llvm_request *request, struct error *error)
{
    struct resolution *resolution = &job->resolution;
    uint64_t vaddr;

    if (request->module.size == 0 || (request->symbol.data && request->symbol.size == 0))
        return FAIL(error, "'%.*s': a request needs a file and an address",
                    TEXT_ARGS(text_head(request->module, 80)));

    struct index *index = open_module(job, request, error);

    if (!index || request->command == LLVM_FRAME || !locate(job, index, request, &vaddr))
        return index != NULL;
    if (!index_resolve(index, vaddr, resolution, error))
        return false;

    if (request->command == LLVM_DATA)
        add_declaration(job, index);

    if (resolution->symbol.name.data)
        resolution->symbol.vaddr =
            vaddr_for_user(index_layout(index), resolution->symbol.vaddr).vaddr;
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
           open_module(job, &request, error);
}

static void answer_requests(struct operands operands)
{
    CLEANUP(job_deinit) struct job job = {0};
    struct error error;

    registry_init(&job.registry, &lookup_settings, NULL);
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
