/* The public calls on a module. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/result.h"
#include "elf/build_id.h"
#include "sites/sites.h"

struct elfbox_module {
    struct handle handle;
    struct module *module;
};

static void destroy(struct handle *handle)
{
    module_release(((struct elfbox_module *)handle)->module);
}

static struct module *module_of(const struct api_call *call)
{
    return ((struct elfbox_module *)call->handle)->module;
}

static bool give_module(struct api_call *call, struct module *module)
{
    if (!module)
        return false;

    struct elfbox_module *made = must_alloc(sizeof *made);

    made->module = module;
    handle_attach(&made->handle, call->context, destroy);
    return call_give(call, made);
}

/* The host names the file that is there now, so an earlier one of that path must not answer. */
static bool open_path(struct api_call *call, struct error *error)
{
    if (!call->input)
        return call_refuse(call, "the path is a null pointer");

    context_refresh(&call->context->core);
    return give_module(
        call, module_open(&call->context->core, &(struct module_origin){call->input}, error));
}

enum elfbox_status elfbox_module_open(struct elfbox_context *context, const char *path,
                                      struct elfbox_module **module)
{
    return call_make(&(struct api_call){context, .input = path, .output = module}, open_path);
}

static bool open_id(struct api_call *call, struct error *error)
{
    AUTO_FREE char *build_id = build_id_parse(text_of(call->input));

    if (!build_id)
        return call_refuse(call, "the build ID is not an even number of hex digits");
    return give_module(call, module_open_build_id(&call->context->core, build_id,
                                                  call->flags ? OPEN_NEEDS_OFFSETS : 0, error));
}

enum elfbox_status elfbox_module_open_id(struct elfbox_context *context, const char *build_id,
                                         unsigned flags, struct elfbox_module **module)
{
    struct api_call call = {context, .input = build_id, .flags = flags,
                            .allowed_flags = ELFBOX_OFFSETS, .output = module};

    return call_make(&call, open_id);
}

void elfbox_module_free(struct elfbox_module *module)
{
    handle_free((struct handle *)module);
}

const char *elfbox_module_path(const struct elfbox_module *module)
{
    return module ? module_path(module->module) : NULL;
}

const char *elfbox_module_build_id(const struct elfbox_module *module)
{
    return module ? module_build_id(module->module) : NULL;
}

/* As for elf-sym, a vaddr in a relocatable file counts from the start of .text. */
static bool place_vaddr(struct code_address *code, const struct elf_layout *layout,
                        struct error *error)
{
    if (layout->type == ET_REL) {
        const struct elf_section *text = layout_find_section(layout, ".text");

        if (!text || lookup_byte(code->vaddr, code->is_return_address) >= text->size)
            return FAIL(error, "0x%" PRIx64 " is past the end of .text", code->vaddr);
        code->vaddr += text->vaddr;
    }

    code->has_vaddr = true;
    code_find_offset(code, layout);
    return true;
}

static bool find_in_module(struct naming *naming, size_t index, struct code_address *code,
                           struct elfbox_answer *answer)
{
    const struct api_call *call = naming->call;
    uint64_t number = ((const uint64_t *)call->input)[index];
    struct module *module = module_of(call);
    bool is_offset = call->flags & ELFBOX_OFFSETS;
    struct error error;

    *code = (struct code_address){ELFBOX_UNKNOWN,
                                  NULL,
                                  module,
                                  number,
                                  number,
                                  .has_offset = is_offset,
                                  .is_return_address = batch_is_return_address(call, index)};

    bool is_placed =
        (is_offset ? code_find_vaddr : place_vaddr)(code, module_layout(module), &error);

    naming_place(naming, answer, code);
    if (!is_placed) {
        error_prefix(&error, module_path(module));
        naming_miss(naming, answer, ELFBOX_UNMAPPED, error.message);
    }
    return is_placed && !(call->flags & ELFBOX_NO_NAMES);
}

static bool symbolize(struct api_call *call, struct error *error)
{
    struct module *module = module_of(call);

    if (call->flags & ELFBOX_OFFSETS && !layout_check_offsets(module_layout(module), error)) {
        error_prefix(error, module_path(module));
        call->status = ELFBOX_NOT_FOUND;
        return false;
    }
    return name_batch(call, find_in_module, error);
}

enum elfbox_status elfbox_module_symbolize(struct elfbox_module *module, const uint64_t *vaddrs,
                                           size_t count, unsigned flags,
                                           struct elfbox_result **result)
{
    struct api_call call = {.handle = module,
                            .input = vaddrs,
                            .number = count,
                            .flags = flags,
                            .allowed_flags = BATCH_FLAGS | ELFBOX_OFFSETS,
                            .output = result};

    return call_make(&call, symbolize);
}

static bool add_site(struct naming *naming, const struct site *site, struct error *error)
{
    const struct api_call *call = naming->call;
    struct resolution *resolution = &call->context->resolution;
    struct code_address code = {ELFBOX_UNKNOWN, NULL, module_of(call), site->vaddr,
                                .has_vaddr = true};

    code_find_offset(&code, module_layout(code.module));

    struct elfbox_answer *answer = naming_add(naming, &code);

    if (call->flags & ELFBOX_NO_NAMES)
        return true;
    if (!site_resolve(code.module, site, resolution, error))
        return false;

    naming_copy(naming, answer, &code, resolution);
    return true;
}

static bool find(struct api_call *call, struct error *error)
{
    CLEANUP(site_list_deinit) struct site_list sites = {0};
    struct module *module = module_of(call);
    struct site_spec spec;

    if (!call->input)
        return call_refuse(call, "the name is a null pointer");
    if (!site_spec_parse(text_of(call->input), &spec, error)) {
        error_prefix(error, call->input);
        call->status = ELFBOX_BAD_ARGUMENT;
        return false;
    }
    if (!sites_find(module, &spec, &sites, error))
        return false;

    CLEANUP(naming_deinit) struct naming naming;
    const char *shortfall = spec.form == SPEC_FUNCTION && !call->context->core.settings.symbols_only
                                ? sites_shortfall(module)
                                : NULL;

    naming_init(&naming, call, sites.count);
    for (size_t i = 0; i < sites.count; i++) {
        if (!add_site(&naming, &sites.items[i], error))
            return false;
    }

    if (sites.count == 0)
        naming_fall_short(&naming, ELFBOX_NOT_FOUND, sites.remark.message);
    else if (shortfall)
        naming_fall_short(&naming, ELFBOX_INCOMPLETE, shortfall);
    if (sites.count && sites.remark.message[0])
        report_warning("%s: %s", (const char *)call->input, sites.remark.message);
    return naming_finish(&naming, error);
}

enum elfbox_status elfbox_module_find(struct elfbox_module *module, const char *name,
                                      unsigned flags, struct elfbox_result **result)
{
    struct api_call call = {.handle = module,
                            .input = name,
                            .flags = flags,
                            .allowed_flags = NAMING_FLAGS,
                            .output = result};

    return call_make(&call, find);
}
