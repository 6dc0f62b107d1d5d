/* ORC, the x86-64 kernel's own unwind rules, read from the dump in each of their formats. */
#pragma once

#include "dump/state.h"

enum orc_type { ORC_UNDEFINED, ORC_END, ORC_CALL, ORC_REGS, ORC_PARTIAL_REGS };

/* What an offset counts from. */
enum orc_base {
    ORC_NONE,
    ORC_PREVIOUS_SP,
    ORC_SP,
    ORC_BP,
    ORC_SP_INDIRECT,     /* *sp + offset */
    ORC_OLD_SP_INDIRECT, /* *(sp + offset), before Linux 5.12 */
    ORC_BP_INDIRECT,     /* *(bp + offset) */
    ORC_AX,
    ORC_DX,
    ORC_DI,
    ORC_R10,
    ORC_R13,
};

struct orc_rule {
    enum orc_type type;
    enum orc_base sp_base, bp_base;
    int16_t sp_offset, bp_offset;
    bool is_signal; /* the next frame was interrupted, and made no call */
};

struct orc_reader {
    struct dump *dump;
    struct orc_table image; /* empty in a kernel that keeps frame pointers instead */
    const struct orc_format *format;
    bool has_old_indirection;
};

/* Fails for a format that we do not know. */
bool orc_reader_init(struct orc_reader *reader, struct dump *dump, struct error *error);

enum orc_search { ORC_FOUND, ORC_NO_TABLE, ORC_UNREADABLE };

enum orc_search orc_find(const struct orc_reader *reader, uint64_t address, struct orc_rule *rule);
