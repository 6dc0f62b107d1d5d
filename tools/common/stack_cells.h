/* How a stack's frames become records, for each command that prints stacks. */
#pragma once

#include "common/frame_cells.h"
#include "unwind/stacks.h"

enum stack_column {
    STACK_ADDRESS = FRAME_COLUMN_COUNT,
    STACK_PATH,
    STACK_BUILD_ID,
    STACK_VADDR,
    STACK_OFFSET,
    STACK_METHOD,
    STACK_GAP,
    STACK_COLUMN_COUNT,
};

/* clang-format off */
#define STACK_COLUMNS                                                                              \
    FRAME_COLUMNS,                                                                                 \
    {"address", "the program counter, or the return address", 0},                                  \
    {"path", "the object's file", 0},                                                              \
    {"build_id", "the object's build ID", 0},                                                      \
    {"vaddr", "the link-time address", 0},                                                         \
    {"offset", "the position in the file", 0},                                                     \
    {"method", "how the frame was reached", 0},                                                    \
    {"gap", "whether a frame may be missing before this one", 0}
/* clang-format on */

#define STACK_KEYS "address,path,build_id,vaddr,offset,symbol,symbol_offset,method,gap,frames"

/* Fills in the columns above from STACK_ADDRESS on. */
void set_stack_cells(struct cell *cells, const struct stack_frame *frame);

void add_json_key(struct buffer *out, const char *key);

/* Appends "key":"text", and a comma. An unknown text is null. */
void add_json_text(struct buffer *out, const char *key, const char *text);

/* Appends a frame's record as an element of a JSON array, and a comma. */
void add_json_element(const struct table *table, struct buffer *out, struct cell *cells,
                      const struct resolution *resolution, uint64_t vaddr);

/* Closes that array, which is its object's last member, and the line. */
void end_json_stack(struct buffer *out);
