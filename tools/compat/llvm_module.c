#include "compat/llvm_module.h"

#include <errno.h>

#include "archive/static_library.h"
#include "base/path.h"
#include "common/lookup_options.h"
#include "compat/llvm_options.h"
#include "elf/build_id.h"

/* By the names in a target triple. */
static const struct architecture {
    const char *name;
    uint16_t machine;
    bool big_endian;
} architectures[] = {
    {"x86_64", EM_X86_64},   {"i386", EM_386},          {"i686", EM_386},
    {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64},     {"arm", EM_ARM},
    {"ppc", EM_PPC, true},   {"powerpc", EM_PPC, true}, {"ppc64", EM_PPC64, true},
    {"ppc64le", EM_PPC64},   {"powerpc64le", EM_PPC64}, {"powerpc64", EM_PPC64, true},
    {"riscv32", EM_RISCV},   {"riscv64", EM_RISCV},     {"s390x", EM_S390, true},
};

static const struct architecture *find_architecture(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        if (text_is(name, architectures[i].name))
            return &architectures[i];
    }
    return NULL;
}

static bool is_built_for(struct span contents, struct text name)
{
    const struct architecture *wanted = find_architecture(name);
    struct error ignored;
    AUTO_ELF struct elf_file *elf = elf_file_open_span(contents, "", &ignored);

    return elf && wanted && elf->layout.machine == wanted->machine &&
           elf->big_endian == wanted->big_endian;
}

struct member_search {
    struct span library;
    struct text name, architecture;
    size_t matches;
    struct file_part first;
};

static void consider_member(void *context, const char *name, struct span bytes)
{
    struct member_search *search = context;

    if (bytes.size && text_is(search->name, name) &&
        (search->architecture.size == 0 || is_built_for(bytes, search->architecture)) &&
        search->matches++ == 0)
        search->first =
            (struct file_part){(uint64_t)(bytes.data - search->library.data), bytes.size};
}

static bool find_member(const char *path, struct text name, struct text architecture,
                        struct file_part *part, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};

    if (!mapped_file_open(&file, path, error))
        return false;
    if (!is_static_library(file.bytes))
        return FAIL(error, "'%s' is not a valid archive", path);

    struct member_search search = {file.bytes, name, architecture};

    if (!static_library_visit(file.bytes, consider_member, &search, error))
        return false;
    *part = search.first;

    /* Without an architecture to choose by, the name must be the only one. */
    return search.matches == 1 || (search.matches && architecture.size) ||
           FAIL(error, "no matching member '%.*s' with arch '%.*s' in '%s'", TEXT_ARGS(name),
                TEXT_ARGS(architecture), path);
}

static struct module *open_path(const char *path, struct file_part part, struct error *error)
{
    struct module_origin origin = {.path = path, .offset = part.offset, .size = part.size};
    struct module *module = module_open(&command_context, &origin, error);

    if (module)
        return module;

    struct text cause = text_of(error->message);

    if (error->code == ENOENT || path_is_directory(path))
        cause = text_of(strerror(error->code == ENOENT ? ENOENT : EISDIR));
    else if (error->code == ENOEXEC)
        cause = text_of("The file was not recognized as a valid object file");
    else if (text_take_prefix(&cause, path))
        text_take_prefix(&cause, ": ");

    AUTO_FREE char *copy = text_copy(cause);

    error_set(error, error->code, "%s", copy);
    return NULL;
}

/* For a name that is no file's. The error stays, unless the name has one of the other forms. */
static struct module *open_compound_name(struct text name, struct file_part *part,
                                         struct error *error)
{
    struct text architecture = text_of(llvm_settings.architecture);
    const char *colon = memrchr(name.data, ':', name.size);
    size_t before_colon = colon ? (size_t)(colon - name.data) : name.size;
    bool has_architecture = find_architecture(text_skip(name, before_colon + 1));

    if (has_architecture) {
        architecture = text_skip(name, before_colon + 1);
        name = text_head(name, before_colon);
    }

    const char *bracket = text_ends_with(name, ")") ? memrchr(name.data, '(', name.size) : NULL;
    size_t path_size = bracket ? (size_t)(bracket - name.data) : name.size;
    struct text member = text_skip(text_head(name, name.size - 1), path_size + 1);
    AUTO_FREE char *path = text_copy(text_head(name, path_size));

    if (bracket ? !find_member(path, member, architecture, part, error) : !has_architecture)
        return NULL;
    return open_path(path, *part, error);
}

static struct module *open_by_build_id(const struct llvm_request *request, struct error *error)
{
    AUTO_FREE char *build_id = build_id_parse(request->module);
    struct module *module =
        build_id ? module_open_named(&command_context, request->likely_path, build_id, false, error)
                 : NULL;

    if (!module)
        error_set(error, ENOENT, "could not find build ID");
    return module;
}

struct module *llvm_open_module(const struct llvm_request *request, struct file_part *part,
                                struct error *error)
{
    *part = (struct file_part){0};
    if (request->by_build_id)
        return open_by_build_id(request, error);

    AUTO_FREE char *path = text_copy(request->module);
    struct module *module = open_path(path, *part, error);

    return module || error->code != ENOENT ? module
                                           : open_compound_name(request->module, part, error);
}
