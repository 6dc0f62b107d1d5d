/*
 * The files of all operands, as they would lie if installed together. Links resolve among them and
 * never reach the host. A set owns its members, which do not move. Set `settings`, and zero the
 * rest.
 */
#pragma once

#include "base/map.h"
#include "package/facts.h"

struct member {
    const char *package; /* the package or tree as it was typed, or NULL for a file; borrowed */
    char *path;          /* inside that, or as it was typed; NULL for the package itself */

    /* Where links find it: an absolute name without "." or "..". */
    char *location;
    char *host_location; /* a tree's file is also found where it really is; or NULL */
    char *target;        /* of a link, or NULL */

    struct facts facts;
    struct findings findings;

    bool is_package; /* inside an operand, and so not opened */
    bool is_loose;   /* its operand is not laid out as a root is */
    bool is_folder;  /* only a private one is a member */
    bool is_private; /* its mode keeps other users out */
    bool is_packed;  /* the whole file is compressed */
    bool outside;    /* found under --debug-dir, or fetched */
    bool shares_id;  /* with a binary whose code is different */
    char *made_from; /* the binary that an orphan debug file says it belongs to, or NULL */

    /* The binaries that this is a debug file of, and the first of them or NULL. */
    struct {
        const struct member **items;
        size_t count, capacity;
    } owners;
    const struct member *owner;
};

struct member_list {
    struct member **items;
    size_t count, capacity;
};

/* From a name to the members that go by it. */
struct member_index {
    struct text_map places;
    struct {
        struct member_list *items;
        size_t count, capacity;
    } lists;
};

struct package_set {
    const struct verify_settings *settings; /* borrowed */
    struct member_list members;
    struct member_index by_location;
    struct member_index binaries_by_id, debug_files_by_id;
    struct member_index debug_files_by_name; /* by their last component */
    struct member_index by_claimed_id;       /* by the ID in their path, in any .build-id folder */
    struct member_index by_held_unit;        /* .dwo and .dwp files, by each unit's ID in hex */
    struct member_index outside_by_path;
    struct member_index private_folders;
    struct string_list found_operands; /* the packages of a folder or of a .changes file */

    bool expects_debug_files; /* it has some, or was told where to find them */
    bool incomplete;          /* some package or folder could not be read to its end */

    struct arrivals *arrivals; /* while searches may take in files from outside; else NULL */
};

/* It copies the strings, apart from `package`. `path` and `location` may be NULL. */
struct member *member_create(const char *package, const char *path, const char *location);
void member_destroy(struct member *member);

/* Where it really is, for a file in a tree; else its location; else "". Borrowed. */
const char *member_fullest_location(const struct member *member);

/* True when its place or its name makes it a debug file, even if it holds code. */
bool member_is_among_debug_files(const struct member *member);

/* As in "ab/cdef.debug" for a member of a .build-id folder, or NULL. Borrowed. */
const char *member_id_path(const struct member *member);

/* True when its name is that of a package that installs binaries. */
bool member_has_package_name(const struct member *member);

/* True for an executable, a library, a module or a kernel image. */
bool member_is_binary(const struct member *member);

/* The same, or a static library. */
bool member_counts_as_binary(const struct member *member);

/* True when it is corrupt or could not be read, which is then all that need be said of it. */
bool member_is_damaged(const struct member *member);

/* Adds a binary that this is a debug file of. */
void member_own(struct member *member, const struct member *owner);

/* A finding's message, with the binary that a debug file belongs to. The caller frees it. */
char *member_message(const struct member *member, const struct finding *finding);

/* Takes over a member whose facts are complete. */
void set_add(struct package_set *set, struct member *member);
void set_deinit(struct package_set *set);

/* What seems absent from a set that was not read to its end may only be unread. */
static inline enum severity absence_severity(const struct package_set *set)
{
    return set->incomplete ? SEVERITY_DOUBTFUL_ERROR : SEVERITY_ERROR;
}

static inline const char *absent(const struct package_set *set)
{
    return set->incomplete ? "not in what could be read of the set" : "not in the set";
}

/* The first few that go by a name, which may be NULL. Borrowed until the next set_add(). */
struct member_list members_named(const struct member_index *index, const char *name);

/* The .dwo and .dwp files that hold a split unit, wherever they lie. */
struct member_list set_holders_of_unit(const struct package_set *set, uint64_t id);

/*
 * Adds the files that an absolute name leads to: one for each package that has it. Returns a
 * private folder that lies on the way, or NULL.
 */
const struct member *set_resolve(const struct package_set *set, const char *location,
                                 struct member_list *files);

/* True for a place in /bin, /sbin or /lib*, which are links into /usr on most systems. */
bool is_merged_into_usr(struct text location);

/* Adds the member itself, or for a link, what it leads to. */
void set_follow(const struct package_set *set, struct member *member, struct member_list *files);

/* Frees the list, not its members. */
void member_list_deinit(struct member_list *list);
