/*
 * LLVM's own index, as llvm-gsymutil writes it: functions, lines and inlined calls, but no columns.
 * It is read in place. All zero is a closed one, in which nothing is found.
 */
#pragma once

#include "base/arena.h"
#include "base/mapped_file.h"
#include "index/answer.h"

struct gsym {
    struct mapped_file file;
    struct span bytes;
    bool big_endian;
    uint8_t offset_size;
    uint64_t base_vaddr;
    struct span starts, function_offsets, files, strings;
};

/* Reads bytes that stay the caller's. `path` is for messages. */
bool gsym_init(struct gsym *gsym, struct span bytes, const char *path, const char *build_id,
               struct error *error);

/* The file must be for `build_id`, or for a binary without one if that is NULL. */
bool gsym_open(struct gsym *gsym, const char *path, const char *build_id, struct error *error);
void gsym_close(struct gsym *gsym);

/*
 * Replaces the frames of `resolution`, where a function covers `vaddr`. Their names borrow from the
 * file, and their paths go into `paths`. False when the file is damaged there.
 */
bool gsym_find_frames(const struct gsym *gsym, uint64_t vaddr, struct arena *paths,
                      struct resolution *resolution);
