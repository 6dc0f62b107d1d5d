/*
 * backtrace CORE
 *
 * Prints "FUNCTION SOURCE:LINE" for each frame of the thread that crashed.
 * Build it with: cc backtrace.c $(pkg-config --cflags --libs elfbox) -o backtrace
 */
#include <elfbox.h>
#include <stdio.h>

static void print_warning(void *argument, enum elfbox_message_level level, const char *text)
{
    (void)argument, (void)level;
    fprintf(stderr, "backtrace: %s\n", text);
}

static int print_stack(const struct elfbox_result *stack)
{
    const char *reason;

    for (size_t i = 0; i < elfbox_result_count(stack); i++) {
        const struct elfbox_answer *answer = elfbox_result_get(stack, i);

        if (answer->status != ELFBOX_OK)
            puts("?? ??:0");

        for (const struct elfbox_frame *frame = answer->frame; frame; frame = frame->inlined_into)
            printf("%s %s:%u\n", frame->function ? frame->function : "??",
                   frame->source ? frame->source : "??", frame->line);
    }

    if (elfbox_result_status(stack, &reason) == ELFBOX_OK)
        return 0;

    fprintf(stderr, "backtrace: the stack is incomplete: %s\n", reason);
    return 1;
}

int main(int argc, char **argv)
{
    struct elfbox_context_options options = {.size = sizeof options, .on_message = print_warning};
    const struct elfbox_thread *const *threads;
    struct elfbox_context *context;
    struct elfbox_space *core;
    struct elfbox_result *stack;
    int status = 2;

    if (argc != 2) {
        fputs("usage: backtrace CORE\n", stderr);
        return 2;
    }

    if (elfbox_context_new(&options, &context) == ELFBOX_OK &&
        elfbox_space_open_core(context, argv[1], NULL, &core) == ELFBOX_OK &&
        elfbox_space_threads(core, &threads, NULL) == ELFBOX_OK &&
        elfbox_unwind_thread(core, threads[0], 0, &stack) == ELFBOX_OK) {
        status = print_stack(stack);
        elfbox_result_free(stack);
    } else {
        fprintf(stderr, "backtrace: %s\n", elfbox_context_error(context));
    }

    elfbox_context_free(context);
    return status;
}
