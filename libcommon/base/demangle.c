#include "base/demangle.h"

#include <setjmp.h>
#include <stdatomic.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

#include "base/limits.h"
#include "base/name_memo.h"
#include "base/report.h"
#include "base/runtime.h"

/* With its recursion limit off, libiberty takes a few hundred bytes of stack for each character. */
#define LONGEST_MANGLED_NAME 16384

#define CXX_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

struct sink {
    struct buffer *buffer;
    jmp_buf too_long;
};

/* Only for the first such name of a run. */
static void warn_of_limit(struct text name, const char *cause, size_t limit, const char *unit)
{
    if (!atomic_exchange(&runtime_current()->warned_of_long_name, true))
        report_warning("%.*s...: not demangled: %s longer than the limit of %zu %s",
                       TEXT_ARGS(text_head(name, 40)), cause, limit, unit);
}

/* Back-references let a short name expand without bound, and only a jump stops libiberty. */
static void collect(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;

    if (sink->buffer->size + size > LIMIT_NAME_LENGTH)
        longjmp(sink->too_long, 1);
    buffer_add(sink->buffer, piece, size);
}

bool demangle_d(const char *mangled, struct buffer *out)
{
    AUTO_FREE char *name = dlang_demangle(mangled, DMGL_PARAMS);

    if (name)
        buffer_add_text(out, text_head(text_of(name), LIMIT_NAME_LENGTH));
    return name != NULL;
}

/* Rust's older names are valid C++ names too, and end in a hash. */
static bool may_be_rust(const char *mangled)
{
    return mangled[1] == 'R' || strstr(mangled, "17h");
}

typedef int demangler(const char *mangled, int options, demangle_callbackref collect, void *sink);

enum outcome { DEMANGLED, REFUSED, TOO_LONG };

static enum outcome run_quietly(demangler *library, const char *mangled, int options,
                                struct buffer *out)
{
    struct sink sink = {.buffer = out};

    out->size = 0;
    if (setjmp(sink.too_long))
        return TOO_LONG;
    return library(mangled, options, collect, &sink) ? DEMANGLED : REFUSED;
}

static bool is_demangled(enum outcome outcome, struct text name)
{
    if (outcome == TOO_LONG)
        warn_of_limit(name, "it would be", LIMIT_NAME_LENGTH >> 20, "MiB");
    return outcome == DEMANGLED;
}

static bool run(demangler *library, const char *mangled, int options, struct buffer *out)
{
    return is_demangled(run_quietly(library, mangled, options, out), text_of(mangled));
}

bool demangle_rust(const char *mangled, struct buffer *out)
{
    return may_be_rust(mangled) && run(rust_demangle_callback, mangled, 0, out);
}

bool demangle_java(const char *mangled, struct buffer *out)
{
    return run(cplus_demangle_v3_callback, mangled, DMGL_JAVA | DMGL_PARAMS | DMGL_RET_POSTFIX,
               out);
}

bool demangle_cxx(const char *mangled, struct buffer *out)
{
    return run(cplus_demangle_v3_callback, mangled, CXX_OPTIONS, out);
}

bool demangle_cxx_name(const char *mangled, struct buffer *out)
{
    return run(cplus_demangle_v3_callback, mangled, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, out);
}

/* Whatever its language, with its "@plt" or "@VERSION". */
static enum outcome demangle_into(struct text name, struct buffer *out)
{
    size_t suffix_start = text_find(name, "@");
    AUTO_FREE char *mangled = text_copy(text_head(name, suffix_start));
    enum outcome outcome = REFUSED;

    if (mangled[1] == 'D')
        outcome = demangle_d(mangled, out) ? DEMANGLED : REFUSED;
    else if (may_be_rust(mangled))
        outcome = run_quietly(rust_demangle_callback, mangled, 0, out);
    if (outcome == REFUSED)
        outcome = run_quietly(cplus_demangle_v3_callback, mangled, CXX_OPTIONS, out);

    buffer_add_text(out, text_skip(name, suffix_start));
    return outcome;
}

static struct text demangle_anew(struct text name, struct buffer *scratch)
{
    return is_demangled(demangle_into(name, scratch), name) ? buffer_text(scratch) : name;
}

bool demangle_ahead(struct text name, struct buffer *out)
{
    out->size = 0;
    return starts_as_mangled(name) && name.data[1] != 'D' && name.size <= LONGEST_MANGLED_NAME &&
           demangle_into(name, out) == DEMANGLED;
}

bool is_mangled(struct text name)
{
    if (!starts_as_mangled(name))
        return false;

    if (name.size > LONGEST_MANGLED_NAME)
        warn_of_limit(name, "it is", LONGEST_MANGLED_NAME >> 10, "KiB");
    return name.size <= LONGEST_MANGLED_NAME;
}

/* libiberty leaves room for only one suffix that grows, such as SO for 'Output. */
static bool overflows_ada_demangle(struct text name)
{
    size_t growing = 0;

    for (size_t i = 0; i + 1 < name.size; i++)
        growing += (name.data[i] == 'S' && strchr("RWIO", name.data[i + 1])) ||
                   (name.data[i] == 'D' && strchr("FA", name.data[i + 1]));
    return growing > 1;
}

static struct text demangle_ada_anew(struct text name, struct buffer *scratch)
{
    AUTO_FREE char *encoded = text_copy(name);
    AUTO_FREE char *decoded =
        overflows_ada_demangle(name) ? must_format("<%s>", encoded) : ada_demangle(encoded, 0);

    buffer_add_string(scratch, decoded);
    return buffer_text(scratch);
}

struct text demangle_ada(struct text name)
{
    return name.size ? name_memo_get(MEMO_OF_ADA_NAMES, name, demangle_ada_anew) : name;
}

struct text demangle(struct text name)
{
    return is_mangled(name) ? name_memo_get(MEMO_OF_FULL_NAMES, name, demangle_anew) : name;
}
