#include "base/demangle.h"

#include <setjmp.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

#include "base/limits.h"

#define GENERATION_SIZE ((size_t)48 << 20)

/* With its recursion limit off, libiberty takes a few hundred bytes of stack for each character. */
#define LONGEST_MANGLED_NAME 16384

struct sink {
    struct buffer *buffer;
    jmp_buf too_long;
};

static void generation_deinit(struct demangler_generation *generation)
{
    text_map_deinit(&generation->places);
    arena_deinit(&generation->bytes);
    free(generation->names.items);
    *generation = (struct demangler_generation){0};
}

void demangler_deinit(struct demangler *demangler)
{
    generation_deinit(&demangler->current);
    generation_deinit(&demangler->previous);
    buffer_deinit(&demangler->scratch);
}

/* Back-references let a short name expand without bound, and only a jump stops libiberty. */
static void collect(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;

    if (sink->buffer->size + size > LIMIT_NAME_LENGTH)
        longjmp(sink->too_long, 1);
    buffer_add(sink->buffer, piece, size);
}

static bool demangle_d(const char *mangled, struct buffer *out)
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

static bool demangle_into(const char *mangled, struct buffer *out)
{
    struct sink sink = {.buffer = out};

    out->size = 0;
    if (mangled[1] == 'D')
        return demangle_d(mangled, out);

    if (setjmp(sink.too_long))
        return false;
    if (may_be_rust(mangled) && rust_demangle_callback(mangled, 0, collect, &sink))
        return true;

    out->size = 0;
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      collect, &sink);
}

static struct text demangle_anew(struct demangler *demangler, struct text name)
{
    size_t suffix_start = text_find(name, "@");
    AUTO_FREE char *mangled = text_copy(text_head(name, suffix_start));

    if (!demangle_into(mangled, &demangler->scratch))
        return name;

    buffer_add_text(&demangler->scratch, text_skip(name, suffix_start));
    return buffer_text(&demangler->scratch);
}

struct text demangle(struct demangler *demangler, struct text name)
{
    if (name.size < 3 || name.size > LONGEST_MANGLED_NAME || name.data[0] != '_' ||
        (name.data[1] != 'Z' && name.data[1] != 'R' && name.data[1] != 'D'))
        return name;

    struct demangler_generation *current = &demangler->current;

    if (current->bytes.total + current->places.keys.total > GENERATION_SIZE) {
        generation_deinit(&demangler->previous);
        demangler->previous = *current;
        *current = (struct demangler_generation){0};
    }

    uint64_t *place = text_map_insert(&current->places, name);

    if (!*place) {
        *ARRAY_PUSH(&current->names) = arena_copy(&current->bytes, demangle_anew(demangler, name));
        *place = current->names.count;
    }
    return current->names.items[*place - 1];
}
