/*
 * symbolize FILE VADDR...
 *
 * Prints "FUNCTION SOURCE:LINE" for each frame at each link-time address, the innermost first.
 * Build it with: cc symbolize.c $(pkg-config --cflags --libs elfbox) -o symbolize
 */
#include <elfbox.h>
#include <stdio.h>
#include <stdlib.h>

static int print_answers(const struct elfbox_result *result)
{
    int status = 0;

    for (size_t i = 0; i < elfbox_result_count(result); i++) {
        const struct elfbox_answer *answer = elfbox_result_get(result, i);

        if (answer->status != ELFBOX_OK) {
            fprintf(stderr, "symbolize: %s\n", answer->reason);
            puts("?? ??:0");
            status = 1;
        }

        for (const struct elfbox_frame *frame = answer->frame; frame; frame = frame->inlined_into)
            printf("%s %s:%u\n", frame->function ? frame->function : "??",
                   frame->source ? frame->source : "??", frame->line);
    }
    return status;
}

static int symbolize(const char *path, const uint64_t *vaddrs, size_t count)
{
    struct elfbox_context_options options = {.size = sizeof options, .flags = ELFBOX_CONTEXT_FETCH};
    struct elfbox_context *context;
    struct elfbox_module *module;
    struct elfbox_result *result;
    int status = 2;

    if (elfbox_context_new(&options, &context) == ELFBOX_OK &&
        elfbox_module_open(context, path, &module) == ELFBOX_OK &&
        elfbox_module_symbolize(module, vaddrs, count, 0, &result) == ELFBOX_OK) {
        status = print_answers(result);
        elfbox_result_free(result);
    } else {
        fprintf(stderr, "symbolize: %s\n", elfbox_context_error(context));
    }

    elfbox_context_free(context); /* and the module with it */
    return status;
}

int main(int argc, char **argv)
{
    uint64_t *vaddrs = calloc((size_t)argc + 1, sizeof *vaddrs);
    int is_usable = vaddrs && argc > 2;
    int status = 2;

    for (int i = 2; is_usable && i < argc; i++) {
        char *end;

        vaddrs[i - 2] = strtoull(argv[i], &end, 16);
        is_usable = end != argv[i] && *end == '\0';
    }

    if (is_usable)
        status = symbolize(argv[1], vaddrs, (size_t)argc - 2);
    else
        fputs("usage: symbolize FILE VADDR...   (each VADDR in hex)\n", stderr);

    free(vaddrs);
    return status;
}
