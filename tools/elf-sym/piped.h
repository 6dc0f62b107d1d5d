/*
 * Input lines that are the default output of elf-base, elf-plt or elf-sym --list. Each is known by
 * its columns, so that a vaddr is never taken for an offset or an address.
 */
#pragma once

#include "cli/input.h"
#include "module/module.h"

struct piped_record {
    struct text path, section; /* borrowed from the line; either may be empty */
    uint64_t address, vaddr, offset;
    bool has_address, has_vaddr, has_offset;
    bool may_be_swapped; /* elf-base -e prints what it was given first, be it vaddr or offset */
};

/* False for any other line. */
bool piped_record_parse(const struct input_item *item, struct piped_record *record);

/* The record's place in this module, as the library counts vaddrs. The error gives only a cause. */
bool piped_record_place(const struct piped_record *record, const struct module *module,
                        uint64_t *vaddr, struct error *error);
