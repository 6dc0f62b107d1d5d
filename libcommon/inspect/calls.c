#include "inspect/calls.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/readable_name.h"
#include "base/short_name.h"

static const char runtime_libraries[] =
    "libc.so*|libc-2*|libc.musl*|ld-*|ld.so*|ld64.so*|libpthread*|[vdso]|"
    "libstdc++*|libc++*|libgcc_s*|libunwind*|libstd-*|"
    "libasan*|libtsan*|libubsan*|libclang_rt*|libjemalloc*|libtcmalloc*";

/* For where those libraries are linked statically, or their headers inlined. */
static const char runtime_functions[] =
    "_start|_start_c|start_thread|clone|clone3|__clone*|thread_start|libc_start_main_stage2|"
    "__libc_*|__pthread_*|pthread_*|_dl_*|_IO_*|_int_*|__restore*|__kernel_*|__syscall*|"
    "___pthread_*|__lll_*|__futex_*|__gthread_*|__glibcxx_*|"
    "raise|gsignal|abort|kill|tgkill|syscall|__assert*|"
    "__mem*|__str*|__wcs*|__vfprintf*|__printf*|printf|fprintf|sprintf|snprintf|puts|"
    "memcpy|memmove|memset|memcmp|memchr|strlen|strnlen|strcpy|strcat|strcmp|strncmp|strchr|"
    "operator new*|operator delete*|"
    "std::*|__gnu_cxx::*|__cxxabiv1::*|__cxa_*|_Unwind_*|execute_native_thread_routine|"
    "__sanitizer*|__asan*|__tsan*|__ubsan*|__interceptor_*|___interceptor_*|"
    "runtime.*|runtime/*|internal/*|sync.*|gogo|crosscall*|_cgo_*";

/* A C++ program may well have a namespace "core" of its own. */
static const char rust_functions[] = "core::*|alloc::*|std::*|__rustc::*|panic_abort::*";

bool name_is_among(const char *name, const char *patterns)
{
    for (const char *pattern = patterns; *name && *pattern;) {
        const char *end = strchrnul(pattern, '|');
        bool is_start = end[-1] == '*';
        size_t size = (size_t)(end - pattern) - is_start;

        if (*name == *pattern && strncmp(name, pattern, size) == 0 && (is_start || !name[size]))
            return true;
        pattern = *end ? end + 1 : end;
    }
    return false;
}

bool code_is_in_runtime_library(const struct code_address *code)
{
    return code->object && name_is_among(path_name(code->object->path), runtime_libraries);
}

/* Compilers name their copies and pieces of a function after it. */
static struct text without_suffixes(struct text name)
{
    static const char *const suffixes[] = {"@",     " [clone",    ".cold",     ".part.", ".isra.",
                                           ".abi0", ".constprop", ".lto_priv", ".llvm.", ".__uniq"};

    for (size_t i = 0; strcspn(name.data, "@ .") < name.size && i < COUNT_OF(suffixes); i++)
        name = text_head(name, text_find(name, suffixes[i]));
    return name;
}

static bool is_rust_library(struct text stored, const char *name, struct text source)
{
    bool is_rust = text_starts_with(stored, "_R") ||
                   (stored.size > 20 && text_find(stored, "17h") < stored.size) ||
                   text_ends_with(source, ".rs");

    return text_starts_with(source, "/rustc/") ||
           (is_rust && name_is_among(name + strspn(name, "<&"), rust_functions));
}

static void add_call(struct call_list *calls, struct call_name call, struct text stored,
                     struct text source)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct text whole =
        arena_copy(&calls->names, stored.size ? demangle_short_into(stored, &scratch) : stored);

    call.name = arena_copy(&calls->names, without_suffixes(whole)).data;
    call.is_runtime = call.is_runtime || name_is_among(call.name, runtime_functions) ||
                      is_rust_library(stored, call.name, source);
    *ARRAY_PUSH(calls) = call;
}

static void add_functions_at(struct call_list *calls, const struct code_address *code, size_t depth)
{
    struct call_name call = {depth, .is_runtime = code_is_in_runtime_library(code), .code = *code};
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct error ignored; /* whoever prints the frame meets it again */

    if (!code_symbolize(code, &resolution, &ignored)) {
        add_call(calls, call, text_of(""), text_of(""));
        return;
    }

    for (; call.inlined + 1 < resolution.frame_count; call.inlined++)
        add_call(calls, call, resolution.frames[call.inlined].function,
                 resolution.frames[call.inlined].source);

    struct frame outermost =
        resolution.frame_count ? resolution.frames[call.inlined] : (struct frame){0};
    struct text symbol = resolution.symbol.name;

    add_call(calls, call,
             public_name(outermost.function.data ? outermost.function : symbol, symbol),
             outermost.source);
}

void calls_add_frame(struct call_list *calls, const struct stack *stack, size_t depth)
{
    struct tail_chain chain = calls->tail_calls && depth
                                  ? tail_calls_of(calls->tail_calls, stack, depth)
                                  : (struct tail_chain){0};
    size_t first = calls->count;

    for (size_t i = 0; i < chain.count; i++)
        add_functions_at(calls, &chain.items[i].code, depth);
    for (size_t i = first; i < calls->count; i++)
        calls->items[i].inlined = 0;

    add_functions_at(calls, &stack->frames.items[depth].code, depth);
}

void calls_add_frames(struct call_list *calls, const struct stack *stack, size_t first,
                      size_t count)
{
    for (size_t depth = first; depth < stack->frames.count && depth - first < count; depth++) {
        if (depth > first && stack->frames.items[depth].method == METHOD_SIGNAL)
            break;
        calls_add_frame(calls, stack, depth);
    }
}

const struct call_name *calls_find(const struct call_list *calls, const char *patterns)
{
    for (size_t i = 0; i < calls->count; i++) {
        if (name_is_among(calls->items[i].name, patterns))
            return &calls->items[i];
    }
    return NULL;
}

void calls_deinit(struct call_list *calls)
{
    free(calls->items);
    arena_deinit(&calls->names);
    *calls = (struct call_list){0};
}
