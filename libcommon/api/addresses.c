/* The public calls that ask a space about addresses. */
#include <inttypes.h>

#include "api/space.h"
#include "elf/build_id.h"
#include "locate/fetch.h"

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

bool find_address(struct naming *naming, uint64_t address, bool is_return_address,
                  struct code_address *code, struct elfbox_answer *answer)
{
    const struct api_call *call = naming->call;
    bool wants_names = !(call->flags & ELFBOX_NO_NAMES);
    struct error error;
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
