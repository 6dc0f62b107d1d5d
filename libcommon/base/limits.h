/* The stated limits on untrusted input. elfbox(1) lists them for users: keep the two in step. */
#pragma once

#include <stdint.h>

#define LIMIT_LINE_LENGTH ((size_t)1 << 20)      /* one line of typed input, or of a log */
#define LIMIT_UNPACKED_SIZE (UINT64_C(16) << 30) /* one compressed file or section, unpacked */
#define LIMIT_NESTING 1024 /* debug entries inside one another, and so frames at one address */
#define LIMIT_NAME_LENGTH ((size_t)1 << 20)    /* a symbol's name, mangled or not, or a path */
#define LIMIT_FRAMES 4000000                   /* machine frames in one stack */
#define LIMIT_DUMP_TABLE (UINT64_C(256) << 20) /* one table in a kernel's dump, such as its BTF */
