/* Lays out an index image in memory, a part at a time. It owns the image until that is sealed. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/steps.h"
#include "debuginfo/unit.h"
#include "elf/symbol_set.h"
#include "index/index.h"

struct writer {
    struct buffer image;
    struct index_header header;
    bool has_overflowed; /* the symbols alone would not fit, and were left out */

    /* Finds a string that is already in the image. */
    struct string_slot *strings;
    size_t string_count, string_capacity;

    pthread_mutex_t lock;
};

/* Starts an image with all that needs no debug information. */
void writer_init(struct writer *writer, const struct elf_file *binary,
                 const struct symbol_set *symbols);

/* Starts an image of another kind: only a header. */
void writer_init_bare(struct writer *writer);

/* The offset of the string, which is added if it is new. For one thread at a time. */
uint32_t writer_add_string(struct writer *writer, struct text string);

/* It is borrowed until the next change. */
struct text writer_string(const struct writer *writer, uint32_t offset);

void writer_deinit(struct writer *writer);

void writer_add_owners(struct writer *writer, const struct step_list *owners, size_t unit_count);

/* It uses up the unit. Threads may call this at once, each with its own scratch `block`. */
void writer_add_unit(struct writer *writer, size_t number, struct unit *unit, struct buffer *block);

/* False when it has outgrown its 32-bit offsets, and is of no use. */
bool writer_fits(const struct writer *writer);

/* A copy of the image so far. */
struct index *writer_snapshot(const struct writer *writer);

/* Finishes the image as a file, and hands it over. `damage` may be empty. */
struct index *writer_seal(struct writer *writer, struct hash128 key, const char *path,
                          const char *damage);
