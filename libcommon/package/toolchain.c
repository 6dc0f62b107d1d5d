#include "package/toolchain.h"

#include "elf/notes.h"

static bool section_holds(const struct elf_file *elf, const char *section, const char *string)
{
    struct span bytes = elf_named_section_bytes(elf, section);

    return bytes.size && memmem(bytes.data, bytes.size, string, strlen(string));
}

/* In either of its manglings, and under any of the names that its runtime has had. */
static bool is_rust_symbol(struct text name)
{
    /* LLVM tells copies apart by a suffix, such as .llvm.123 or .4. */
    const char *last = name.size ? memrchr(name.data, 'E', name.size) : NULL;

    if (last && last + 1 < name.data + name.size && last[1] == '.')
        name.size = (size_t)(last + 1 - name.data);

    struct text hash = text_skip(name, name.size - MIN_OF(name.size, 20));
    uint64_t number;

    return text_is(name, "rust_eh_personality") || text_is(name, "rust_begin_unwind") ||
           text_starts_with(name, "_RNv") ||
           (text_starts_with(name, "_ZN") && text_take_prefix(&hash, "17h") &&
            text_ends_with(hash, "E") && text_parse_hex(text_head(hash, 16), &number));
}

/* As in "4core". */
static struct text counted_name(struct text text)
{
    uint64_t size = 0;

    text_take_decimal(&text, &size);
    text_take_prefix(&text, "_");
    return text_head(text, size);
}

/* The first crate that a symbol names: for an impl, the crate of the impl or of its type. */
static struct text crate_of(struct text symbol)
{
    if (text_take_prefix(&symbol, "_R")) {
        symbol = text_skip(symbol, text_find(symbol, "Cs"));
        return counted_name(text_skip(symbol, text_find(symbol, "_") + 1));
    }

    struct text path = counted_name(text_skip(symbol, strlen("_ZN")));
    size_t end = text_find(path, "..");
    size_t start = end;

    while (start && path.data[start - 1] != '$')
        start--;
    return text_skip(text_head(path, end), start);
}

bool is_rust_library_function(struct text symbol)
{
    static const char *const crates[] = {
        "std",          "core",           "alloc",       "compiler_builtins",
        "panic_unwind", "panic_abort",    "unwind",      "__rustc",
        "std_detect",   "hashbrown",      "addr2line",   "gimli",
        "object",       "memchr",         "miniz_oxide", "adler",
        "adler2",       "rustc_demangle", NULL,
    };

    /* rustc writes the C main() itself, and gives it no lines. */
    if (!text_starts_with(symbol, "_R") && !is_rust_symbol(symbol))
        return text_is(symbol, "main") || text_is(symbol, "rust_panic") ||
               text_is(symbol, "rust_oom") || text_starts_with(symbol, "__rust_") ||
               text_starts_with(symbol, "__rdl_") || text_starts_with(symbol, "__rg_");

    return text_is_any(crate_of(symbol), crates) || text_starts_with(symbol, "rust_");
}

enum toolchain toolchain_of(const struct elf_file *elf, const struct symbol_set *symbols)
{
    if (elf_go_build_id(elf).size || layout_find_section(&elf->layout, ".go.buildinfo") ||
        layout_find_section(&elf->layout, ".gopclntab"))
        return TOOLCHAIN_GO;

    /* A kernel with a few drivers in Rust is still built as C is. */
    if (layout_find_section(&elf->layout, "__ksymtab"))
        return TOOLCHAIN_C;
    if (section_holds(elf, ".comment", "rustc version"))
        return TOOLCHAIN_RUST;

    for (size_t i = 0; i < symbols->count; i++) {
        if (is_rust_symbol(symbols->items[i].name))
            return TOOLCHAIN_RUST;
    }

    /* With all else stripped, the standard library's panics still name their sources. */
    return !symbols->has_static_table && section_holds(elf, ".rodata", "library/std/src/")
               ? TOOLCHAIN_RUST
               : TOOLCHAIN_C;
}

const char *toolchain_advice(enum toolchain toolchain, enum advice advice)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): each has a designator */
    static const char *const texts[TOOLCHAIN_COUNT][ADVICE_COUNT] = {
        [TOOLCHAIN_C] =
            {
                [ADVICE_BUILD_ID] = "link with -Wl,--build-id",
                [ADVICE_DEBUG_FILE] = "or split one off before stripping",
                [ADVICE_DWARF] = "build with -g, and let nothing strip the binary before this file "
                                 "is made (install -s, ld -s), or this file afterwards",
                [ADVICE_LINES] = "build those with -g, in assembly and static libraries too",
                [ADVICE_UNWIND_RULES] =
                    "add .cfi directives to assembly, build the rest with "
                    "-fasynchronous-unwind-tables, and strip neither .eh_frame nor .debug_frame",
                [ADVICE_FRAME_POINTER] = "build those with -fno-omit-frame-pointer",
            },
        [TOOLCHAIN_GO] =
            {
                [ADVICE_BUILD_ID] = "build with Go 1.24 or later, or pass -ldflags=-B=0xHEX",
                [ADVICE_DEBUG_FILE] =
                    "or take -s and -w out of Go's -ldflags, and split one off before stripping",
                [ADVICE_DWARF] = "take -s and -w out of Go's -ldflags, and let nothing strip the "
                                 "binary before this file is made, or this file afterwards",
                [ADVICE_LINES] = "keep debug information on in CGO_CFLAGS, and in the static "
                                 "libraries that Go links",
                [ADVICE_UNWIND_RULES] = "add .cfi directives to the assembly that cgo builds, and "
                                        "put -fasynchronous-unwind-tables in CGO_CFLAGS",
                [ADVICE_FRAME_POINTER] = "put -fno-omit-frame-pointer in CGO_CFLAGS",
                [ADVICE_PROTECTION] = "Go's compiler cannot add it, so ignore this check for the "
                                      "file, or do not require it",
            },
        [TOOLCHAIN_RUST] =
            {
                [ADVICE_BUILD_ID] = "put -C link-arg=-Wl,--build-id in RUSTFLAGS",
                [ADVICE_DEBUG_FILE] = "or set debug = true and strip = false in Cargo's profile, "
                                      "and split one off before stripping",
                [ADVICE_DWARF] = "set debug = true and strip = false in Cargo's profile (rustc -C "
                                 "debuginfo=2), and let nothing strip the binary before this file "
                                 "is made, or this file afterwards",
                [ADVICE_LINES] = "set debug = true in Cargo's profile (rustc -C debuginfo=2), for "
                                 "dependencies and the C that they build too",
                [ADVICE_UNWIND_RULES] = "put -C force-unwind-tables=yes in RUSTFLAGS, and add .cfi "
                                        "directives to assembly",
                [ADVICE_FRAME_POINTER] = "put -C force-frame-pointers=yes in RUSTFLAGS",
                [ADVICE_PROTECTION] = "build it and Rust's standard library with -Z "
                                      "cf-protection=full or -Z branch-protection: one unmarked "
                                      "object clears the mark",
            },
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */

    return texts[toolchain][advice];
}
