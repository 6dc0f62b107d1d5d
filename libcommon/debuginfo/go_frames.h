/*
 * Unwind rules from Go's own table, which gives the size of the frame at each pc. They are copied
 * out into one sorted array, which needs neither the binary nor the rest of the table.
 */
#pragma once

#include "base/buffer.h"
#include "debuginfo/frame_row.h"
#include "debuginfo/go_table.h"

void go_frames_read(const struct go_table *table, struct buffer *frames);

/* `frames` is aligned as malloc would. */
bool go_frames_find_row(struct frame_target target, struct span frames, uint64_t vaddr,
                        struct frame_row *row);
void go_frames_visit(struct span frames, range_visitor *visit, void *argument);
