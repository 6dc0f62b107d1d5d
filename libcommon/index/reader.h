/* Lookups in an image. They allocate and change nothing, so threads may run them at once. */
#pragma once

#include "base/arena.h"
#include "elf/layout.h"
#include "index/answer.h"
#include "index/image.h"

/* In all of these, false means that the image is damaged. */

bool reader_symbol_at(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                      struct index_symbol *symbol);
bool reader_symbol(const struct image *image, size_t number, struct index_symbol *symbol);

/* The `match`th symbol with this name, in order of vaddr. Past the last, its name is unknown. */
bool reader_symbol_named(const struct image *image, struct name_hint *hint, struct text name,
                         size_t match, struct index_symbol *symbol);

/* Where the unit has no block, gives no frames, and its number plus one in *missing_unit. */
bool reader_frames_at(const struct image *image, struct index_hint *hint, uint64_t vaddr,
                      struct resolution *resolution, uint32_t *missing_unit);

/* Of the function whose code holds the vaddr. As for frames, the unit may have no block. */
bool reader_tail_calls_at(const struct image *image, uint64_t vaddr,
                          struct function_tail_calls *calls, bool *unit_is_missing);

/* Visits the name of each symbol and of each unit's functions, many of them more than once. */
bool reader_visit_names(const struct image *image, void (*visit)(void *context, struct text name),
                        void *context);

/* The caller frees the layout's two arrays, also after a failure. Section names go into `names`. */
bool reader_layout(const struct image *image, struct elf_layout *layout, struct arena *names);
