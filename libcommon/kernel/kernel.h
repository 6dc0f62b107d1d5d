/*
 * The kernel that questions are about: the running one, one under --root, an image, a symbol list,
 * or the one behind a log, a recording or a dump. Its files are found and read on first need. It
 * serves one thread.
 */
#pragma once

#include "space/symbolize.h"

/* All zero means the running kernel, or the one under the context's root. All of it is borrowed. */
struct kernel_request {
    struct context *context;

    /* Without a root, either of these means that the running kernel is not meant. */
    const char *image;    /* vmlinux or vmlinuz */
    const char *kallsyms; /* or a System.map */

    bool has_slide;
    uint64_t slide;

    /* What a log says. The running kernel is left out when these are not its own. */
    const char *release, *build_id;
    bool slide_is_logged;
    uint64_t logged_base; /* the link address of _text, or 0 */

    const char *dump; /* its path, when dump_open_kernel() is what opens the kernel */
};

struct kernel;

/* The error's code for an image that is not of the log's release. */
#define KERNEL_OTHER_RELEASE EMEDIUMTYPE

/* The only vmlinux under --debug-dir, unless it is the system's; or NULL. The caller frees it. */
char *kernel_only_image(struct context *context);

/* Fails when a named file cannot be used, or belongs to another kernel. */
struct kernel *kernel_open(const struct kernel_request *request, struct error *error);

/* NULL is allowed. */
void kernel_close(struct kernel *kernel);
void kernel_close_pointee(struct kernel **kernel);
#define AUTO_KERNEL CLEANUP(kernel_close_pointee)

/*
 * Its address space, which places the image, modules and generated code as they are asked about.
 * The kernel owns it. That of a running kernel lasts until the context is refreshed.
 */
struct space *kernel_space(struct kernel *kernel);

/* Makes the space the owner: closing it closes the kernel. `read_stacks` may be NULL. */
struct space *kernel_into_space(struct kernel *kernel, stack_reader *read_stacks);

/* The kernel that such a space owns. NULL for any other space. */
struct kernel *kernel_of_space(const struct space *space);

/* Fails when nothing at all can be looked up. */
bool kernel_check_symbols(struct kernel *kernel, struct error *error);

/* True when an image was named, and no boot of it. */
bool kernel_is_image_alone(const struct kernel *kernel);

/* What KASLR added to each link address, modulo 2^64. */
bool kernel_slide(struct kernel *kernel, uint64_t *slide, struct error *error);

/* Says why there are no source lines for the kernel, or for this module, and what would help. */
void kernel_explain_no_lines(const struct kernel *kernel, const char *module, struct error *error);
