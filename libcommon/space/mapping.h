/* Mappings, as /proc/PID/maps spells them. */
#pragma once

#include "base/arena.h"
#include "base/line_reader.h"
#include "locate/vdso.h"

/* The first three are ELF's PF_X, PF_W and PF_R. */
enum mapping_flags {
    MAPPING_EXECUTE = 1 << 0,
    MAPPING_WRITE = 1 << 1,
    MAPPING_READ = 1 << 2,
    MAPPING_HAS_PERMISSIONS = 1 << 3,
    MAPPING_SHARED = 1 << 4,
    MAPPING_NO_INODE = 1 << 5,    /* the line says that it has none */
    MAPPING_IS_UNPROVEN = 1 << 6, /* no file of its name fitted the process */
    MAPPING_IS_PROVEN = 1 << 7,   /* the file of its name has the very inode that was mapped */
};

struct mapping {
    uint64_t start, limit, offset;
    unsigned flags;
    uint64_t device, inode; /* 0 when not known */
    struct text name;       /* as the kernel gives it, with any " (deleted)"; may be empty */
    const char *build_id;   /* where whoever recorded the mapping knew it; otherwise NULL */
};

/* It owns the names, which are NUL-terminated. All zero is an empty list. */
struct mapping_list {
    struct mapping *items;
    size_t count, capacity;
    struct arena names;
};

/* "START-LIMIT [PERMS] OFFSET [DEVICE INODE] [NAME]". The name is borrowed from the line. */
bool mapping_parse(struct text line, struct mapping *mapping);

/* Reads a maps or smaps file, and sorts it. One without mappings, or with overlaps, is refused. */
bool mapping_list_read(struct mapping_list *list, struct line_reader *reader, struct error *error);

/* Copies the name and the ID. */
void mapping_list_add(struct mapping_list *list, struct mapping mapping);
void mapping_list_deinit(struct mapping_list *list);

/* Adds one to a sorted list, and cuts away what it overlaps. */
void mapping_list_overlay(struct mapping_list *list, struct mapping mapping);

/* For a sorted list. */
bool mapping_list_overlaps(const struct mapping_list *list, uint64_t start, uint64_t limit);
void mapping_list_cut(struct mapping_list *list, uint64_t start, uint64_t limit);

/* Fails, with only a cause, when mappings overlap. */
bool mapping_list_sort(struct mapping_list *list, struct error *error);

/* In a sorted list: the mapping that holds the address, or NULL. */
const struct mapping *mapping_list_find(const struct mapping_list *list, uint64_t address);

/* False for anonymous memory, and for the kernel's own, such as [heap]. */
bool mapping_has_file(const struct mapping *mapping);
bool mapping_is_vdso(const struct mapping *mapping);
bool mapping_is_deleted(const struct mapping *mapping);
bool mapping_may_execute(const struct mapping *mapping); /* true too when that is not known */
bool mapping_same_file(const struct mapping *a, const struct mapping *b);

/* The file's path, without " (deleted)" and the kernel's escapes. The caller frees it. */
char *mapping_path(const struct mapping *mapping);
