/* What the tests of libelfbox share. They ask about their own process, which knows the answers. */
#pragma once

#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "api/elfbox.h"

#define assert_ok(call) assert_int_equal(call, ELFBOX_OK)

struct mark {
    uint64_t address; /* a return address */
    unsigned inner_line, outer_line;
};

static __attribute__((noinline)) void note_caller(struct mark *mark, unsigned inner_line,
                                                  unsigned outer_line)
{
    *mark = (struct mark){(uintptr_t)__builtin_return_address(0), inner_line, outer_line};
    __asm__ volatile("" ::: "memory");
}

static inline __attribute__((always_inline)) void inlined(struct mark *mark, unsigned line)
{
    note_caller(mark, __LINE__, line);
    __asm__ volatile("" ::: "memory");
}

static __attribute__((noinline)) struct mark make_mark(void)
{
    struct mark mark;

    inlined(&mark, __LINE__);
    return mark;
}

static inline bool names_mark(const struct elfbox_answer *answer, struct mark mark)
{
    const struct elfbox_frame *inner = answer ? answer->frame : NULL;
    const struct elfbox_frame *outer = inner ? inner->inlined_into : NULL;

    return outer && answer->status == ELFBOX_OK && !outer->inlined_into &&
           strcmp(inner->function, "inlined") == 0 && inner->line == mark.inner_line &&
           strcmp(outer->function, "make_mark") == 0 && outer->line == mark.outer_line &&
           strstr(inner->source, "api.h");
}

static inline int note_bias(struct dl_phdr_info *program, size_t size, void *bias)
{
    (void)size;
    *(uint64_t *)bias = program->dlpi_addr;
    return 1;
}

static inline uint64_t own_bias(void)
{
    uint64_t bias = 0;

    dl_iterate_phdr(note_bias, &bias);
    return bias;
}

static inline const char *own_path(void)
{
    static char path[4096];

    if (!path[0])
        assert_true(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    return path;
}

static inline struct elfbox_context *new_context(struct elfbox_context_options options)
{
    struct elfbox_context *context;

    options.size = sizeof options;
    assert_ok(elfbox_context_new(&options, &context));
    return context;
}

static inline bool module_names_mark(struct elfbox_module *module)
{
    struct mark mark = make_mark();
    uint64_t vaddr = mark.address - own_bias();
    struct elfbox_result *result;

    elfbox_module_symbolize(module, &vaddr, 1, ELFBOX_RETURN_ADDRESSES, &result);

    bool is_right = names_mark(elfbox_result_get(result, 0), mark);

    elfbox_result_free(result);
    return is_right;
}
