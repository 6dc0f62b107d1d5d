/*
 * All that the checks across files need to know about one of them. A file is examined once, as it
 * comes out of its package, and then let go: so a set of any size needs neither to be kept on disk
 * nor to be unpacked twice. Facts own what they point to. All zero is a file of no interest.
 */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"
#include "package/entry_check.h"
#include "package/findings.h"
#include "package/functions.h"
#include "package/settings.h"
#include "package/sources.h"
#include "package/toolchain.h"

enum role {
    ROLE_NONE,    /* data, an object file, a core */
    ROLE_CORRUPT, /* past all use, though its build ID may be known */
    ROLE_BINARY,  /* an executable, a library or a kernel module */
    ROLE_KERNEL,  /* a boot image, of which we know only the build ID */
    ROLE_STATIC_LIBRARY,
    ROLE_DEBUG,
    ROLE_ALT,   /* a dwz file */
    ROLE_SPLIT, /* a .dwo or .dwp file */
};

struct section_fact {
    uint64_t name_hash;
    uint64_t vaddr, size;
    const char *name;
    bool is_code;
    bool may_move; /* tools such as patchelf rewrite it after the debug file is made */
};

struct split_reference {
    uint64_t id;
    const char *name;      /* of the .dwo file */
    const char *directory; /* where it was compiled, or NULL */
    uint64_t addresses;    /* the bytes of .debug_addr from its part on */
};

struct split_references {
    struct split_reference *items;
    size_t count, capacity;
};

struct nameless_stub {
    uint64_t vaddr;
    uint64_t resolver; /* of its IFUNC, or 0 */
};

/* A place whose address is taken, and which has no landing pad. */
struct padless_target {
    uint64_t vaddr;
    bool starts_rules; /* so it is a function, or a cold part of one */
};

struct pad_facts {
    unsigned protection;     /* an enum protection */
    struct examples lacking; /* those that are known to be entry points */
    struct {
        struct padless_target *items;
        size_t count, capacity;
    } targets;
};

struct unwind_facts {
    bool is_read; /* false for a kernel, a module, and a machine that we cannot unwind */
    bool has_symbol_table;
    struct step_list frames;      /* not 0 where there are rules */
    struct function_list entries; /* without a symbol table, they stand for its functions */
};

struct facts {
    enum role role;
    const char *passed_over; /* with ROLE_NONE and no finding: what it is */
    enum toolchain toolchain;
    char *build_id;              /* or NULL */
    bool hides_id;               /* it is in a segment, but in no section */
    const char *soname, *source; /* or NULL; the source is that of main(), or the first */
    bool is_kernel, is_module;
    bool is_multiboot; /* a kernel that is not Linux, such as Xen */
    uint16_t machine;
    const char *release; /* of a kernel, or NULL */

    /* Both are 0 when there is no code. A file without section headers has only the second. */
    uint64_t sections_hash, segments_hash;

    struct {
        struct section_fact *items; /* the allocated ones, by name_hash */
        size_t count, capacity;
    } sections;

    const char *debuglink; /* or NULL */
    uint32_t debuglink_crc;
    uint32_t crc; /* of this file, when it could serve as a debug file */

    bool has_dwarf;
    bool has_names;     /* of its code, in .symtab */
    bool needs_dwarf;   /* it has code of its own, beyond what the toolchain adds */
    char *low_coverage; /* the figure and the largest gaps, when it is under the minimum */
    struct function_list functions;
    struct step_list lined; /* kept only when there are no functions to measure it over */
    struct unwind_facts unwind;
    const char *alt_name;
    char *alt_id;
    struct shared_extent alt_extent; /* what it needs of its dwz file; with ROLE_ALT, what it has */

    /* Only for the checks of sources. The strings are a dwz file's. */
    struct source_list sources;
    struct buffer strings;

    struct pad_facts *pads; /* of a binary that is marked IBT or BTI; else NULL */

    struct split_references split_units; /* those that it needs */
    struct number_map
        held_units; /* with ROLE_SPLIT: by ID, the bytes of .debug_addr that it needs, plus one */
    struct {
        uint64_t *items;
        size_t count, capacity;
    } held_unit_list;

    struct {
        struct nameless_stub *items;
        size_t count, capacity;
    } nameless_stubs;
    size_t slots_without_stub;
    struct number_map ifuncs; /* a set of vaddrs */

    struct arena names;
};

/* `among_debug_files` says that its place or name makes it a debug file even if it holds code. */
enum role role_of(const struct elf_file *elf, bool among_debug_files);

/* Borrowed from the file. Empty when it has none. */
struct text soname_of(const struct elf_file *elf);

/* Fills empty facts, and adds what is wrong with the file by itself. Threads may call at once. */
void facts_examine(struct facts *facts, const struct elf_file *elf, bool among_debug_files,
                   const struct verify_settings *settings, struct findings *findings);

/* The same for a member of a static library, which has no findings of its own. */
bool facts_examine_object(struct facts *facts, const struct elf_file *elf,
                          const struct verify_settings *settings, struct error *error);

/* Marks the file as corrupt, and adds the finding. */
void facts_condemn(struct facts *facts, const char *cause, struct findings *findings);

/* Adds the finding for a binary without a build ID. */
void facts_miss_build_id(const struct facts *facts, struct findings *findings);

void facts_deinit(struct facts *facts);
