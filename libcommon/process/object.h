/* An ELF object that a process has mapped, and the way to its bytes. */
#pragma once

#include "index/index.h"

struct mapped_object {
    char *path;     /* as the process knew it, such as /lib/x.so, [vdso] or app.apk!/lib/x.so */
    char *build_id; /* or NULL */
    struct elf_layout layout;
};
