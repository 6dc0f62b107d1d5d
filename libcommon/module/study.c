#include "module/study.h"

#include "locate/locate.h"
#include "module/state.h"

static struct study *study_with_dwarf(const struct module *module, struct elf_file *binary,
                                      const char *location)
{
    struct study *study = study_open(module->context, binary, location, module->origin.object_root);

    if (study->source)
        return study;

    study_close(study);
    return NULL;
}

struct study *module_open_study(struct module *module, struct error *error)
{
    const char *build_id = module->kind ? NULL : module_build_id(module);
    struct study *study = NULL;

    if (module->kind || !module_has_lines(module)) {
        error_set(error, ENOENT, "%s: has no debug information", module_path(module));
        return NULL;
    }

    /* Without an ID, only its layout tells that the file is still the one that was indexed. */
    if (build_id || module_runtime_file(module))
        study =
            study_with_dwarf(module, module_open_own_file(module, error), module->origin.location);

    /* The index may have come from the cache, for a file that has since moved. */
    for (int i = 0; !study && build_id && i < 2; i++) {
        CLEANUP(search_deinit)
        struct search search = {module->context, module->origin.object_root, .is_repeat = true};
        struct request request = {i ? WANT_EXECUTABLE : WANT_DEBUG_FILE, REACH_SERVERS, build_id};

        study = study_with_dwarf(module, locate_file(&search, &request), NULL);
    }

    if (!study)
        error_set(error, ENOENT, "%s: its DWARF was not found", module_path(module));
    return study;
}
