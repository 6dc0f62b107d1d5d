/* The control-flow protections that a GNU property note can claim, and the code that they need. */
#pragma once

#include "base/cursor.h"

enum protection {
    PROTECTION_IBT,
    PROTECTION_SHSTK,
    PROTECTION_BTI,
    PROTECTION_PAC,
    PROTECTION_GCS,
    PROTECTION_COUNT
};

struct protection_facts {
    const char *name;
    const char *flag;       /* the compiler option that turns it on */
    uint32_t property, bit; /* where the note records it */
    const char *pad;        /* what an indirect branch must land on, or NULL */

    /* Otherwise only a stub that stands for its function's address is branched to indirectly. */
    bool every_stub_has_pad;
};

const struct protection_facts *protection_facts(enum protection protection);

/* The protections that exist on this machine, a bit for each. */
unsigned protections_of_machine(uint16_t machine);

/* True when an indirect call may land on the first instruction of `code`. */
bool starts_with_landing_pad(uint16_t machine, struct span code);

/* True for the relocations that add the load bias to their addend: RELATIVE and IRELATIVE. */
bool is_relative_relocation(uint16_t machine, uint32_t type);

struct code_scan {
    uint16_t machine;
    bool is_fixed; /* not position-independent, so that an immediate may be an address */
    uint64_t got;  /* which i386 counts from */
    void (*visit)(void *context, uint64_t vaddr);
    void *context;
};

/* Visits each address that an instruction may be working out. x86 code is matched at every byte. */
void scan_code_for_addresses(const struct code_scan *scan, struct span code, uint64_t vaddr);
