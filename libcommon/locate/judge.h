/*
 * Which file was mapped? A source states its evidence, and this weighs it. No other code chooses a
 * binary by its path or name. The candidates, in order:
 *
 *   1. the file that the user gave for it
 *   2. a running process's own handle on the file
 *   3. without a build ID, a file of that name under --search
 *   4. the path, inside the process's container and then under --root
 *   5. the path in any running container, if a build ID or an inode can prove the file
 *   6. for a bare name, the working folder and the system's folders
 *   7. without a build ID, a binary of that name or soname in the added packages
 *
 * A file that is refused may still be found by its build ID: see module_open_build_id().
 */
#pragma once

#include "locate/locate.h"

/* What holds for all the mappings of one source. The times are times of day, or 0 if unknown. */
struct witness {
    uint64_t saved_ns;   /* when the core, log or recording was written */
    uint64_t running_ns; /* about when the code ran: it raises a doubt, but never refuses */

    /* Not so for a saved maps file, which may be of another machine whose files were copied. */
    bool trusts_inodes;
    bool is_live; /* `saved_ns` is when a process was seen to have it: any later change refuses */
};

/* The roots of the containers that run on this machine, listed on first need. All zero at first. */
struct containers {
    struct string_list roots;
    bool is_listed;
};

/* Only `path` is required. All of it is borrowed. */
struct evidence {
    const char *path; /* as the process knew it, or a bare name */
    uint64_t offset;  /* of the mapping: if the file is a zip, this picks the member */
    bool is_deleted;

    const char *build_id;
    const struct elf_file *headers; /* its first page, out of the process's memory */
    uint64_t device, inode;
    uint32_t generation;
    struct witness witness;

    const char *given;     /* the user's file: it stands for the object with its ID, or its name */
    const char *handle;    /* a path that is known to lead to the very file */
    const char *container; /* a path to try first, through /proc/PID/root */
    struct containers *containers; /* optional: where to try last, when the process is not known */

    /* A further test, for what only the caller knows. Its error gives only a cause. */
    bool (*fits)(void *argument, const struct elf_file *candidate, struct error *error);
    void *argument;
};

enum file_verdict {
    FILE_MISSING,
    FILE_NOT_ELF,
    FILE_REFUSED, /* what was found is not what ran, or cannot be told from a namesake */
    FILE_LIKELY,  /* nothing speaks against it, or only a doubt that has been reported */
    FILE_PROVEN,
};

struct judgement {
    enum file_verdict verdict;
    struct error reason; /* below FILE_LIKELY */

    /* From FILE_LIKELY on. The caller may take them over. */
    struct elf_file *elf;
    char *file;
    char *container_root; /* set when it was found among `containers` */

    /* For a member of a zip. A part that is no ELF file has no name, and a size of 1. */
    char *member;
    uint64_t part_offset, part_size;

    enum { FOUND_BY_PATH, FOUND_UNDER_SEARCH, FOUND_BY_BARE_NAME, FOUND_IN_STORE } found_by;
    struct string_list namesakes; /* refused, with `file`, since nothing told them apart */
};

/* Fills in the judgement, which needs judgement_deinit() in any case. True when it has a file. */
bool judge_file(struct context *context, const struct evidence *evidence,
                struct judgement *judgement);

/* Only the last step, for a path of which nothing is known but that no file is there. */
bool judge_added_file(struct context *context, const char *path, struct judgement *judgement);
void judgement_deinit(struct judgement *judgement);
