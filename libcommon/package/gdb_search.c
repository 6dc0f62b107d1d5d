#include "package/gdb_search.h"

#include "base/path.h"
#include "locate/place.h"

/* What the file at a place must be. */
struct quest {
    const struct package_set *set;
    const char *build_id;
    const struct facts *debuglink; /* the binary whose CRC it must have */
    const struct split_reference *unit;
    struct gdb_result best;
};

static enum gdb_outcome outcome_of(const struct quest *quest, const struct member *file)
{
    const struct facts *facts = &file->facts;
    bool has_id = quest->build_id && text_is(text_of(facts->build_id), quest->build_id);

    if (quest->unit ? !number_map_get(&facts->held_units, quest->unit->id)
                    : !has_id && !quest->debuglink)
        return GDB_NOT_THERE;
    if (member_is_binary(file) && !facts->has_dwarf)
        return GDB_NOT_THERE;
    if (!quest->debuglink && !quest->unit && facts->hides_id)
        return GDB_HIDDEN_ID;
    if (quest->debuglink && facts->crc != quest->debuglink->debuglink_crc)
        return has_id ? GDB_STALE_CRC : GDB_NOT_THERE;
    return file->is_packed ? GDB_PACKED : GDB_LOADS;
}

/* A later entry of the same package overwrites an earlier one. */
static bool is_overwritten(struct member_list files, size_t position)
{
    return position + 1 < files.count &&
           files.items[position + 1]->package == files.items[position]->package;
}

__attribute__((format(printf, 2, 3))) static void try_place(struct quest *quest, const char *format,
                                                            ...)
{
    CLEANUP(member_list_deinit) struct member_list files = {0};
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *place = must_vformat(format, arguments);
    va_end(arguments);

    const struct member *private_folder = set_resolve(quest->set, place, &files);

    for (size_t i = 0; i < files.count; i++) {
        const struct member *file = files.items[i];
        struct gdb_result result = {outcome_of(quest, file), file};

        if (result.outcome == GDB_LOADS && (private_folder || file->is_private))
            result = (struct gdb_result){GDB_PRIVATE, private_folder ? private_folder : file};
        if (result.outcome > quest->best.outcome && !is_overwritten(files, i))
            quest->best = result;
    }
}

static void try_build_id(struct quest *quest)
{
    if (quest->build_id)
        try_place(quest, SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", quest->build_id,
                  quest->build_id + 2);
}

struct gdb_result gdb_find_debug_file(const struct package_set *set, const struct member *binary)
{
    struct quest quest = {set, binary->facts.build_id};
    const char *name = binary->facts.debuglink;
    AUTO_FREE char *folder = path_directory(binary->location);

    try_build_id(&quest);
    if (binary->facts.hides_id && quest.best.outcome != GDB_NOT_THERE)
        quest.best = (struct gdb_result){GDB_HIDDEN_ID, binary};
    if (!name)
        return quest.best;

    quest.debuglink = &binary->facts;
    try_place(&quest, "%s/%s", folder, name);
    try_place(&quest, "%s/.debug/%s", folder, name);
    try_place(&quest, SYSTEM_DEBUG_DIRECTORY "%s/%s", folder, name);

    /* Where /usr is merged, a package's /bin/app is really /usr/bin/app. */
    if (is_merged_into_usr(text_of(binary->location)))
        try_place(&quest, SYSTEM_DEBUG_DIRECTORY "/usr%s/%s", folder, name);
    return quest.best;
}

struct gdb_result gdb_find_alt_file(const struct package_set *set, const struct member *debug)
{
    struct quest quest = {set, debug->facts.alt_id};
    const char *name = debug->facts.alt_name;
    const char *in_dwz_folder = strstr(name, "/.dwz/");
    AUTO_FREE char *folder = path_directory(debug->location);

    try_place(&quest, "%s/%s", name[0] == '/' ? "" : folder, name);
    try_build_id(&quest);
    if (in_dwz_folder)
        try_place(&quest, SYSTEM_DEBUG_DIRECTORY "%s", in_dwz_folder);
    return quest.best;
}

/* gdb seeks a relative name beside the file with the skeletons, and in the debug folder. */
static void try_split_name(struct quest *quest, const char *folder, const char *name)
{
    if (name[0] == '/') {
        try_place(quest, "%s", name);
        return;
    }
    try_place(quest, "%s/%s", folder, name);
    try_place(quest, SYSTEM_DEBUG_DIRECTORY "/%s", name);
}

struct gdb_result gdb_find_split_unit(const struct package_set *set, const struct member *binary,
                                      const struct member *debug,
                                      const struct split_reference *unit)
{
    struct quest quest = {set, .unit = unit};
    AUTO_FREE char *folder = path_directory(debug->location);
    AUTO_FREE char *package = must_format("%s.dwp", binary->location);

    try_split_name(&quest, folder, package);
    try_split_name(&quest, folder, package + 1);
    try_split_name(&quest, folder, path_name(package));

    if (unit->name && unit->directory && unit->name[0] != '/') {
        AUTO_FREE char *as_built = path_join(unit->directory, unit->name);

        try_split_name(&quest, folder, as_built);
    }
    if (unit->name)
        try_split_name(&quest, folder, unit->name);
    return quest.best;
}

void gdb_report(struct gdb_result result, enum check check, const char *what,
                const struct member *file, const char *place, struct findings *findings)
{
    if (result.outcome == GDB_PRIVATE)
        findings_add(findings, CHECK_PRIVATE_DEBUG_FILE, SEVERITY_WARNING,
                     "an ordinary user cannot open %s, because of the mode of %s; install debug "
                     "files with the mode 0644, and their folders with 0755",
                     what, result.obstacle->path);
    else if (result.outcome == GDB_PACKED)
        findings_add(findings, check, SEVERITY_WARNING,
                     "%s %s is compressed as a whole, which gdb cannot read; use objcopy "
                     "--compress-debug-sections instead",
                     what, result.obstacle->path);
    else if (result.outcome == GDB_HIDDEN_ID)
        findings_add(findings, check, SEVERITY_WARNING,
                     "gdb cannot find %s, because the build ID of %s is in no section; keep "
                     ".note.gnu.build-id and the section headers when stripping",
                     what, result.obstacle->path);
    else if (result.outcome != GDB_LOADS)
        findings_add(findings, check, SEVERITY_WARNING,
                     "%s %s lies where gdb does not look; install or link that as %s", what,
                     file->path, place);
}
