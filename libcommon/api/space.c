/* The public calls that open a space and feed it. */
#include "api/space.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "dump/dump.h"
#include "elf/build_id.h"
#include "space/jit.h"

struct space *space_of(const struct api_call *call)
{
    struct elfbox_space *space = call->handle;

    if (!space->kernel && space->refreshes != call->context->refreshes) {
        space->refreshes = call->context->refreshes;
        space_retry_missing_files(space->space);
    }
    return space->space ? space->space : kernel_space(space->kernel);
}

/* Opening */

static void destroy(struct handle *handle)
{
    struct elfbox_space *space = (struct elfbox_space *)handle;

    stacks_deinit(&space->dumped);
    if (space->space)
        space_close(space->space);
    else
        kernel_close(space->kernel);

    free((char *)space->options.executable);
    free((char *)space->options.perf_map);
    free(space->path);
    free(space->threads.items);
    free(space->shown_threads);
    free((void *)space->thread_pointers);
}

static bool read_from_caller(void *state, uint64_t address, void *bytes, size_t size)
{
    const struct elfbox_space_options *options = state;

    return options->read(options->read_argument, address, bytes, size) == 0;
}

static bool create_empty(struct elfbox_space *made, struct context *context, struct error *error)
{
    struct elfbox_space_options *options = &made->options;

    made->space = space_create(context, "the space");
    space_set_executable(made->space, options->executable);
    space_witness(made->space)->trusts_inodes = true;

    if (options->read)
        space_set_source(made->space, (struct space_source){options, read_from_caller});
    return !options->perf_map || jit_use_perf_map(made->space, options->perf_map, error);
}

static bool open_kernel(struct elfbox_space *made, struct context *context, struct error *error)
{
    struct kernel_request request = {context, .image = made->options.executable};

    if (made->path) {
        made->space = dump_open_space(context, made->path, request.image, error);
        made->kernel = made->space ? kernel_of_space(made->space) : NULL;
        return made->space;
    }

    made->kernel = kernel_open(&request, error);
    return made->kernel && kernel_check_symbols(made->kernel, error);
}

static bool open_source(struct elfbox_space *made, const struct api_call *call, struct error *error)
{
    struct context *context = &call->context->core;
    struct space_request request = {
        .pid = (unsigned)call->other_number,
        .core = made->path,
        .executable = made->options.executable,
        .perf_map = made->options.perf_map,
    };

    if (made->origin == FROM_CALLER)
        return create_empty(made, context, error);
    if (made->origin == FROM_KERNEL)
        return open_kernel(made, context, error);

    made->space = space_open(context, &request, error);
    return made->space;
}

static char *copy_if_set(const char *string)
{
    return string ? must_strdup(string) : NULL;
}

static bool open_space(struct api_call *call, struct error *error)
{
    enum space_origin origin = (enum space_origin)call->number;
    struct elfbox_space_options options;

    if (!copy_sized(&options, sizeof options, END_OF(struct elfbox_space_options, read_argument),
                    call->options))
        return call_refuse(call, "the options: " BAD_STRUCT);
    if (options.flags & ~ELFBOX_SPACE_MAY_STOP)
        return call_refuse(call, "the options: a flag is unknown");
    if (options.read && origin != FROM_CALLER)
        return call_refuse(call, "the options: `read` is only for elfbox_space_new()");
    if (origin == FROM_CORE && !call->input)
        return call_refuse(call, "the path is a null pointer");

    if (origin == FROM_CORE && dump_recognise(call->input))
        origin = FROM_KERNEL;

    AUTO_FREE struct elfbox_space *made = must_calloc(1, sizeof *made);

    options.executable = copy_if_set(options.executable);
    options.perf_map = copy_if_set(options.perf_map);
    *made = (struct elfbox_space){
        .origin = origin, .options = options, .path = copy_if_set(call->input)};

    if (!open_source(made, call, error) || !runtime_check_cancelled(error)) {
        destroy(&made->handle);
        return false;
    }

    handle_attach(&made->handle, call->context, destroy);
    return call_give(call, take_pointer(&made));
}

enum elfbox_status elfbox_space_open_pid(struct elfbox_context *context, uint32_t pid,
                                         const struct elfbox_space_options *options,
                                         struct elfbox_space **space)
{
    struct api_call call = {context, .options = options, .number = FROM_PROCESS,
                            .other_number = pid, .output = space};

    return call_make(&call, open_space);
}

enum elfbox_status elfbox_space_open_core(struct elfbox_context *context, const char *path,
                                          const struct elfbox_space_options *options,
                                          struct elfbox_space **space)
{
    struct api_call call = {context, .input = path, .options = options, .number = FROM_CORE,
                            .output = space};

    return call_make(&call, open_space);
}

enum elfbox_status elfbox_space_open_kernel(struct elfbox_context *context, const char *dump,
                                            const struct elfbox_space_options *options,
                                            struct elfbox_space **space)
{
    struct api_call call = {context, .input = dump, .options = options, .number = FROM_KERNEL,
                            .output = space};

    return call_make(&call, open_space);
}

enum elfbox_status elfbox_space_new(struct elfbox_context *context,
                                    const struct elfbox_space_options *options,
                                    struct elfbox_space **space)
{
    struct api_call call = {context, .options = options, .number = FROM_CALLER, .output = space};

    return call_make(&call, open_space);
}

void elfbox_space_free(struct elfbox_space *space)
{
    handle_free((struct handle *)space);
}

/* Feeding */

static bool check_change(struct api_call *call, uint64_t start, uint64_t end)
{
    if (((struct elfbox_space *)call->handle)->origin != FROM_CALLER)
        return call_refuse(call, "only a space from elfbox_space_new() can be changed");
    return start < end || call_refuse(call, "the range does not end after it starts");
}

static unsigned flags_of(int protection)
{
    if (!protection)
        return 0;
    return MAPPING_HAS_PERMISSIONS | (protection & PROT_READ ? MAPPING_READ : 0) |
           (protection & PROT_WRITE ? MAPPING_WRITE : 0) |
           (protection & PROT_EXEC ? MAPPING_EXECUTE : 0);
}

static bool map(struct api_call *call, struct error *error)
{
    struct elfbox_mapping given;

    (void)error;
    if (!call->input ||
        !copy_sized(&given, sizeof given, END_OF(struct elfbox_mapping, protection), call->input))
        return call_refuse(call, "the mapping: it is a null pointer, " BAD_STRUCT);
    if (!check_change(call, given.start, given.end))
        return false;

    AUTO_FREE char *build_id = build_id_parse(text_of(given.build_id));

    if (given.build_id && !build_id)
        return call_refuse(call, "the build ID is not an even number of hex digits");

    /* A mapping with no path would pass for anonymous memory. */
    AUTO_FREE char *by_id =
        build_id && !given.path ? must_format("/[build ID %s]", build_id) : NULL;
    const char *path = given.path ? given.path : by_id ? by_id : "";

    space_add_mapping(space_of(call), (struct mapping){given.start, given.end, given.offset,
                                                       flags_of(given.protection), given.device,
                                                       given.inode, text_of(path), build_id});
    return true;
}

enum elfbox_status elfbox_space_map(struct elfbox_space *space,
                                    const struct elfbox_mapping *mapping)
{
    return call_run(&(struct api_call){.handle = space, .input = mapping}, map);
}

static bool unmap(struct api_call *call, struct error *error)
{
    (void)error;
    if (!check_change(call, call->number, call->other_number))
        return false;

    space_remove_mappings(space_of(call), call->number, call->other_number);
    return true;
}

enum elfbox_status elfbox_space_unmap(struct elfbox_space *space, uint64_t start, uint64_t end)
{
    return call_run(&(struct api_call){.handle = space, .number = start, .other_number = end},
                    unmap);
}
