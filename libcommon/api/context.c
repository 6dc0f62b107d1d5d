/* The public calls that need no module or space. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "api/call.h"
#include "base/demangle.h"
#include "base/mapped_file.h"
#include "base/setting.h"
#include "base/short_name.h"

/* What a message calls the options that this library has. */
static const char *const option_names[SETTING_COUNT] = {
    [SETTING_FILE] = "the `executable` option",
    [SETTING_VMLINUX] = "the `executable` option",
    [SETTING_SEARCH] = "`search_paths`",
    [SETTING_DEBUG_DIR] = "`debug_directories`",
    [SETTING_ROOT] = "`root`",
    [SETTING_PERF_MAP] = "`perf_map`",
    [SETTING_KALLSYMS] = "proc/kallsyms under `root`",
    [SETTING_SLIDE] = "a snapshot of that boot as `root`",
    [SETTING_FETCH_TIMEOUT] = "`fetch_timeout`",
    [SETTING_REFETCH] = "a call in ten minutes",
    [SETTING_VERBOSE] = "ELFBOX_CONTEXT_VERBOSE",
};

const char *elfbox_version(void)
{
    return ELFBOX_VERSION;
}

const char *elfbox_status_name(enum elfbox_status status)
{
    static const char *const names[] = {
        [ELFBOX_OK] = "ok",
        [ELFBOX_BAD_ARGUMENT] = "bad argument",
        [ELFBOX_BAD_DATA] = "bad data",
        [ELFBOX_NOT_FOUND] = "not found",
        [ELFBOX_DENIED] = "permission denied",
        [ELFBOX_MISMATCH] = "another build",
        [ELFBOX_UNSUPPORTED] = "unsupported",
        [ELFBOX_LIMIT] = "past a limit",
        [ELFBOX_CANCELLED] = "cancelled",
        [ELFBOX_SYSTEM] = "system error",
        [ELFBOX_UNMAPPED] = "not mapped",
        [ELFBOX_NO_SYMBOL] = "no symbol",
        [ELFBOX_INCOMPLETE] = "incomplete",
    };

    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

void elfbox_guard_mapped_files(void)
{
    mapped_files_guard();
}

static void deliver(const struct reporter *reporter, enum report_level level, const char *text)
{
    struct elfbox_context *context = (struct elfbox_context *)reporter;
    const struct elfbox_context_options *options = &context->options;

    if (level == REPORT_NOTE && !(options->flags & ELFBOX_CONTEXT_VERBOSE))
        return;

    pthread_mutex_lock(&context->message_lock);
    options->on_message(options->message_argument,
                        level == REPORT_NOTE ? ELFBOX_MESSAGE_NOTE : ELFBOX_MESSAGE_WARNING, text);
    pthread_mutex_unlock(&context->message_lock);
}

static const char *keep(struct elfbox_context *context, const char *string)
{
    if (!string)
        return NULL;

    string_list_add(&context->strings, string);
    return context->strings.items[context->strings.count - 1];
}

static struct string_list copy_list(const char *const *strings)
{
    struct string_list list = {0};

    for (; strings && *strings; strings++)
        string_list_add(&list, *strings);
    return list;
}

/* A write past this limit raises SIGXFSZ, which is the host's to handle. */
static bool has_file_size_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

enum elfbox_status elfbox_context_new(const struct elfbox_context_options *options,
                                      struct elfbox_context **context)
{
    const unsigned all_flags = ELFBOX_CONTEXT_FETCH | ELFBOX_CONTEXT_NO_CACHE |
                               ELFBOX_CONTEXT_SYMBOLS_ONLY | ELFBOX_CONTEXT_VERBOSE;
    struct elfbox_context_options own;

    if (context)
        *context = NULL;
    if (!context ||
        !copy_sized(&own, sizeof own, END_OF(struct elfbox_context_options, message_argument),
                    options) ||
        own.flags & ~all_flags)
        return ELFBOX_BAD_ARGUMENT;

    struct elfbox_context *made = *context = must_calloc(1, sizeof *made);

    made->options = own;
    made->reporter.message = deliver;
    pthread_mutex_init(&made->message_lock, NULL);

    made->core.settings = (struct settings){
        .root = keep(made, own.root),
        .debug_dirs = copy_list(own.debug_directories),
        .search = copy_list(own.search_paths),
        .offline = !(own.flags & ELFBOX_CONTEXT_FETCH),
        .fetch_timeout = own.fetch_timeout,
        .cache_directory = keep(made, own.cache_directory),
        .no_cache = own.flags & ELFBOX_CONTEXT_NO_CACHE || has_file_size_limit(),
        .most_modules = own.max_modules,
        .symbols_only = own.flags & ELFBOX_CONTEXT_SYMBOLS_ONLY,
    };
    made->core.runtime = (struct runtime){
        .reporter = own.on_message ? &made->reporter : NULL,
        .setting_names = option_names,
        .jobs = MAX_OF(own.threads, 1),
        .has_no_background = own.threads <= 1,
    };
    return ELFBOX_OK;
}

/* The flag cuts short any indexing that goes on in the background. */
static bool close_everything(struct api_call *call, struct error *error)
{
    struct elfbox_context *context = call->context;

    (void)error;
    context->core.runtime.is_cancelled = true;

    while (context->handles) {
        AUTO_FREE struct handle *handle = context->handles;

        context->handles = handle->next;
        handle->destroy(handle);
    }

    context_deinit(&context->core);
    return true;
}

void elfbox_context_free(struct elfbox_context *context)
{
    if (!call_finish(&(struct api_call){context}, close_everything))
        return;

    if (context->stack)
        munmap(context->stack, CALL_STACK_SIZE);
    pthread_mutex_destroy(&context->message_lock);
    string_list_deinit(&context->strings);
    resolution_deinit(&context->resolution);
    buffer_deinit(&context->demangled);
    free(context->sites);
    free(context);
}

const char *elfbox_context_error(const struct elfbox_context *context)
{
    return context ? context->error.message : "the context is a null pointer";
}

void elfbox_context_refresh(struct elfbox_context *context)
{
    if (!context || context->is_busy)
        return;

    /* The walker's cache remembers which files were missing. */
    free(take_pointer(&context->sites));
    context_refresh(&context->core);
    context->refreshes++;
}

void elfbox_context_cancel(struct elfbox_context *context)
{
    if (context)
        context->core.runtime.is_cancelled = true;
}

static bool demangle_name(struct api_call *call, struct error *error)
{
    struct text name = text_of(call->input);
    struct buffer copy = {0};

    (void)error;
    if (!name.data)
        return call_refuse(call, "the name is a null pointer");

    /* The name may be the last call's result. */
    buffer_add_text(&copy,
                    call->flags & ELFBOX_SHORT_NAMES ? demangle_short(name) : demangle(name));
    buffer_deinit(&call->context->demangled);
    call->context->demangled = copy;
    return call_give(call, buffer_string(&call->context->demangled));
}

enum elfbox_status elfbox_demangle(struct elfbox_context *context, const char *name, unsigned flags,
                                   const char **demangled)
{
    struct api_call call = {context, .input = name, .flags = flags,
                            .allowed_flags = ELFBOX_SHORT_NAMES, .output = demangled};

    return call_make(&call, demangle_name);
}
