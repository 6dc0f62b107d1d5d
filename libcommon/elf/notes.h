/* ELF notes, in a file or bare, and the sections that name a file's debug files. All borrowed. */
#pragma once

#include "elf/elf_file.h"

struct note {
    struct text owner;
    uint32_t type;
    struct span description;
};

/* Takes the next note from a run of them, each padded to `alignment`: 4 or 8. */
bool note_next(struct cursor *cursor, size_t alignment, struct note *note);

/* The description of the first such note; its data is NULL when there is none. */
struct span notes_find(struct span notes, bool big_endian, size_t alignment, const char *owner,
                       uint32_t type);

/* Looks in the note sections, then in the note segments. */
struct span elf_find_note(const struct elf_file *elf, const char *owner, uint32_t type);

struct text elf_go_build_id(const struct elf_file *elf);

/* The text of .note.package, which should be JSON but has not been checked. */
struct text elf_package_note(const struct elf_file *elf);

/* A `name` whose data is NULL means that there is no link. The names are NUL-terminated. */
struct debuglink {
    struct text name;
    uint32_t crc;
};

struct altlink {
    struct text name;
    struct span build_id; /* for DWARF 5's .debug_sup, its checksum */
};

struct debuglink elf_debuglink(const struct elf_file *elf);
struct altlink elf_altlink(const struct elf_file *elf);

/* What an altlink to this file must carry. */
struct span elf_alt_identity(const struct elf_file *elf);

/* What a debuglink to this file must carry. */
uint32_t elf_debuglink_crc(const struct elf_file *elf);
