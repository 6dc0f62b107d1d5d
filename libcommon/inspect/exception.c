/*
 * An uncaught C++ exception, in libstdc++ or libc++abi, with no symbols of theirs. Before it
 * terminates, the thrower lists the exception as caught, in a thread-local variable. So we seek a
 * pointer to an exception's header in the thread's own storage, and failing that on its stack.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/readable_name.h"
#include "inspect/death.h"
#include "inspect/peek.h"

#define CLASS_GNU UINT64_C(0x474e5543432b2b00)   /* "GNUCC++" */
#define CLASS_CLANG UINT64_C(0x434c4e47432b2b00) /* "CLNGC++" */

#define MOST_REFERENCES 4096
#define MOST_TLS_MODULES 128
#define MOST_WORDS_SOUGHT 16384
#define CONTROL_BLOCK_WORDS 320 /* glibc's struct pthread, which holds the first pthread keys */
#define MOST_BASES 64

static const char terminators[] = "std::terminate|std::__terminate|__cxxabiv1::__terminate|"
                                  "__cxa_call_terminate|__clang_call_terminate|"
                                  "__gxx_personality_v0|__cxa_throw|__cxa_rethrow|"
                                  "std::rethrow_exception";

/* The header's fields, in bytes from its _Unwind_Exception, which starts with the class. */
struct header_layout {
    int64_t type, next, handler_count, object;
};

struct exception {
    uint64_t unwind_header, next; /* `next` is as it is stored: the start of a header */
    uint64_t object, type;
};

struct exception_search {
    struct space *space;
    int64_t word;
    struct header_layout layout;
    struct exception found;
};

/* Finding it */

static struct header_layout find_layout(const struct space *space)
{
    const struct elf_file *process = space_process_header(space);

    if (process->is_64)
        return (struct header_layout){-80, -48, -40, 32};

    /* ARM's EHABI has fields of its own. */
    return process->arch->machine == EM_ARM ? (struct header_layout){-32, -16, -12, 88}
                                            : (struct header_layout){-48, -32, -28, 32};
}

static uint64_t field(const struct exception_search *search, uint64_t unwind_header, int64_t offset)
{
    return peek_word(search->space, unwind_header + (uint64_t)offset, 0);
}

/* EHABI stores the class as characters. The low byte marks one that rethrow_exception() made. */
static uint64_t read_class(const struct exception_search *search, uint64_t unwind_header)
{
    const struct elf_file *process = space_process_header(search->space);
    struct cursor cursor = elf_cursor(process, space_memory_from(search->space, unwind_header));

    cursor.big_endian |= process->arch->machine == EM_ARM;
    return cursor_u64(&cursor);
}

static bool read_exception(const struct exception_search *search, uint64_t unwind_header,
                           struct exception *exception)
{
    const struct header_layout *layout = &search->layout;
    uint64_t class = read_class(search, unwind_header);
    bool is_clang = (class & ~UINT64_C(1)) == CLASS_CLANG;

    if ((!is_clang && (class & ~UINT64_C(1)) != CLASS_GNU) ||
        !peek_number(search->space, unwind_header + (uint64_t)layout->handler_count, 4))
        return false;

    *exception = (struct exception){unwind_header, field(search, unwind_header, layout->next),
                                    unwind_header + (uint64_t)layout->object};
    if (class & 1)
        exception->object = field(search, unwind_header, layout->type - (is_clang ? 8 : 0));

    /* One that was freed keeps its class, but malloc has written over its count of references,
     * and over the zeros that follow that in libstdc++. */
    uint64_t primary = exception->object - (uint64_t)layout->object;
    int64_t count = layout->type - (is_clang || layout->object != 32 ? 8 : 16);
    uint64_t references =
        peek_number(search->space, primary + (uint64_t)count, is_clang ? (size_t)search->word : 4);

    for (int64_t padding = count + 4; !is_clang && padding < layout->type; padding += 4)
        references *= !peek_number(search->space, primary + (uint64_t)padding, 4);

    exception->type = field(search, primary, layout->type);
    return references > 0 && references < MOST_REFERENCES && exception->type;
}

/* The pointer may be to the header's start in either library, to its end, or to the class. */
static void try_pointer(struct exception_search *search, uint64_t pointer)
{
    const struct header_layout *layout = &search->layout;
    const int64_t distances[] = {-layout->type, 16 - layout->type, 8 - layout->type, 0,
                                 -layout->object};
    struct exception exception;

    if (pointer % 8 || !peek_is_writable(search->space, pointer))
        return;

    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        if (!read_exception(search, pointer + (uint64_t)distances[i], &exception))
            continue;

        /* One that was thrown in another's catch block points to that other. */
        if (!search->found.object ||
            search->found.unwind_header - exception.next <= (uint64_t)(16 - layout->type))
            search->found = exception;
        return;
    }
}

static void try_words(struct exception_search *search, uint64_t start, uint64_t count,
                      bool are_indirect)
{
    const struct elf_file *process = space_process_header(search->space);
    struct cursor words = elf_cursor(process, space_memory_from(search->space, start));

    for (uint64_t i = 0; i < MIN_OF(count, MOST_WORDS_SOUGHT) && cursor_left(&words); i++) {
        uint64_t word = elf_read_word(process, &words);

        if (!are_indirect)
            try_pointer(search, word);
        else if (word % 8 == 0 && peek_is_writable(search->space, word))
            try_words(search, word, 1, false);
    }
}

/* The largest TLS block among the objects that may hold the C++ runtime. */
static uint64_t largest_block(const struct death *death)
{
    uint64_t size = 0;

    for (size_t i = 0; i < death->calls.count; i++) {
        const struct module *module =
            death->stack->frames.items[death->calls.items[i].depth].code.module;
        const struct elf_segment *block =
            module ? layout_find_segment(module_layout(module), PT_TLS) : NULL;

        size = MAX_OF(size, block ? block->memory_size : 0);
    }
    return size;
}

/* glibc's DTV has two words for each module's block, after its length and a counter. */
static void search_thread_storage(struct exception_search *search, const struct death *death)
{
    uint16_t machine = space_process_header(search->space)->arch->machine;
    uint64_t pointer = death->stack->thread.thread_pointer - (machine == EM_PPC64 ? 0x7000 : 0);
    bool starts_at_pointer = machine == EM_X86_64 || machine == EM_S390;
    uint64_t dtv = peek_word(search->space, pointer,
                             starts_at_pointer     ? 1
                             : machine == EM_PPC64 ? -1
                             : machine == EM_RISCV ? -2
                                                   : 0);
    uint64_t count = MIN_OF(peek_word(search->space, dtv, -2), MOST_TLS_MODULES);
    uint64_t words = largest_block(death) / (uint64_t)search->word;

    for (int64_t i = 1; (uint64_t)i <= count; i++)
        try_words(search, peek_word(search->space, dtv, 2 * i), words, false);

    /* libc++abi may keep the variable in the heap, under a pthread key. */
    if (!search->found.object)
        try_words(search,
                  pointer - (starts_at_pointer ? 0 : CONTROL_BLOCK_WORDS * (uint64_t)search->word),
                  CONTROL_BLOCK_WORDS, true);
}

static void search_stack(struct exception_search *search, const struct death *death,
                         size_t last_depth)
{
    const struct stack *stack = death->stack;
    uint64_t start = stack->frames.items[death->first].sp;
    uint64_t end = stack->frames.items[MIN_OF(last_depth + 1, stack->frames.count - 1)].sp;

    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        try_pointer(search, death->registers.values[i]);
    if (end > start)
        try_words(search, start, (end - start) / (uint64_t)search->word, false);
}

/* Reading it */

/* The caller frees it. A leading '*' marks a type that is local to its object. */
static char *mangled_type_name(struct space *space, uint64_t type)
{
    uint64_t name = peek_word(space, type, 1);

    return name ? peek_string(space, name + (peek_number(space, name, 1) == '*'), LONGEST_MESSAGE)
                : NULL;
}

static char *readable_type_name(const char *mangled)
{
    AUTO_FREE char *symbol = must_format("_ZTS%s", mangled);
    struct text name = demangle(text_of(symbol));
    struct buffer readable = {0};

    add_readable_name(&readable,
                      text_take_prefix(&name, "typeinfo name for ") ? name : text_of(mangled));
    buffer_string(&readable);
    return readable.data;
}

/* Where the first base with one of these mangled names lies, or 0. A typeinfo's own type tells its
 * layout. */
static uint64_t find_base(struct space *space, uint64_t object, uint64_t type, const char *names,
                          unsigned *budget)
{
    if (*budget == 0)
        return 0;
    --*budget;

    AUTO_FREE char *name = mangled_type_name(space, type);
    AUTO_FREE char *kind =
        mangled_type_name(space, peek_word(space, peek_word(space, type, 0), -1));
    uint64_t word = peek_word_size(space);

    if (name && name_is_among(name, names))
        return object;
    if (kind && strstr(kind, "__si_class_type_info"))
        return find_base(space, object, peek_word(space, type, 2), names, budget);
    if (!kind || !strstr(kind, "__vmi_class_type_info"))
        return 0;

    uint64_t count = peek_number(space, type + 2 * word + 4, 4);

    for (uint64_t i = 0, found; i < count && *budget; i++) {
        uint64_t base = type + 2 * word + 8 + i * 2 * word;
        int64_t flags = sign_extend(peek_word(space, base, 1), 8 * (unsigned)word);
        uint64_t offset = (uint64_t)(flags >> 8);

        /* A virtual base's offset is in the vtable. */
        if (flags & 1)
            offset = peek_word(space, peek_word(space, object, 0) + offset, 0);

        found = find_base(space, object + offset, peek_word(space, base, 0), names, budget);
        if (found)
            return found;
    }
    return 0;
}

static uint64_t base_named(struct space *space, const struct exception *exception,
                           const char *names)
{
    return find_base(space, exception->object, exception->type, names, &(unsigned){MOST_BASES});
}

/* what() is third in std::exception's vtable. The standard errors keep their text's pointer next.
 */
static uint64_t find_what(struct space *space, const struct exception *exception)
{
    uint64_t base = base_named(space, exception, "St9exception");
    uint64_t text =
        base ? evaluate_getter(space, peek_word(space, peek_word(space, base, 0), 2), base) : 0;

    return text ? text
                : peek_word(space,
                            base_named(space, exception, "St13runtime_error|St11logic_error"), 1);
}

static char *read_message(struct space *space, const struct exception *exception, const char *type)
{
    bool is_text = name_is_among(type, "PKc|Pc|Ss|NSt7__cxx1112basic_stringIc*");
    uint64_t text = is_text ? peek_word(space, exception->object, 0) : find_what(space, exception);

    if (strcmp(type, "i") == 0)
        return must_format("%" PRId32, (int32_t)peek_number(space, exception->object, 4));
    return text ? peek_string(space, text, LONGEST_MESSAGE) : NULL;
}

bool explain_exception(struct crash *crash, const struct death *death)
{
    struct space *space = death->space;
    struct exception_search search = {space, (int64_t)peek_word_size(space), find_layout(space)};
    const struct call_name *terminator = NULL;

    for (size_t i = 0; i < death->calls.count; i++) {
        if (name_is_among(death->calls.items[i].name, terminators))
            terminator = &death->calls.items[i];
    }

    /* A program that is static and stripped has no names to go by. */
    if (!terminator && calls_find(&death->calls, "abort|raise"))
        return false;

    if (death->stack->thread.thread_pointer)
        search_thread_storage(&search, death);
    if (!search.found.object && terminator &&
        !(death->stack->thread.thread_pointer && strcmp(terminator->name, "std::terminate") == 0))
        search_stack(&search, death, terminator->depth);

    AUTO_FREE char *mangled = mangled_type_name(space, search.found.type);

    if (!mangled) {
        if (terminator && strcmp(terminator->name, "std::terminate") == 0)
            crash_set_cause(crash, CAUSE_ABORT,
                            "std::terminate() was called, and no exception was found");
        else if (terminator)
            crash_set_cause(crash, CAUSE_EXCEPTION, "an uncaught exception, of unknown type");
        return terminator;
    }

    AUTO_FREE char *type = readable_type_name(mangled);
    AUTO_FREE char *message = read_message(space, &search.found, mangled);

    crash_set_cause(crash, terminator ? CAUSE_EXCEPTION : CAUSE_ABORT, "%s %s%s%s",
                    terminator ? "uncaught" : "abort() was called after the throw of", type,
                    message ? ": " : "", message ? message : "");
    if (terminator) {
        crash->exception_type = take_pointer(&type);
        crash->exception_message = take_pointer(&message);
    }
    return true;
}
