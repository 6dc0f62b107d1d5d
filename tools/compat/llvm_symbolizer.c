/* llvm-symbolizer's requests. Each gets exactly one reply, whatever is wrong with it. */
#include <ctype.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/parallel.h"
#include "cli/batch.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "compat/compat.h"
#include "compat/llvm_options.h"
#include "compat/llvm_reply.h"
#include "compat/markup_filter.h"

struct job {
    struct answerer *answerer;
    struct text_map reported; /* the messages given so far */
    struct buffer build_id;   /* of the last request */

    bool in_array;
    struct buffer json; /* held back until it is whole */

    /* A run of code addresses in one module, which `answerer` has open. */
    struct batch batch;
    struct llvm_request batched; /* what they share; its module is unknown when there are none */
    struct buffer batched_module;
    struct answerer **helpers; /* one for each thread, made on first need */
};

static const struct llvm_answer no_answer;

static void job_deinit(struct job *job)
{
    answerer_destroy(job->answerer);
    text_map_deinit(&job->reported);
    buffer_deinit(&job->build_id);
    buffer_deinit(&job->json);
    batch_deinit(&job->batch);
    buffer_deinit(&job->batched_module);

    for (unsigned i = 0; job->helpers && i < parallel_jobs(); i++)
        answerer_destroy(job->helpers[i]);
    free(job->helpers);
}

static void report(struct job *job, struct text subject, const char *cause)
{
    struct error error;

    error_set(&error, 0, "error: '%.*s': %s", TEXT_ARGS(text_head(subject, 400)), cause);
    if ((*text_map_insert(&job->reported, text_of(error.message)))++ == 0)
        cli_say("%s", error.message);
}

static void write_json(struct job *job)
{
    struct buffer *out = output_buffer();

    if (llvm_settings.pretty)
        add_indented_json(out, buffer_text(&job->json));
    else
        buffer_add_text(out, buffer_text(&job->json));

    buffer_add_char(out, '\n');
    job->json.size = 0;
}

static void reply(struct job *job, const struct llvm_request *request,
                  const struct llvm_answer *answer, const char *failure)
{
    if (llvm_settings.style != STYLE_JSON) {
        if (failure)
            report(job, request->module, failure);
        llvm_add_text(output_buffer(), request, answer);
    } else if (job->in_array) {
        buffer_add_char(&job->json, job->json.size ? ',' : '[');
        llvm_add_json(&job->json, request, answer, failure);
    } else {
        llvm_add_json(&job->json, request, answer, failure);
        write_json(job);
    }
    output_end_record();
}

/* That is how replies and messages show a build ID. */
static struct text in_upper_case(struct buffer *storage, struct text text)
{
    storage->size = 0;
    if (text.size % 2)
        buffer_add_char(storage, '0');
    for (size_t i = 0; i < text.size; i++)
        buffer_add_char(storage, (char)toupper((unsigned char)text.data[i]));
    return buffer_text(storage);
}

static void answer_now(struct job *job, const struct llvm_request *request)
{
    const struct llvm_answer *answer;
    struct error error;
    bool answered = answerer_run(job->answerer, request, &answer, &error);

    reply(job, request, answer, answered ? NULL : error.message);
}

static void prepare(void *context, size_t count)
{
    struct job *job = context;

    if (!job->helpers) {
        job->helpers = must_calloc(parallel_jobs(), sizeof(struct answerer *));
        for (unsigned i = 0; i < parallel_jobs(); i++)
            job->helpers[i] = answerer_create();
    }
    answerer_prepare(job->answerer, count);
}

static void try_batched(void *context, uint64_t address, uint8_t unused, unsigned worker,
                        struct buffer *out)
{
    const struct job *job = context;
    struct llvm_request request = job->batched;

    (void)unused;
    request.address = address;

    const struct llvm_answer *answer = answerer_try(job->helpers[worker], job->answerer, &request);

    if (answer && llvm_settings.style == STYLE_JSON) {
        llvm_add_json(out, &request, answer, NULL);
        buffer_add_char(out, '\n');
    } else if (answer) {
        llvm_add_text(out, &request, answer);
    }
}

static void answer_batched(void *context, uint64_t address, uint8_t unused)
{
    struct job *job = context;
    struct llvm_request request = job->batched;

    (void)unused;
    request.address = address;
    answer_now(job, &request);
}

static void drain(void *context)
{
    struct job *job = context;

    batch_drain(&job->batch);
    job->batched.module = (struct text){0};
}

/* Takes a request into the batch, or else answers what waits there. */
static bool join_batch(struct job *job, const struct llvm_request *request)
{
    bool is_held_back =
        llvm_settings.style == STYLE_JSON && (job->in_array || llvm_settings.pretty);
    bool fits = request->command == LLVM_CODE && request->has_address && !is_held_back;
    struct error ignored;

    if (!fits || request->by_build_id != job->batched.by_build_id ||
        !text_equal(request->module, job->batched.module)) {
        drain(job);
        if (!fits || !answerer_open(job->answerer, request, &ignored) ||
            !answerer_suits_threads(job->answerer))
            return false;

        job->batched_module.size = 0;
        buffer_add_text(&job->batched_module, request->module);
        job->batched = (struct llvm_request){LLVM_CODE, buffer_text(&job->batched_module),
                                             request->by_build_id, .has_address = true};
    }

    batch_add(&job->batch, request->address, 0);
    return true;
}

static void serve(void *context, struct text line)
{
    struct job *job = context;
    struct llvm_request request = {0};

    /* Clients send an empty line to see whether we are alive. */
    const char *fault = line.size ? llvm_parse_request(line, &request) : NULL;

    if (request.by_build_id)
        request.module = in_upper_case(&job->build_id, request.module);

    if (line.size && !fault) {
        if (!join_batch(job, &request))
            answer_now(job, &request);
        return;
    }

    drain(job);
    if (fault)
        report(job, line, fault);
    reply(job, &request, &no_answer, NULL);
}

/* A file that the command line names must be there. */
static bool check_named_file(struct job *job)
{
    struct llvm_request request = {.module = text_of(llvm_settings.file), .has_address = true};
    struct error error;

    if (!llvm_settings.file || answerer_open(job->answerer, &request, &error))
        return true;

    if (llvm_settings.style == STYLE_JSON)
        reply(job, &request, &no_answer, error.message);
    else
        report(job, request.module, error.message);

    cli_raise_status(STATUS_UNANSWERED);
    return false;
}

static void answer_requests(struct operands operands)
{
    CLEANUP(job_deinit) struct job job = {answerer_create()};

    command_context.settings.replies_early = operands.count == 0;
    if (!check_named_file(&job))
        return;

    job.in_array = operands.count && llvm_settings.style == STYLE_JSON;
    job.batch.client = (struct batch_client){&job, prepare, try_batched, answer_batched};
    serve_requests(operands, serve, drain, &job);

    if (job.in_array) {
        buffer_add_char(&job.json, ']');
        write_json(&job);
    }
}

static int run(bool is_addr2line, int argc, char **argv)
{
    struct operands operands = llvm_start(is_addr2line, argc, argv);

    if (llvm_settings.filter_markup)
        filter_markup();
    else
        answer_requests(operands);
    return command_finish();
}

int run_as_llvm_symbolizer(int argc, char **argv)
{
    return run(false, argc, argv);
}

int run_as_llvm_addr2line(int argc, char **argv)
{
    return run(true, argc, argv);
}
