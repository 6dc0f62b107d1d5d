#include "elf-stack/messages.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "kernel/kernel.h"

#define OBJECTS_NAMED 4

/* As on a terminal, or after 2>&1. */
static bool outputs_are_one(void)
{
    struct stat output;
    struct stat errors;

    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

void say_why_walks_stopped(const struct report *report, bool is_in_text)
{
    const struct stack_list *stacks = &report->survey.stacks;
    CLEANUP(text_map_deinit) struct text_map counts = {0};
    struct error error;

    for (size_t i = 0; i < stacks->count; i++) {
        if (stacks->items[i].error)
            ++*text_map_insert(&counts, text_of(stacks->items[i].error));
    }

    if (counts.count)
        cli_raise_status(STATUS_UNANSWERED);
    if (!counts.count || (is_in_text && outputs_are_one()))
        return;

    for (size_t i = 0; i < stacks->count; i++) {
        const struct stack *stack = &stacks->items[i];
        uint64_t *count = stack->error ? text_map_find(&counts, text_of(stack->error)) : NULL;

        if (!count || !*count)
            continue;

        if (*count == 1)
            error_set(&error, 0, "thread %u: stopped after %zu frames: %s", stack->thread.id,
                      stack->frames.count, stack->error);
        else
            error_set(&error, 0, "thread %u and %zu more: stopped: %s", stack->thread.id,
                      (size_t)*count - 1, stack->error);
        cli_miss(&error);
        *count = 0;
    }
}

/* The vDSO and generated code have no debug file to get. A file that is missing had its message. */
static bool lacks_debug_file(const struct code_address *code)
{
    return code->module && !code->object->is_generated && code->object->path[0] != '[' &&
           !module_has_lines(code->module);
}

static void add_object(struct buffer *list, const struct mapped_object *object, size_t number)
{
    if (number > OBJECTS_NAMED)
        return;

    buffer_format(list, "%s%s", list->size ? ", " : "", path_name(object->path));
    if (object->build_id)
        buffer_format(list, " (build ID %s)", object->build_id);
}

static bool lacks_vmlinux(const struct stack_list *stacks)
{
    for (size_t i = 0; i < stacks->count; i++) {
        for (size_t j = 0; j < stacks->items[i].frames.count; j++) {
            const struct code_address *code = &stacks->items[i].frames.items[j].code;

            if (code->object && strcmp(code->object->path, "[kernel]") == 0)
                return !code->module || !module_has_lines(code->module);
        }
    }
    return false;
}

void say_which_debug_files_lack(const struct report *report)
{
    struct kernel *kernel = kernel_of_space(report->space);
    const struct stack_list *stacks = &report->survey.stacks;
    CLEANUP(number_map_deinit) struct number_map seen = {0};
    CLEANUP(buffer_deinit) struct buffer list = {0};
    const char *servers = getenv("DEBUGINFOD_URLS");
    size_t count = 0;
    struct error error;

    if (kernel && lacks_vmlinux(stacks)) {
        kernel_explain_no_lines(kernel, NULL, &error);
        cli_say("no source lines or variables for Linux %s", error.message);
    }

    for (size_t i = 0; i < stacks->count; i++) {
        const struct stack *stack = &stacks->items[i];

        for (size_t j = 0; !stack->is_repeat && j < stack->frames.count; j++) {
            const struct code_address *code = &stack->frames.items[j].code;

            if (!lacks_debug_file(code) || number_map_get(&seen, (uintptr_t)code->module))
                continue;

            number_map_put(&seen, (uintptr_t)code->module, true);
            add_object(&list, code->object, ++count);
        }
    }

    if (count > OBJECTS_NAMED)
        buffer_format(&list, " and %zu more", count - OBJECTS_NAMED);
    if (count)
        cli_say(
            "no debug file for %s; for names and lines, install the debug %s%s give --search DIR",
            buffer_string(&list), count == 1 ? "package" : "packages",
            servers && *servers ? " or" : ", set DEBUGINFOD_URLS, or");
}
