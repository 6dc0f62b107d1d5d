/*
 * The distinct places of code in a profile, and the files that they lie in. A stack is a list of
 * their numbers, so each is named once, however many samples and processes pass through it. The
 * table holds the files' modules, and owns the rest. All zero is an empty table.
 */
#pragma once

#include "base/demangle.h"
#include "module/module.h"
#include "profile/string_table.h"

enum code_kind { CODE_USER, CODE_KERNEL, CODE_JIT };

struct code_file {
    const char *path, *build_id; /* each may be NULL */
    const char *stand_in;        /* for a frame with no name: "[libfoo.so]" or "[unknown]" */
    enum code_kind kind;
    struct module *module; /* or NULL */

    const char *failure; /* why its code has no names, or NULL */
    bool is_refused;     /* what was found is not what ran */
    bool is_unproven;    /* it was used, but there was no build ID to check it by */

    struct number_map locations, names; /* positions plus one; names are by function start */
    uint64_t uses;                      /* after locations_name_all() */
};

/* What the locations of one function share. */
struct function_name {
    struct index_symbol symbol;
    struct text stand_in; /* in stripped code: "[libfoo.so+0x1a20]", by the function's start */
};

struct code_location {
    uint32_t file;
    uint32_t name;   /* a position in `names` plus one, or 0 */
    uint64_t number; /* a vaddr, an offset or an address; the symbol's vaddr is of the same kind */
    uint64_t function_start; /* by the unwind table, as a vaddr; or 0 */
    uint64_t uses;
    uint32_t first_frame, frame_count;

    bool is_vaddr, is_offset;
    bool is_exact; /* or else it is a return address, and is named by the call before it */
    bool is_judged, starts_thread; /* for user_code_starts_thread() */
    bool is_interrupt;             /* the kernel's frame below it is exact */
    bool is_whole_function;        /* it stands for some unknown place in the function */
    bool is_named;
};

struct locations {
    struct code_location *items;
    size_t count, capacity;

    struct {
        struct code_file *items;
        size_t count, capacity;
    } files;
    struct text_map file_numbers;

    struct {
        struct frame *items;
        size_t count, capacity;
    } frames;
    struct {
        struct function_name *items;
        size_t count, capacity;
    } names;
    struct string_table strings;
    struct buffer scratch;
    struct resolution resolution; /* scratch too */

    uint32_t gap;       /* plus one; or 0 */
    unsigned recording; /* how many have been read: each has its kernel at other addresses */
};

void locations_deinit(struct locations *locations);

/* Finds or adds the file like this one, whose texts are copied. `serial` tells namesakes apart. */
uint32_t locations_add_file(struct locations *locations, struct code_file file, uint64_t serial);

/* Finds or adds one. A new one has only its file and `is_exact`, and `key` for its number. */
uint32_t locations_add(struct locations *locations, uint32_t file, uint64_t key, bool is_exact,
                       bool *is_new);

/* The one location for all addresses that are in no known file. */
uint32_t locations_unknown(struct locations *locations);

/* The one location that stands where a frame may be missing. It is shown as [gap]. */
uint32_t locations_gap(struct locations *locations);

static inline bool locations_is_gap(const struct locations *locations, uint32_t number)
{
    return number + 1 == locations->gap;
}

/* Given the location of a function's entry, one that has the function's name but no line. */
uint32_t locations_whole_function(struct locations *locations, uint32_t entry);

static inline const struct code_file *locations_file_of(const struct locations *locations,
                                                        uint32_t number)
{
    return &locations->files.items[locations->items[number].file];
}

/* False when that is not known. */
bool locations_share_function(struct locations *locations, uint32_t first, uint32_t second);

/* A copy that lasts as long as the table. An unknown text stays so. */
struct text locations_keep(struct locations *locations, struct text text);

/* For a name that does not come from the file's module. Its texts are copied. */
void locations_set_name(struct locations *locations, uint32_t number,
                        const struct resolution *resolution);

/* Names it, unless that has been done. */
const struct code_location *locations_named(struct locations *locations, uint32_t number);

/* Names all those that are in use, and adds up the uses of each file. */
void locations_name_all(struct locations *locations);

/* The innermost first. */
static inline const struct frame *location_frames(const struct locations *locations,
                                                  const struct code_location *location)
{
    return location->frame_count ? locations->frames.items + location->first_frame : NULL;
}

/* Its name is unknown when there is none. */
static inline struct index_symbol location_symbol(const struct locations *locations,
                                                  const struct code_location *location)
{
    return location->name ? locations->names.items[location->name - 1].symbol
                          : (struct index_symbol){0};
}

static inline bool location_has_name(const struct locations *locations,
                                     const struct code_location *location)
{
    return location_symbol(locations, location).name.data || location->frame_count;
}

/* How names are shown. */
struct naming {
    struct text (*shown)(struct text name);
    bool no_inlines;
};

/* A JIT compiler's names are its own language's, whatever brackets they have. */
static inline struct text shown_function(const struct naming *naming, const struct code_file *file,
                                         struct text name)
{
    return file->kind == CODE_JIT && !starts_as_mangled(name) ? name : naming->shown(name);
}

/* How many functions a named location stands for: at least one. */
static inline size_t location_function_count(const struct code_location *location,
                                             const struct naming *naming)
{
    return naming->no_inlines ? 1 : MAX_OF(location->frame_count, 1);
}

/* The function at this depth, from 0 for the outermost. It always has a name, as it is stored. */
struct frame location_function(const struct locations *locations,
                               const struct code_location *location, size_t depth);
