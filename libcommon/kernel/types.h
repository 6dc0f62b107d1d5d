/*
 * As much of C's types as it takes to find a member's offset, from BTF or from DWARF. A type is a
 * number that only its source understands. The types are untrusted: they may be cut off or
 * circular.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "debuginfo/object_files.h"

enum type_kind { TYPE_OTHER, TYPE_RECORD, TYPE_ARRAY, TYPE_POINTER, TYPE_ALIAS };

struct type_facts {
    enum type_kind kind;
    uint64_t target; /* of an alias, or an array's element */
    uint64_t size;   /* not of an array or an alias */
    uint64_t count;  /* of an array's elements, over all its dimensions; 0 when it is open */
};

struct type_member {
    struct text name; /* empty for an anonymous struct or union */
    uint64_t type, bit_offset;
    bool is_bit_field;
};

/*
 * A `position` starts at 0, and the functions that take one give false after the last. Types last
 * until the next call of next_named.
 */
struct type_source {
    bool (*next_named)(struct type_source *source, struct text name, uint64_t *position,
                       uint64_t *type); /* a struct, a union or a typedef */
    bool (*describe)(struct type_source *source, uint64_t type, struct type_facts *facts);
    bool (*next_member)(struct type_source *source, uint64_t record, uint64_t *position,
                        struct type_member *member);
    void (*close)(struct type_source *source);
};

/* Copies the bytes. The errors of these give only a cause. */
struct type_source *btf_types_open(struct span bytes, struct error *error);

/* The BTF in a kernel's raw memory, whose place no header gives. The data is NULL without any. */
struct span btf_search(struct span bytes);

/* Borrows the files. */
struct type_source *dwarf_types_open(const struct object_files *files, struct error *error);

void type_source_close_pointee(struct type_source **source);
#define AUTO_TYPES CLEANUP(type_source_close_pointee)

/*
 * The offset of "task_struct.thread.tls_array[1]". Where several types have the name, all that have
 * the member must agree, unless `is_unique` vouches for the first. A type or member that is not
 * there fails with the code ENOENT.
 */
bool member_offset(struct type_source *source, struct text path, bool is_unique, uint64_t *offset,
                   struct error *error);
