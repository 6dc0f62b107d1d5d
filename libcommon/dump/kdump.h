/* makedumpfile's kdump-compressed format: a bitmap of pages, and each page packed by itself. */
#pragma once

#include "dump/file.h"

/* Fills in the file, whose stream is open. An unknown machine is left as EM_NONE. */
bool kdump_open(struct dump_file *file, struct error *error);

/* NULL is allowed. */
void kdump_close(struct kdump *kdump);

enum page_state kdump_read_page(struct dump_file *file, uint64_t number, uint8_t *bytes);
uint64_t kdump_next_page(struct dump_file *file, uint64_t number);
