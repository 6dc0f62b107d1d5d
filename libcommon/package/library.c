#include "package/library.h"

#include <errno.h>

#include "archive/static_library.h"
#include "package/hardening.h"

struct library {
    const struct verify_settings *settings;
    enum toolchain toolchain;
    size_t objects, objects_with_code;
    bool has_deb_member;

    struct examples corrupt, unsupported, without_dwarf;
    struct examples unmarked[PROTECTION_COUNT];
};

static void check_marks(struct library *library, const char *name, const struct elf_file *elf)
{
    unsigned lacking = library->settings->required & protections_of_machine(elf->layout.machine) &
                       ~protections_claimed(elf);

    for (unsigned i = 0; i < PROTECTION_COUNT; i++) {
        if (lacking >> i & 1)
            examples_add(&library->unmarked[i], "%s", name);
    }
}

static void examine_object(struct library *library, const char *name, const struct elf_file *elf)
{
    CLEANUP(facts_deinit) struct facts facts = {0};
    struct error error;

    if (!facts_examine_object(&facts, elf, library->settings, &error)) {
        examples_add(error.code == ENOTSUP ? &library->unsupported : &library->corrupt, "%s: %s",
                     name, error.message);
        if (error.code != ENOTSUP)
            return;
    }

    library->objects++;
    library->objects_with_code += facts.needs_dwarf;
    if (facts.needs_dwarf && !facts.has_dwarf)
        examples_add(&library->without_dwarf, "%s", name);
    if (facts.toolchain != TOOLCHAIN_C)
        library->toolchain = facts.toolchain;
    check_marks(library, name, elf);
}

static void examine_member(void *context, const char *name, struct span bytes)
{
    struct library *library = context;
    struct error error;

    library->has_deb_member |= text_starts_with(text_of(name), "control.tar") ||
                               text_starts_with(text_of(name), "data.tar");
    if (span_starts_with(bytes, "BC\xc0\xde", 4))
        examples_add(&library->unsupported, "%s: LLVM bitcode", name);

    /* Rust wraps a crate's metadata in an object that is never linked. */
    if (!span_starts_with(bytes, ELFMAG, SELFMAG) || text_ends_with(text_of(name), ".rmeta"))
        return;

    AUTO_ELF struct elf_file *elf = elf_file_open_span(bytes, name, &error);

    if (elf)
        examine_object(library, name, elf);
    else
        examples_add(&library->corrupt, "%s", error.message);
}

static void report(const struct library *library, struct findings *findings)
{
    const char *advice = toolchain_advice(library->toolchain, ADVICE_PROTECTION);

    /* Distributions strip static libraries on purpose. */
    if (library->without_dwarf.count)
        findings_add(findings, CHECK_NO_DWARF, SEVERITY_OFF,
                     "%zu of its %zu members with code have no line table (%s), nor will a program "
                     "that links them; %s, and do not strip the library",
                     library->without_dwarf.count, library->objects_with_code,
                     library->without_dwarf.list,
                     toolchain_advice(library->toolchain, ADVICE_LINES));

    for (unsigned i = 0; i < PROTECTION_COUNT; i++) {
        const struct examples *unmarked = &library->unmarked[i];

        if (unmarked->count)
            findings_add(findings, CHECK_MISSING_PROPERTY, SEVERITY_ERROR,
                         "%s is not in the GNU property note of %zu of its %zu members (%s), which "
                         "clears the mark of a program that links them; %s%s",
                         protection_facts(i)->name, unmarked->count, library->objects,
                         unmarked->list, advice ? "" : "build those, assembly too, with ",
                         advice ? advice : protection_facts(i)->flag);
    }
}

void library_examine(struct facts *facts, struct span bytes, const struct verify_settings *settings,
                     struct findings *findings)
{
    struct library library = {settings};
    struct error error;

    if (!static_library_visit(bytes, examine_member, &library, &error)) {
        facts_condemn(facts, error.message, findings);
        return;
    }

    if (library.has_deb_member && !library.objects) {
        facts_condemn(facts, "a .deb that does not start with debian-binary", findings);
        return;
    }

    if (library.objects)
        facts->role = ROLE_STATIC_LIBRARY;
    else
        facts->passed_over = "an ar archive without ELF members";

    if (library.corrupt.count)
        facts_condemn(facts, library.corrupt.list, findings);
    if (library.unsupported.count)
        findings_add_unsupported(findings, library.unsupported.list);
    if (library.objects_with_code && settings->requires_frame_pointers)
        findings_add_unsupported(findings, "frame-pointer: its unwind rules are not yet linked");
    report(&library, findings);
}
