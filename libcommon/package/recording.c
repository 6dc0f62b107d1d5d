#include "package/recording.h"

#include "base/report.h"
#include "base/setting.h"
#include "package/gather.h"
#include "package/search.h"

/* NULL unless the user said where to look, and it is there. */
static struct elf_file *open_debug_file(const struct elf_file *binary,
                                        const struct verify_settings *settings)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};
    CLEANUP(set_deinit) struct package_set set = {settings};
    struct error error;

    if (!looks_outside(settings))
        return NULL;

    string_list_add(&names, binary->path);
    gather_operands(&set, &names);
    set_add_outside_files(&set);

    CLEANUP(search_result_deinit)
    struct search_result search = set_find_debug_file(&set, set.members.items[0]);

    if (!search.found)
        return NULL;

    struct elf_file *debug = elf_file_open(search.found->path, &error);

    if (!debug)
        report_warning("%s", error.message);
    return debug;
}

static bool read_binary(struct record *record, const struct elf_file *elf,
                        enum record_purpose purpose, const struct verify_settings *settings,
                        struct error *error)
{
    AUTO_ELF struct elf_file *debug =
        elf->truncated || elf->debug_only ? NULL : open_debug_file(elf, settings);

    return record_of_file(record, elf, debug, purpose, error);
}

bool record_binary(struct record *record, const char *path, const struct verify_settings *settings,
                   struct error *error)
{
    AUTO_ELF struct elf_file *elf = elf_file_open(path, error);

    if (!elf || !read_binary(record, elf, RECORD_TO_WRITE, settings, error))
        return false;

    if (record->is_stripped)
        report_warning("%s is stripped, so the record has only its exports and stubs; give its "
                       "debug file with %s or %s",
                       path, setting_name(SETTING_DEBUG_DIR), setting_name(SETTING_FETCH));
    return true;
}

bool verify_against_record(struct package_set *set, const char *record_path, const char *path,
                           struct error *error)
{
    CLEANUP(record_deinit) struct record known = {0};
    CLEANUP(record_deinit) struct record actual = {0};

    if (!record_load(&known, record_path, error))
        return false;

    AUTO_ELF struct elf_file *elf = elf_file_open(path, error);

    if (!elf ||
        (!elf->truncated && !read_binary(&actual, elf, RECORD_TO_CHECK, set->settings, error)))
        return false;

    struct member *member = member_create(NULL, path, NULL);

    member->facts.role = ROLE_BINARY;
    if (elf->truncated)
        facts_condemn(&member->facts, "truncated", &member->findings);
    else
        record_compare(&known, &actual, &member->findings);

    member->facts.build_id = take_pointer(&actual.build_id);
    set_add(set, member);
    return true;
}
