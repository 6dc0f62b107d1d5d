/* What kaddr's options say, and the jobs that they choose between. */
#pragma once

#include "cli/options.h"
#include "kernel/kernel.h"
#include "kernel/offsets.h"

struct kaddr_settings {
    struct kernel_request request;
    enum offset_method method;
    bool return_addresses, full_paths, disassemble;
};

extern struct kaddr_settings kaddr_settings;

/* Moves a kernel image or a dump that is among the operands into the settings. */
void take_kernel_operands(struct operands *operands);

void look_up_places(struct kernel *kernel, struct operands operands);
void print_sites(struct kernel *kernel, struct operands operands);

/* With --dump, these take over its kernel. Otherwise `dumped` is NULL. */
void decode_log(const char *path, struct kernel *dumped);
void decode_dump_log(struct kernel *dumped);

void print_slide(struct kernel *kernel);
void print_tpbase(struct kernel *kernel);
void print_member_offsets(struct kernel *kernel, struct operands operands);
