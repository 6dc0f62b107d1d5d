/*
 * A libdw handle over sections that we have loaded. It copies nothing, and since it has no file and
 * no links, libdw never opens a dwz or .dwo file behind our back.
 *
 * A Dwarf that threads share gives wrong results, so each thread opens its own view. The sections
 * must outlive it. All zero is a closed view.
 */
#pragma once

#include <elfutils/libdw.h>

#include "debuginfo/sections.h"

struct dwarf_view {
    const struct debug_sections *sections;
    Dwarf *dwarf;
    Elf *elf;
    struct view_image *image;
    struct dwarf_view *alt;
};

/* The error gives only a cause. */
bool dwarf_view_open(struct dwarf_view *view, const struct debug_sections *sections,
                     struct error *error);
void dwarf_view_close(struct dwarf_view *view);
