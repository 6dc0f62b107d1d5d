#include "package/functions.h"

#include <ctype.h>
#include <stdlib.h>

#include "elf/symbol_table.h"

/* Lists stay in memory, so a longer name is kept only for a function of twice its size. */
#define SHORT_NAME 256
#define MOST_ALIASES 16

/* Of the static and inline functions that a run-time library's first object may start with. */
#define MOST_LEADING_BYTES (16 << 10)

/* The toolchain adds these to every program, without lines. In a small one they are most of it. */
static bool is_startup_code(struct text name)
{
    static const char *const names[] = {
        "_start",
        "_start_c",
        "__wrap_main",
        "_init",
        "_fini",
        "_dl_relocate_static_pie",
        "deregister_tm_clones",
        "register_tm_clones",
        "__do_global_dtors_aux",
        "frame_dummy",
        "call_weak_fn",
        "atexit",
        "at_quick_exit",
        "__stack_chk_fail_local",
        "init_have_lse_atomics",
        "load_gp",
        "__clang_call_terminate",
        NULL,
    };
    static const char *const prefixes[] = {
        "__libc_csu_",
        "__x86.get_pc_thunk.",
        "__x86_indirect_thunk",
        "__aarch64_",
        "__pfx_",
        "__cfi_",
        "__SCT__",
        "_savegpr",
        "_restgpr",
        "_savefpr",
        "_restfpr",
        NULL,
    };

    return text_is_any(name, names) || text_starts_with_any(name, prefixes) ||
           text_ends_with(name, "$plt") || text_ends_with(name, "$pltgot");
}

bool has_own_code(const struct elf_file *elf)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table;
    const struct elf_layout *layout = &elf->layout;
    struct elf_symbol symbol;
    bool has_code = layout->section_count == 0;
    bool has_functions = false;

    for (size_t i = 0; i < layout->section_count; i++)
        has_code |= layout->sections[i].flags & SHF_EXECINSTR && layout->sections[i].size;

    symbol_table_init_static(&table, elf);

    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++) {
        if (symbol.type != STT_FUNC || !symbol.section)
            continue;
        if (!is_startup_code(symbol.name))
            return true;
        has_functions = true;
    }

    /* With no functions to go by, any code counts. */
    return has_code && !has_functions;
}

/* Run-time libraries */

/* libgcc names its arithmetic by machine modes, as in __divti3, __fixunsdfdi and __floatsitf. */
static bool is_libgcc_arithmetic(struct text name)
{
    static const char *const modes[] = {"qi", "hi", "si", "di", "ti", "bf", "hf", "sf", "df", "xf",
                                        "tf", "kf", "hc", "sc", "dc", "xc", "tc", "kc", NULL};

    if (!text_take_prefix(&name, "__") || name.size < 4 || text_contains(name, "_"))
        return false;

    if (isdigit((unsigned char)name.data[name.size - 1]))
        name.size--;
    else if (!text_starts_with(name, "fix") && !text_starts_with(name, "float"))
        return false;
    return text_is_any(text_skip(name, name.size - 2), modes);
}

static bool is_runtime_name(struct text name)
{
    static const char *const prefixes[] = {
        "__libc_",
        "__init_libc",
        "_IO_",
        "_dl_",
        "_nl_",
        "__ieee754_",
        "__math_",
        "_Unwind_",
        "__cxa_",
        "__gxx_",
        "__gcc_",
        "__gnu_",
        "__aeabi_",
        "__riscv_",
        "__bid",
        "__sfp_",
        "__cpu_indicator_init",
        "__emutls_",
        "__morestack",
        "__gcov_",
        "__atomic_",
        "__sync_",
        "_ZN10__cxxabiv1",
        "_ZNK10__cxxabiv1",
        /* libiberty comes with the toolchain, as a static library that distributions strip. */
        "cplus_demangle",
        "rust_demangle",
        "dlang_demangle",
        NULL,
    };

    return text_starts_with_any(name, prefixes);
}

/* A template's instance is weak, and belongs to whoever used it. */
static bool is_libstdcxx_function(const struct symbol *symbol)
{
    static const char *const prefixes[] = {"_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx", NULL};

    return !symbol->weak && !symbol->local && text_starts_with_any(symbol->name, prefixes);
}

/* What the names of one function say of it. */
struct clues {
    bool is_startup, is_runtime, is_main;
    bool is_global, is_arithmetic;
    bool is_weak, is_reserved; /* glibc's functions are both: sin is a weak alias of __sin */
    bool starts_files;         /* the first function of the start files */
};

/* mold makes every symbol of a static program local. Then only a reserved name is a library's. */
static void add_clues(struct clues *clues, const struct symbol *symbol, bool all_are_local)
{
    struct text name = symbol->name;

    clues->is_main |= text_is(name, "main");
    clues->is_weak |= symbol->weak && !text_starts_with(name, "_");
    clues->is_reserved |= text_starts_with(name, "__");
    clues->starts_files |= text_is(name, "_start") || text_is(name, "deregister_tm_clones");

    if (is_startup_code(name))
        clues->is_startup = true;
    else
        clues->is_runtime |= is_runtime_name(name) || is_libstdcxx_function(symbol);
    clues->is_arithmetic |= is_libgcc_arithmetic(name);
    clues->is_global |=
        all_are_local ? !text_starts_with(name, "_") : !symbol->local && !symbol->weak;
}

/* How far a pass over the functions has come. */
struct marking {
    const struct elf_layout *layout;
    const struct step_list *lined;
    bool has_static_libc;

    uint64_t runtime_end; /* of the section, while in a run of a run-time library's functions */
    bool met_runtime;
    size_t statics; /* how many functions before this one are local or weak, and have no lines */
    size_t first_start_file, main; /* positions plus one, or 0 */
};

static void mark_leading_statics(struct function_list *functions, size_t count)
{
    struct function *first_named = &functions->items[functions->count - 1];

    for (struct function *function = first_named - count; function < first_named; function++)
        function->is_toolchains |= first_named->vaddr - function->vaddr <= MOST_LEADING_BYTES;
}

bool is_in_plt(const struct elf_layout *layout, uint64_t vaddr)
{
    const struct elf_section *section = layout_section_at(layout, vaddr);

    return section && text_starts_with(text_of(section->name), ".plt");
}

/*
 * A run-time library has many functions with plain names, and no lines to tell whose they are. But
 * it comes last on the linker's command line, and so in each section: from the first of its own
 * names on, all that has no lines is its too.
 */
static void mark(struct marking *marking, struct function_list *functions, struct clues clues)
{
    struct function *function = &functions->items[functions->count - 1];
    uint64_t vaddr = function->vaddr;
    bool has_lines = steps_touch(marking->lined, vaddr, vaddr + function->size, 1);

    /* _init and _fini lie between the sections of a library's run, and must not end it. */
    if (function->is_sizeless) {
        function->is_toolchains = clues.is_startup || clues.is_runtime || clues.is_arithmetic ||
                                  vaddr < marking->runtime_end;
        marking->statics += marking->statics != 0;
        return;
    }

    clues.is_runtime |= marking->has_static_libc && clues.is_weak && clues.is_reserved;
    if (clues.is_runtime && !has_lines)
        mark_leading_statics(functions, marking->statics);

    bool is_plain = !has_lines && !clues.is_global && !clues.is_startup && !clues.is_runtime;

    marking->statics = is_plain ? marking->statics + 1 : 0;
    clues.is_runtime |= clues.is_arithmetic;

    if (has_lines || clues.starts_files || clues.is_main) {
        marking->runtime_end = 0;
    } else if (vaddr >= marking->runtime_end && (clues.is_runtime || marking->runtime_end)) {
        const struct elf_section *section = layout_section_at(marking->layout, vaddr);
        bool goes_on =
            section && (clues.is_runtime || text_starts_with(text_of(section->name), "__libc"));

        marking->runtime_end = goes_on ? section->vaddr + section->size : 0;
    }

    /* In a static program, mold 2.37 gives an IFUNC's name to its PLT stub. */
    function->is_toolchains = clues.is_startup || clues.is_runtime || marking->runtime_end ||
                              (!has_lines && is_in_plt(marking->layout, vaddr));
    marking->met_runtime |= marking->runtime_end != 0;

    if (clues.is_main)
        marking->main = functions->count;
    if (clues.starts_files && !marking->first_start_file)
        marking->first_start_file = functions->count;
}

/* GNU ld puts all libraries' cold and start-up code ahead of the start files. */
static void mark_early_code(const struct marking *marking, struct function_list *functions)
{
    for (size_t i = 0; marking->met_runtime && i + 1 < marking->first_start_file; i++) {
        struct function *function = &functions->items[i];

        function->is_toolchains |=
            i + 1 != marking->main &&
            !steps_touch(marking->lined, function->vaddr, function->vaddr + function->size, 1);
    }
}

const struct symbol *symbol_named(const struct symbol_set *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (text_is(symbols->items[i].name, name))
            return &symbols->items[i];
    }
    return NULL;
}

static bool starts_function(const struct symbol *symbol)
{
    return symbol_type_is_code(symbol->type) || (symbol->type == SYMBOL_LABEL && !symbol->local);
}

/*
 * Assembly often gives no size, and NASM's never does. Its local labels are part of the function.
 * The last alias stands for all, and is sizeless only if they all are.
 */
static uint64_t end_of(const struct symbol_set *symbols, size_t number)
{
    const struct symbol *symbol = &symbols->items[number];

    if (symbol->size)
        return symbol_type_is_code(symbol->type) ? symbol->vaddr + symbol->size : 0;
    if (!starts_function(symbol) || symbol->boundary <= symbol->vaddr + 1)
        return 0;

    for (size_t i = number + 1; i < symbols->count; i++) {
        const struct symbol *next = &symbols->items[i];

        if (next->type != SYMBOL_LABEL || starts_function(next) || next->size)
            return MIN_OF(next->vaddr, symbol->boundary);
    }
    return symbol->boundary;
}

void function_list_fill(struct function_list *functions, const struct elf_file *elf,
                        enum toolchain toolchain, const struct live_code *code,
                        const struct step_list *lined)
{
    const struct symbol_set *symbols = code->symbols;
    const struct symbol *libc_start = symbol_named(symbols, "__libc_start_main");
    struct marking marking = {&elf->layout, lined, libc_start != NULL};
    uint64_t listed_up_to = 0;

    for (size_t i = 0; i < symbols->count; i++) {
        const struct symbol *symbol = &symbols->items[i];
        uint64_t start = MAX_OF(symbol->vaddr, listed_up_to);
        uint64_t end = end_of(symbols, i);
        struct clues clues = {0};

        if (end <= start || (!symbol->size && start != symbol->vaddr) ||
            !steps_value_at(&code->executable, start))
            continue;

        if (toolchain == TOOLCHAIN_RUST && is_rust_library_function(symbol->name)) {
            listed_up_to = end;
            continue;
        }

        bool keeps_name = symbol->name.size <= MAX_OF(SHORT_NAME, (end - start) / 2);

        *ARRAY_PUSH(functions) = (struct function){
            start, end - start,
            keeps_name ? arena_copy(&functions->names, symbol->name).data : NULL,
            .is_label = symbol->type == SYMBOL_LABEL, .is_sizeless = !symbol->size};
        listed_up_to = end;

        for (size_t j = i; j < MIN_OF(symbols->count, i + MOST_ALIASES) &&
                           symbols->items[j].vaddr == symbol->vaddr;
             j++)
            add_clues(&clues, &symbols->items[j], libc_start && libc_start->local);
        mark(&marking, functions, clues);
    }
    mark_early_code(&marking, functions);
}

void function_list_deinit(struct function_list *functions)
{
    free(functions->items);
    arena_deinit(&functions->names);
    *functions = (struct function_list){0};
}
