/* The public calls that open a space, feed it, and ask it about addresses. */
#include "api/space.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "dump/dump.h"
#include "elf/build_id.h"
#include "locate/fetch.h"
#include "space/jit.h"

struct space *space_of(const struct api_call *call)
{
    const struct elfbox_space *space = call->handle;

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

/* Naming */

static enum elfbox_status status_of_miss(const struct code_address *code, const struct error *error)
{
    const struct mapped_object *object = code->object;

    if (!object || object->is_not_elf)
        return ELFBOX_UNMAPPED;
    if (object->is_refused)
        return ELFBOX_MISMATCH;
    if (object->layout && !code->has_vaddr)
        return ELFBOX_UNMAPPED;
    return error->kind == ERROR_INVALID && !object->file ? ELFBOX_NOT_FOUND : status_of(error);
}

/* The kernel's own symbol for an address may not be the one that its vmlinux gives. */
static void name_in_kernel(struct naming *naming, struct kernel *kernel, struct code_address *code,
                           struct elfbox_answer *answer)
{
    struct resolution *resolution = &naming->call->context->resolution;
    bool is_named =
        kernel_symbolize(kernel, code->address, code->is_return_address, code, resolution);

    naming_place(naming, answer, code);
    if (is_named) {
        naming_copy(naming, answer, code, resolution);
        return;
    }

    AUTO_FREE char *reason =
        must_format("0x%" PRIx64 " is in no function of the kernel", code->address);

    naming_miss(naming, answer, code->object ? ELFBOX_NO_SYMBOL : ELFBOX_UNMAPPED, reason);
}

bool find_address(struct naming *naming, uint64_t address, bool is_return_address,
                  struct code_address *code, struct elfbox_answer *answer)
{
    const struct api_call *call = naming->call;
    struct kernel *kernel = ((struct elfbox_space *)call->handle)->kernel;
    bool wants_names = !(call->flags & ELFBOX_NO_NAMES);
    struct error error;

    *code = (struct code_address){address, .is_return_address = is_return_address};
    if (kernel && wants_names) {
        name_in_kernel(naming, kernel, code, answer);
        return false;
    }

    bool is_found = (wants_names ? space_resolve : space_place)(space_of(call), address,
                                                                is_return_address, code, &error);
    const struct mapping *mapping =
        !is_found && code->object && !code->object->layout && !code->object->is_not_elf
            ? space_mapping_at(space_of(call), lookup_byte(address, is_return_address))
            : NULL;

    /* Without the file there is no vaddr, but the mapping still tells the offset. */
    if (mapping) {
        code->offset = mapping->offset + (address - mapping->start) - code->object->part_offset;
        code->has_offset = true;
    }

    naming_place(naming, answer, code);
    if (!is_found)
        naming_miss(naming, answer, status_of_miss(code, &error), error.message);
    return is_found && wants_names;
}

static bool find_in_space(struct naming *naming, size_t index, struct code_address *code,
                          struct elfbox_answer *answer)
{
    const struct api_call *call = naming->call;

    return find_address(naming, ((const uint64_t *)call->input)[index],
                        batch_is_return_address(call, index), code, answer);
}

/* Queues what each module lacks, so that the files come side by side. */
static void fetch_ahead(const struct api_call *call)
{
    const uint64_t *addresses = call->input;
    struct space *space = space_of(call);
    struct code_address code;
    struct error error;

    for (size_t i = 0; addresses && i < call->number && !call_is_cancelled(call); i++) {
        if (space_place(space, addresses[i], batch_is_return_address(call, i), &code, &error) &&
            code.object->tag++ == 0)
            space_open_module(space, code.object, OPEN_NO_WAIT, &error);
    }
    fetch_queued(&call->context->core);
}

static bool symbolize(struct api_call *call, struct error *error)
{
    if (!(call->flags & ELFBOX_NO_NAMES) && !((struct elfbox_space *)call->handle)->kernel &&
        fetch_is_enabled(&call->context->core))
        fetch_ahead(call);
    return name_batch(call, find_in_space, error);
}

enum elfbox_status elfbox_space_symbolize(struct elfbox_space *space, const uint64_t *addresses,
                                          size_t count, unsigned flags,
                                          struct elfbox_result **result)
{
    struct api_call call = {.handle = space,
                            .input = addresses,
                            .number = count,
                            .flags = flags,
                            .allowed_flags = BATCH_FLAGS,
                            .output = result};

    return call_make(&call, symbolize);
}

/* The way back, and memory */

struct address_search {
    const char *build_id;
    uint64_t offset, address;
    bool has_file, is_found, is_code;
};

static void consider(void *argument, const struct location *location, const struct error *error)
{
    struct address_search *search = argument;
    uint64_t distance = search->offset - location->offset;

    if (error || !build_id_matches(search->build_id, location->object->build_id))
        return;

    search->has_file = true;
    if (location->has_offset && distance < location->limit - location->start &&
        (!search->is_found || location->is_code > search->is_code)) {
        search->address = location->start + distance;
        search->is_found = true;
        search->is_code = location->is_code;
    }
}

static bool find_offset(struct api_call *call, struct error *error)
{
    AUTO_FREE char *build_id = build_id_parse(text_of(call->input));
    struct address_search search = {build_id, call->number};

    if (!build_id || !call->output)
        return call_refuse(
            call, "the build ID is not hex, or the place for the address is a null pointer");

    space_visit(space_of(call), consider, &search);
    if (!search.has_file)
        return FAIL_AS(error, ERROR_NOT_FOUND, "%s: no file with this build ID is mapped",
                       build_id);
    if (!search.is_found)
        return CALL_FAIL(call, ELFBOX_UNMAPPED, "%s: offset 0x%" PRIx64 " is not mapped", build_id,
                         search.offset);

    *(uint64_t *)call->output = search.address;
    return true;
}

enum elfbox_status elfbox_space_address_of(struct elfbox_space *space, const char *build_id,
                                           uint64_t offset, uint64_t *address)
{
    return call_run(
        &(struct api_call){.handle = space, .input = build_id, .number = offset, .output = address},
        find_offset);
}

static bool read_memory(struct api_call *call, struct error *error)
{
    if (!call->output && call->other_number)
        return call_refuse(call, "the place for the bytes is a null pointer");
    if (call->other_number == 0 ||
        space_read(space_of(call), call->number, call->output, call->other_number))
        return true;

    space_explain_unreadable(space_of(call), call->number, error);
    call->status = ELFBOX_UNMAPPED;
    return false;
}

enum elfbox_status elfbox_space_read(struct elfbox_space *space, uint64_t address, void *bytes,
                                     size_t size)
{
    return call_run(
        &(struct api_call){
            .handle = space, .number = address, .other_number = size, .output = bytes},
        read_memory);
}
