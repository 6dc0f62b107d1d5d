/*
 * As much of C's types as it takes to find a member's offset, from BTF or from DWARF. A type is a
 * number that only its source understands. The types are untrusted: they may be cut off or
 * circular.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "debuginfo/object_files.h"

/* Where an offset comes from, in the order in which METHOD_ANY tries them. */
enum offset_method { METHOD_ANY, METHOD_BTF, METHOD_DWARF, METHOD_CODE, METHOD_COUNT };

enum type_kind { TYPE_OTHER, TYPE_RECORD, TYPE_ARRAY, TYPE_POINTER };

struct type_facts {
    enum type_kind kind;

    /* For an array. The count is over all its dimensions, and is 0 when it is open. */
    uint64_t element, element_size, count;
};

struct type_member {
    struct text name; /* empty for an anonymous struct or union */
    uint64_t type, bit_offset;
    bool is_bit_field;
};

struct type_source {
    /* Moves to the next struct, union or typedef of this name. `type` starts at 0. */
    bool (*next_named)(struct type_source *source, struct text name, uint64_t *type);

    /* Moves past typedefs and qualifiers, and describes the type behind them. */
    struct type_facts (*resolve)(struct type_source *source, uint64_t *type);

    /* `position` starts at 0. */
    bool (*next_member)(struct type_source *source, uint64_t record, uint64_t *position,
                        struct type_member *member);
    void (*close)(struct type_source *source);

    enum offset_method method;
    struct object_files files; /* what DWARF is read from */
};

/* Copies the bytes. The error gives only a cause. */
struct type_source *btf_types_open(struct span bytes, struct error *error);

/* The BTF in a kernel's raw memory, whose place no header gives. The data is NULL without any. */
struct span btf_search(struct span bytes);

/* `path` may be NULL. Without any DWARF, it fails with the code ENOENT. */
struct type_source *dwarf_types_open(struct context *context, const char *path,
                                     struct error *error);

void type_source_close_pointee(struct type_source **source);
#define AUTO_TYPES CLEANUP(type_source_close_pointee)

/*
 * The offset of "task_struct.thread.tls_array[1]". Where several types have the name, all that have
 * the member must agree, unless `is_unique` vouches for the first. A type or member that is not
 * there fails with the code ENOENT.
 */
bool member_offset(struct type_source *source, struct text path, bool is_unique, uint64_t *offset,
                   struct error *error);
