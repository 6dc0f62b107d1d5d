#include "package/set.h"

#include <limits.h>
#include <stdlib.h>

#include "base/path.h"

#define MOST_STEPS 256 /* components on the way to one file */
#define ID_FOLDER "/.build-id/"

/* Without a bound, a package of countless copies would take quadratic time. */
#define MOST_NAMESAKES 64

struct member *member_create(const char *package, const char *path, const char *location)
{
    struct member *member = must_calloc(1, sizeof *member);

    member->package = package;
    member->path = path ? must_strdup(path) : NULL;
    member->location = location ? must_strdup(location) : NULL;
    return member;
}

void member_destroy(struct member *member)
{
    facts_deinit(&member->facts);
    findings_deinit(&member->findings);
    free(member->path);
    free(member->location);
    free(member->host_location);
    free(member->target);
    free(member->made_from);
    free(member->owners.items);
    free(member);
}

void member_list_deinit(struct member_list *list)
{
    free(list->items);
    *list = (struct member_list){0};
}

static void index_add(struct member_index *index, const char *name, struct member *member)
{
    if (!name)
        return;

    uint64_t *place = text_map_insert(&index->places, text_of(name));

    if (*place == 0) {
        *ARRAY_PUSH(&index->lists) = (struct member_list){0};
        *place = index->lists.count;
    }
    *ARRAY_PUSH(&index->lists.items[*place - 1]) = member;
}

static void index_deinit(struct member_index *index)
{
    for (size_t i = 0; i < index->lists.count; i++)
        member_list_deinit(&index->lists.items[i]);
    free(index->lists.items);
    text_map_deinit(&index->places);
}

struct member_list members_named(const struct member_index *index, const char *name)
{
    const uint64_t *place = name ? text_map_find(&index->places, text_of(name)) : NULL;
    struct member_list found = place ? index->lists.items[*place - 1] : (struct member_list){0};

    found.count = MIN_OF(found.count, MOST_NAMESAKES);
    return found;
}

const char *member_fullest_location(const struct member *member)
{
    if (member->host_location)
        return member->host_location;
    return member->location ? member->location : "";
}

bool member_is_among_debug_files(const struct member *member)
{
    const char *location = member_fullest_location(member);

    return member->outside || strstr(location, SYSTEM_DEBUG_DIRECTORY "/") ||
           strstr(location, "/.debug/") || text_ends_with(text_of(location), ".debug");
}

const char *member_id_path(const struct member *member)
{
    const char *found = NULL;

    for (const char *rest = member_fullest_location(member); (rest = strstr(rest, ID_FOLDER));)
        found = rest += strlen(ID_FOLDER);
    return found && strcspn(found, "/") == 2 && found[2] ? found : NULL;
}

bool member_has_package_name(const struct member *member)
{
    static const char *const endings[] = {
        ".deb",         ".ddeb",       ".rpm",        ".conda", ".apk",
        ".pkg.tar.zst", ".pkg.tar.xz", ".pkg.tar.gz", NULL,
    };
    struct text path = text_of(member->is_folder ? NULL : member->path);

    return text_ends_with_any(path, endings) && !text_ends_with(path, ".src.rpm") &&
           !text_ends_with(path, ".nosrc.rpm");
}

bool member_is_binary(const struct member *member)
{
    return member->facts.role == ROLE_BINARY || member->facts.role == ROLE_KERNEL;
}

bool member_counts_as_binary(const struct member *member)
{
    return member_is_binary(member) || member->facts.role == ROLE_STATIC_LIBRARY;
}

bool member_is_damaged(const struct member *member)
{
    return member->facts.role == ROLE_CORRUPT ||
           findings_have(&member->findings, CHECK_UNREADABLE) ||
           (member->facts.role == ROLE_NONE && findings_have(&member->findings, CHECK_UNSUPPORTED));
}

void member_own(struct member *member, const struct member *owner)
{
    size_t count = member->owners.count;

    if (member == owner || (count && member->owners.items[count - 1] == owner))
        return;

    *ARRAY_PUSH(&member->owners) = owner;
    member->owner = member->owners.items[0];
}

char *member_message(const struct member *member, const struct finding *finding)
{
    if (!member->owner)
        return must_strdup(finding->message);
    return must_format("debug file of %s: %s", member->owner->path, finding->message);
}

static void index_id_path(struct package_set *set, struct member *member)
{
    struct text path = text_of(member_id_path(member));

    if (!text_ends_with(path, ".debug"))
        return;

    AUTO_FREE char *id =
        must_format("%.2s%.*s", path.data, (int)(path.size - strlen("ab/.debug")), path.data + 3);

    index_add(&set->by_claimed_id, id, member);
}

struct member_list set_holders_of_unit(const struct package_set *set, uint64_t id)
{
    AUTO_FREE char *name = must_format("%jx", (uintmax_t)id);

    return members_named(&set->by_held_unit, name);
}

void set_add(struct package_set *set, struct member *member)
{
    const struct facts *facts = &member->facts;
    bool is_damaged_debug_file = facts->role == ROLE_CORRUPT && member_is_among_debug_files(member);
    bool is_debug_file = facts->role == ROLE_DEBUG || is_damaged_debug_file;

    *ARRAY_PUSH(&set->members) = member;
    if (member->is_folder) {
        index_add(&set->private_folders, member->location, member);
        return;
    }

    set->expects_debug_files |=
        is_debug_file || text_ends_with(text_of(member_id_path(member)), ".debug");
    if (member->outside)
        index_add(&set->outside_by_path, member->path, member);
    else
        index_add(&set->by_location, member->location, member);
    index_add(&set->by_location, member->host_location, member);
    index_id_path(set, member);

    if (member_is_binary(member))
        index_add(&set->binaries_by_id, facts->build_id, member);
    if (is_debug_file || facts->role == ROLE_ALT || facts->has_dwarf)
        index_add(&set->debug_files_by_id, facts->build_id, member);
    if (is_debug_file || facts->has_dwarf)
        index_add(&set->debug_files_by_name, path_name(member_fullest_location(member)), member);

    for (size_t i = 0; i < facts->held_unit_list.count; i++) {
        AUTO_FREE char *name = must_format("%jx", (uintmax_t)facts->held_unit_list.items[i]);

        index_add(&set->by_held_unit, name, member);
    }
}

void set_deinit(struct package_set *set)
{
    for (size_t i = 0; i < set->members.count; i++)
        member_destroy(set->members.items[i]);

    member_list_deinit(&set->members);
    index_deinit(&set->by_location);
    index_deinit(&set->binaries_by_id);
    index_deinit(&set->debug_files_by_id);
    index_deinit(&set->by_claimed_id);
    index_deinit(&set->debug_files_by_name);
    index_deinit(&set->by_held_unit);
    index_deinit(&set->outside_by_path);
    index_deinit(&set->private_folders);
    string_list_deinit(&set->found_operands);
    *set = (struct package_set){0};
}

bool is_merged_into_usr(struct text location)
{
    return text_starts_with(location, "/lib") || text_starts_with(location, "/bin/") ||
           text_starts_with(location, "/sbin/");
}

/* Since /usr was merged, /lib/x and /usr/lib/x are one file, whichever a package says. */
static struct member_list file_at(const struct package_set *set, const char *location)
{
    struct member_list found = members_named(&set->by_location, location);

    if (found.count)
        return found;

    struct text rest = text_of(location);
    bool in_usr = text_take_prefix(&rest, "/usr");

    if (!is_merged_into_usr(rest))
        return found;

    AUTO_FREE char *twin = must_format("%s%s", in_usr ? "" : "/usr", rest.data);

    return members_named(&set->by_location, twin);
}

/* The way to one file of the set. */
struct route {
    const struct package_set *set;
    struct member_list *files;
    const struct member *private_folder;
    unsigned steps;
};

static struct text take_step(void *context, const char *path, bool is_last)
{
    struct route *route = context;

    if (strlen(path) >= PATH_MAX || ++route->steps > MOST_STEPS)
        return text_of("");

    struct member_list closed = members_named(&route->set->private_folders, path);

    if (closed.count)
        route->private_folder = closed.items[0];

    /* A folder has no twin: /lib may be the very link that leads to /usr/lib. */
    struct member_list found =
        is_last ? file_at(route->set, path) : members_named(&route->set->by_location, path);

    /* As when unpacking, a later entry of the same name replaces an earlier one. */
    struct text target = text_of(found.count ? found.items[found.count - 1]->target : NULL);

    for (size_t i = 0; is_last && !target.data && i < found.count; i++) {
        if (!found.items[i]->target)
            *ARRAY_PUSH(route->files) = found.items[i];
    }
    return target.size < PATH_MAX ? target : text_of("");
}

const struct member *set_resolve(const struct package_set *set, const char *location,
                                 struct member_list *files)
{
    struct route route = {set, files};

    free(path_resolve("", location, take_step, &route));
    return route.private_folder;
}

void set_follow(const struct package_set *set, struct member *member, struct member_list *files)
{
    const char *starts[] = {member->location, member->host_location};
    size_t before = files->count;

    if (!member->target) {
        *ARRAY_PUSH(files) = member;
        return;
    }

    for (size_t i = 0; i < COUNT_OF(starts) && starts[i] && files->count == before; i++) {
        AUTO_FREE char *directory = path_directory(starts[i]);
        AUTO_FREE char *location =
            path_join(member->target[0] == '/' ? "/" : directory, member->target);

        set_resolve(set, location, files);
    }
}
