/* The kernel's part of a recording: its image, its modules, and the code that it generates. */
#pragma once

#include "kernel/recording.h"
#include "profile/locations.h"
#include "profile/mapped_files.h"

/* Set the first three, whose contents are borrowed, and zero the rest. */
struct kernel_code {
    struct locations *locations;
    const struct mapped_files *files;
    struct kernel_recording recording; /* with what the user gave */

    char *anchor, *build_id;
    struct kernel *kernel; /* opened at the first address */
    uint32_t image_file;

    /* Modules, and BPF programs and the like, whose `inode` is their serial number. */
    struct mapping_table mappings;
    uint64_t serials;
    struct number_map file_by_serial;
};

void kernel_code_deinit(struct kernel_code *code);

void kernel_code_add_mapping(struct kernel_code *code, struct mapping mapping);

/* Takes in a KSYMBOL record. False when it is malformed. */
bool kernel_code_add_symbol(struct kernel_code *code, struct cursor body);

/* The location comes already named, since generated code may be gone by the end. */
uint32_t kernel_code_locate(struct kernel_code *code, uint64_t address, bool is_exact);
