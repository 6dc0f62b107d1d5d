/*
 * The culprit, and the signature: the cause, and the program's innermost functions. It has no line
 * or address, counts inlined and tail-calling functions like any other, and leaves out the
 * runtime's. So it stays the same when the program is rebuilt, or runs on another C library or
 * processor.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/path.h"
#include "inspect/death.h"

#define FUNCTIONS_NAMED 3
#define FRAMES_HASHED 16
#define FRAMES_LOOKED_AT 64

/* A function is part of a recursion if it comes this often, and not far less than any other. */
#define LEAST_RECURRENCES 8
#define RAREST_SHARE 50
#define MOST_CYCLE_FUNCTIONS 8

/* All that runs under one of these is part of the dying, even the program's own hooks. */
static const char ways_of_dying[] =
    "abort|__assert*|__stack_chk_fail*|__chk_fail|__fortify_fail*|"
    "malloc|calloc|realloc|free|cfree|__libc_malloc|__libc_calloc|__libc_realloc|__libc_free|"
    "std::terminate|__cxa_throw|__cxa_rethrow|__cxa_call_terminate|__clang_call_terminate|"
    "__cxa_pure_virtual|__gxx_personality_v0|_Unwind_RaiseException|_Unwind_Resume|"
    "std::rethrow_exception|std::__glibcxx_assert_fail|"
    "rust_panic|rust_begin_unwind|__rustc::rust_*|core::panicking::*|std::panicking::begin_panic*|"
    "runtime.fatalpanic|runtime.throw|runtime.fatal|"
    "Py_FatalError|_Py_FatalError*|g_assertion_message*|g_log|g_logv|qt_assert*|"
    "QMessageLogger::fatal|google::LogMessageFatal::*|V8_Fatal|node::Abort|node::Assert|"
    "_serverAssert*|_serverPanic|ExceptionalCondition|errfinish|report_vm_error|report_fatal|"
    "__asan_report*|__ubsan_handle*";

/* A call through a bad pointer leaves a frame that is no code. Its caller is to blame. */
static size_t find_culprit(const struct call_list *calls, bool may_be_no_code)
{
    size_t start = 0;

    for (size_t i = 0; i < calls->count; i++) {
        if (name_is_among(calls->items[i].name, ways_of_dying))
            start = i + 1;
    }

    for (size_t i = start; i < calls->count; i++) {
        bool is_no_code =
            i == 0 && may_be_no_code && !calls->items->code.is_code && !*calls->items->name;

        if (!calls->items[i].is_runtime && !is_no_code)
            return i;
    }
    return start < calls->count ? start : 0;
}

/* Names */

struct name_list {
    struct buffer text;
    size_t count, last_start;
    const char *separator;
};

/* A function that was split in parts, or that calls itself, is named once. */
static void add_name(struct name_list *names, const char *name)
{
    if (!name ||
        (names->count && text_is(text_skip(buffer_text(&names->text), names->last_start), name)))
        return;

    buffer_add_string(&names->text, names->count++ ? names->separator : "");
    names->last_start = names->text.size;
    buffer_add_string(&names->text, name);
}

/* Without a name, only the place in its file can tell bugs apart. Generated code has neither. */
static char *name_of(const struct call_name *call)
{
    const struct code_address *code = &call->code;

    if (*call->name)
        return must_strdup(call->name);
    return code->object && code->has_vaddr
               ? must_format("%s+0x%" PRIx64, path_name(code->object->path), code->vaddr)
               : NULL;
}

static void add_callers(struct name_list *names, const struct call_list *calls, size_t culprit,
                        size_t most)
{
    for (size_t i = culprit; i < calls->count && names->count < most; i++) {
        AUTO_FREE char *name = name_of(&calls->items[i]);

        if (i == culprit || !calls->items[i].is_runtime)
            add_name(names, name);
    }
}

static void add_script(struct name_list *names, const struct script *script, size_t depth)
{
    for (size_t i = 0; i < script->count && names->count <= FUNCTIONS_NAMED; i++) {
        if (script->items[i].depth >= depth)
            add_name(names, script->items[i].function);
    }
}

/* Recursion */

/* Where the overflow struck, and in which order the functions call each other, is chance. */
static void find_cycle(struct string_list *cycle, const struct stack *stack, size_t first,
                       struct tail_call_finder *finder)
{
    size_t end = MIN_OF(stack->frames.count, CRASH_FRAMES);
    CLEANUP(number_map_deinit) struct number_map counts = {0};
    CLEANUP(calls_deinit) struct call_list calls = {.tail_calls = finder};
    uint64_t most = 0;

    for (size_t depth = first; depth < end; depth++) {
        uint64_t address = stack->frames.items[depth].code.address;
        uint64_t count = number_map_get(&counts, address) + 1;

        number_map_put(&counts, address, count);
        most = MAX_OF(most, count);
    }

    /* From the outside in: the innermost call of the cycle may have had no callee. */
    for (size_t depth = end; depth-- > first;) {
        uint64_t address = stack->frames.items[depth].code.address;

        if (number_map_get(&counts, address) < MAX_OF(LEAST_RECURRENCES, most / RAREST_SHARE))
            continue;

        calls_add_frame(&calls, stack, depth);
        number_map_put(&counts, address, 1);
    }

    for (size_t i = 0; i < calls.count; i++) {
        AUTO_FREE char *name = name_of(&calls.items[i]);

        if (name && !calls.items[i].is_runtime)
            string_list_add(cycle, name);
    }
    string_list_sort(cycle);
}

/* What the recursion happened to call last is not to blame. */
static size_t find_first_in_cycle(const struct call_list *calls, const struct string_list *cycle,
                                  size_t otherwise)
{
    for (size_t i = 0; i < calls->count; i++) {
        AUTO_FREE char *name = name_of(&calls->items[i]);

        for (size_t j = 0; name && j < cycle->count; j++) {
            if (strcmp(name, cycle->items[j]) == 0)
                return i;
        }
    }
    return otherwise;
}

/* The whole */

/* What tells two bugs of one function apart: a type, a signal, or an assertion's expression. */
static void add_detail(struct buffer *out, const struct crash *crash)
{
    const struct signal_info *signal =
        crash->first_fault.number ? &crash->first_fault : &crash->signal;
    struct text expression = text_of(crash->cause == CAUSE_ASSERTION ? crash->abort_message : NULL);

    text_take_field(&expression, '`');
    expression = text_head(expression, text_find(expression, "' failed"));

    if (crash->exception_type) {
        buffer_format(out, " (%s)", crash->exception_type);
    } else if (expression.size) {
        buffer_format(out, " (%.*s)", TEXT_ARGS(expression));
    } else if (signal->number &&
               (!crash->cause || crash->cause == CAUSE_SENT || crash->cause == CAUSE_RAISED)) {
        AUTO_FREE char *name = signal_name(signal->number);

        buffer_format(out, " (%s)", name);
    }
}

/* In a stripped program, the runtime's own frames cannot be skipped. So deeper ones count too. */
static void add_hash_of_callers(struct buffer *out, const struct call_list *calls, size_t culprit)
{
    uint64_t hash = 0;

    for (size_t i = culprit; i < calls->count && i - culprit < FRAMES_HASHED; i++) {
        if (!calls->items[i].is_runtime)
            hash = hash64(&calls->items[i].code.vaddr, sizeof(uint64_t), hash);
    }
    buffer_format(out, " < ... %08" PRIx32, (uint32_t)hash);
}

static bool hides_its_runtime(const struct crash *crash, const struct call_list *calls,
                              size_t culprit)
{
    const struct signal_info *signal =
        crash->first_fault.number ? &crash->first_fault : &crash->signal;

    return !*calls->items[culprit].name && signal->number == SIGABRT &&
           (crash->cause == CAUSE_PANIC || !calls_find(calls, "abort"));
}

void crash_sign_with_script(struct crash *crash, struct space *space, const struct stack *stack,
                            size_t first, const struct script *script)
{
    CLEANUP(tail_call_finder_deinit) struct tail_call_finder finder = {.targets.space = space};
    CLEANUP(calls_deinit) struct call_list calls = {.tail_calls = space ? &finder : NULL};
    CLEANUP(string_list_deinit) struct string_list cycle = {0};
    struct name_list names = {.separator = ", "};

    buffer_format(&names.text, "%s ", crash->cause ? cause_name(crash->cause) : "unknown");
    calls_add_frames(&calls, stack, first, FRAMES_LOOKED_AT);
    if (crash->cause == CAUSE_STACK_OVERFLOW)
        find_cycle(&cycle, stack, first, calls.tail_calls);
    for (size_t i = 0; i < cycle.count && names.count < MOST_CYCLE_FUNCTIONS; i++)
        add_name(&names, cycle.items[i]);

    bool is_cycle = names.count;

    if (calls.count) {
        size_t culprit = find_culprit(&calls, crash->cause != CAUSE_ILLEGAL_INSTRUCTION);

        if (is_cycle)
            culprit = find_first_in_cycle(&calls, &cycle, culprit);
        crash->has_culprit = true;
        crash->culprit = calls.items[culprit].depth;
        crash->culprit_inlined = calls.items[culprit].inlined;

        /* The interpreter's own functions are the same for every script. */
        names.separator = " < ";
        if (!is_cycle) {
            add_callers(&names, &calls, culprit, script->count ? 1 : FUNCTIONS_NAMED);
            add_script(&names, script, crash->culprit);
        }
        if (hides_its_runtime(crash, &calls, culprit))
            add_hash_of_callers(&names.text, &calls, culprit);
    }

    crash->is_signature_cut = stack->error && names.count < FUNCTIONS_NAMED && !is_cycle;
    names.text.size -= !names.count;
    add_detail(&names.text, crash);
    buffer_string(&names.text);
    free(crash->signature);
    crash->signature = names.text.data;
}

void crash_sign(struct crash *crash, const struct stack *stack, size_t first)
{
    crash_sign_with_script(crash, NULL, stack, first, &(struct script){0});
}

char *stack_signature(struct space *space, const struct stack *stack)
{
    CLEANUP(tail_call_finder_deinit) struct tail_call_finder finder = {.targets.space = space};
    CLEANUP(calls_deinit) struct call_list calls = {.tail_calls = space ? &finder : NULL};
    struct name_list names = {.separator = " < "};

    calls_add_frames(&calls, stack, 0, FRAMES_LOOKED_AT);
    add_callers(&names, &calls, find_culprit(&calls, false), FUNCTIONS_NAMED);
    buffer_string(&names.text);
    return names.text.data;
}
