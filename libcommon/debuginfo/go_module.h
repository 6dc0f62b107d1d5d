/*
 * Finds the runtime's description of a Go module (runtime.moduledata), which says where the parts
 * of its table are. No symbol or section name leads to it in every build. It borrows from the file.
 */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

/* Each is named for the first release that wrote it. */
enum go_format { GO_1_16, GO_1_18, GO_1_20 };

struct go_module {
    const struct elf_file *binary;
    struct number_map relocated; /* pointers that are left to the dynamic linker, by their place */

    enum go_format format;
    unsigned quantum; /* code distances are stored divided by this */
    size_t function_count;
    uint64_t first_vaddr, end_vaddr;

    struct span function_names, unit_files, file_names, values, records, functions;
    uint64_t records_vaddr, functions_vaddr;

    /* From Go 1.18 on, code and inline trees are given as distances from these. */
    uint64_t text, function_data;
    uint64_t text_parts; /* where a linker had to split the code: the vaddr of a list */
    size_t text_part_count;
};

/* False with an empty message for a file that is no Go program. Deinit it in any case. */
bool go_module_init(struct go_module *module, const struct elf_file *binary, struct error *error);
void go_module_deinit(struct go_module *module);

/* The word at `vaddr`, as it is once the file is loaded with a bias of 0. It is 0 when missing. */
uint64_t go_module_word(const struct go_module *module, uint64_t vaddr);

uint64_t go_module_code_vaddr(const struct go_module *module, uint32_t distance);
