#include "package/search.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "locate/locate.h"
#include "locate/proof.h"
#include "package/examine.h"

/* Files outside the set that a search has come to. They are examined together, on all cores. */
struct arrivals {
    struct member_list members;
    struct text_map paths, downloads; /* all that were ever taken, and asked for */
};

/* The set, as the tree of one search. */
struct set_tree {
    struct file_tree tree;
    const struct package_set *set;
    const struct request *request;
    uint64_t unit;
    const struct member *referrer;

    struct arrivals *arrivals; /* or NULL, to take in nothing new */
    struct search_result result;
};

void search_result_deinit(struct search_result *result)
{
    member_list_deinit(&result->named);
}

bool may_lie_anywhere(const struct member *file, const struct member *referrer)
{
    bool of_one_operand = file->package && file->package == referrer->package;

    /* A folder may hold several roots, as debian/ does. */
    if (of_one_operand)
        return file->is_loose && strstr(member_fullest_location(file), SYSTEM_DEBUG_DIRECTORY "/");
    return file->is_loose || referrer->is_loose;
}

/* Going down the candidates */

static void take_in(struct set_tree *walk, const char *path, const char *location)
{
    if ((*text_map_insert(&walk->arrivals->paths, text_of(path)))++ == 0) {
        struct member *member = member_create(NULL, path, location);

        member->outside = true;
        *ARRAY_PUSH(&walk->arrivals->members) = member;
    }
    walk->result.is_pending = true;
}

/* `unit` is the ID of the split unit that a .dwo file must hold. */
static bool is_proven(const struct request *request, uint64_t unit, const struct member *file)
{
    const struct facts *facts = &file->facts;
    struct error ignored;

    if (request->wanted == WANT_DWP)
        return facts->held_unit_list.count > 0;
    if (request->wanted == WANT_DWO)
        return number_map_get(&facts->held_units, unit);

    return facts->role != ROLE_NONE &&
           proof_check_identity(request, facts->build_id, facts->crc, &ignored);
}

static void weigh(struct set_tree *walk, struct member *file, bool is_by_name)
{
    const struct request *request = walk->request;
    struct search_result *result = &walk->result;
    bool is_better = !result->found || (request->wanted == WANT_DEBUG_FILE &&
                                        file->facts.has_dwarf && !result->found->facts.has_dwarf);

    if (file != walk->referrer && is_better && is_proven(request, walk->unit, file))
        result->found = file;
    if (is_by_name)
        *ARRAY_PUSH(&result->named) = file;
}

static void try_inside(struct file_tree *tree, const char *path, bool is_by_name)
{
    struct set_tree *walk = (struct set_tree *)tree;
    CLEANUP(member_list_deinit) struct member_list files = {0};

    set_resolve(walk->set, path, &files);
    for (size_t i = 0; i < files.count; i++)
        weigh(walk, files.items[i], is_by_name);
}

static bool try_outside(struct file_tree *tree, const char *path, const char *location,
                        bool is_by_name)
{
    struct set_tree *walk = (struct set_tree *)tree;
    struct member_list known = members_named(&walk->set->outside_by_path, path);
    struct stat status;

    if (walk->result.found)
        return true;

    if (known.count)
        weigh(walk, known.items[0], is_by_name);
    else if (!walk->arrivals || !location)
        return true;
    else if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        take_in(walk, path, location);
    else
        report_note("%s: not there", path);
    return !walk->result.is_pending;
}

static bool wants_download(struct file_tree *tree, const char *path)
{
    struct set_tree *walk = (struct set_tree *)tree;

    return !walk->result.found && walk->arrivals && walk->set->settings->fetch &&
           (*text_map_insert(&walk->arrivals->downloads, text_of(path)))++ == 0;
}

static struct search_result find(const struct package_set *set, const struct request *request,
                                 uint64_t unit, const struct member *referrer)
{
    struct set_tree walk = {
        {try_inside, try_outside, wants_download}, set, request, unit, referrer};

    /* What the set holds by itself is settled first: only what it lacks is sought outside. */
    locate_in_tree(set->settings->context, &walk.tree, request);
    walk.arrivals = set->arrivals;
    if (!walk.result.found && walk.arrivals)
        locate_in_tree(set->settings->context, &walk.tree, request);
    return walk.result;
}

/* The requests */

static void add_places(struct place_list *places, const struct context *context,
                       const struct member *member)
{
    if (member->outside) {
        place_list_add_file(places, context, NULL, member->path);
        return;
    }

    *ARRAY_PUSH(places) = (struct place){NULL, must_strdup(member->location), true};
    if (member->host_location)
        *ARRAY_PUSH(places) = (struct place){NULL, must_strdup(member->host_location), true};
}

static struct request debug_file_request(const struct member *binary,
                                         const struct place_list *places)
{
    const struct facts *facts = &binary->facts;

    return (struct request){
        .wanted = WANT_DEBUG_FILE,
        .reach = REACH_SERVERS,
        .build_id = facts->build_id,
        .name = facts->debuglink,
        .has_crc = facts->debuglink != NULL,
        .crc = facts->debuglink_crc,
        .referrer_places = places,
        .is_vmlinux = facts->is_kernel,
        .release = facts->release,
    };
}

bool is_debug_file_of(const struct member *binary, const struct member *debug)
{
    struct request request = debug_file_request(binary, NULL);

    return is_proven(&request, 0, debug);
}

struct search_result set_find_debug_file(const struct package_set *set, const struct member *binary)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct request request = debug_file_request(binary, &places);

    add_places(&places, set->settings->context, binary);
    return request.build_id || request.name ? find(set, &request, 0, binary)
                                            : (struct search_result){0};
}

struct search_result set_find_alt_file(const struct package_set *set, const struct member *debug)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    struct request request = {WANT_ALT_FILE, REACH_SERVERS, debug->facts.alt_id,
                              debug->facts.alt_name, .referrer_places = &places};

    add_places(&places, set->settings->context, debug);
    return request.build_id ? find(set, &request, 0, debug) : (struct search_result){0};
}

static bool has_loose_file(struct member_list files, const struct member *referrer)
{
    for (size_t i = 0; i < files.count; i++) {
        if (may_lie_anywhere(files.items[i], referrer))
            return true;
    }
    return false;
}

void set_find_split_units(const struct package_set *set, const struct member *debug,
                          struct split_references *missing)
{
    CLEANUP(place_list_deinit) struct place_list places = {0};
    CLEANUP(place_list_deinit) struct place_list both_places = {0};
    const struct context *context = set->settings->context;
    struct member_list twins = members_named(&set->binaries_by_id, debug->facts.build_id);
    const struct member *binary = debug->owner              ? debug->owner
                                  : member_is_binary(debug) ? debug
                                  : twins.count             ? twins.items[0]
                                                            : debug;
    AUTO_FREE char *name = must_format("%s.dwp", path_name(binary->location));

    add_places(&places, context, binary);
    add_places(&both_places, context, binary);
    if (debug != binary)
        add_places(&both_places, context, debug);

    struct request request = {WANT_DWP, REACH_LOCAL, binary->facts.build_id, name,
                              .referrer_places = &both_places};
    CLEANUP(search_result_deinit) struct search_result package = find(set, &request, 0, debug);

    for (size_t i = 0; !package.is_pending && i < debug->facts.split_units.count; i++) {
        const struct split_reference *unit = &debug->facts.split_units.items[i];
        struct member_list holders = set_holders_of_unit(set, unit->id);

        /* Without the binary, there is no telling where they will be sought. */
        if ((package.found && number_map_get(&package.found->facts.held_units, unit->id)) ||
            (holders.count && !member_is_binary(binary)) || has_loose_file(holders, binary))
            continue;

        request =
            (struct request){WANT_DWO, .name = unit->name, .compilation_directory = unit->directory,
                             .referrer_places = &places};

        CLEANUP(search_result_deinit)
        struct search_result dwo = find(set, &request, unit->id, debug);

        if (!dwo.found)
            *ARRAY_PUSH(missing) = *unit;
    }
}

/* Files from outside */

static void seek_files_of(const struct package_set *set, const struct member *member)
{
    CLEANUP(search_result_deinit) struct search_result debug = {0};
    CLEANUP(search_result_deinit) struct search_result alt = {0};
    const struct facts *facts = &member->facts;
    struct split_references missing = {0};

    if (member_is_binary(member) && !facts->has_dwarf &&
        !has_loose_file(members_named(&set->debug_files_by_id, facts->build_id), member))
        debug = set_find_debug_file(set, member);
    if (facts->alt_name &&
        !has_loose_file(members_named(&set->debug_files_by_id, facts->alt_id), member))
        alt = set_find_alt_file(set, member);
    if (facts->split_units.count)
        set_find_split_units(set, member, &missing);
    free(missing.items);
}

static void examine_arrival(void *context, size_t item, unsigned worker)
{
    const struct package_set *set = context;
    struct member *member = set->arrivals->members.items[item];

    (void)worker;
    report_progress("reading debug files", item, set->arrivals->members.count);
    examine_path(member, member->path, set->settings);
}

void set_add_outside_files(struct package_set *set)
{
    struct arrivals arrivals = {0};

    set->arrivals = &arrivals;

    /* A file that arrives may be the wrong one, or may need others in its turn. */
    do {
        arrivals.members.count = 0;
        for (size_t i = 0; i < set->members.count; i++)
            seek_files_of(set, set->members.items[i]);

        parallel_for(arrivals.members.count, examine_arrival, set);
        report_progress_end();

        for (size_t i = 0; i < arrivals.members.count; i++)
            set_add(set, arrivals.members.items[i]);
    } while (arrivals.members.count);

    set->arrivals = NULL;
    member_list_deinit(&arrivals.members);
    text_map_deinit(&arrivals.paths);
    text_map_deinit(&arrivals.downloads);
}
