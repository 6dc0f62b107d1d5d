/*
 * Whether a binary's stacks can be walked: by its unwind rules, and by frame pointers. Its rules
 * may be in two files and its symbols in either, so the verdict waits until they are paired.
 */
#pragma once

#include "package/facts.h"

/* Notes what this file's own tables cover. The error gives only a cause. */
bool unwinding_note(struct facts *facts, const struct elf_file *elf, bool has_symbol_table,
                    const struct verify_settings *settings, struct error *error);

/* `debug` is NULL when the binary's own tables and symbols are all that there is. */
void unwinding_check_rules(const struct facts *binary, const struct facts *debug,
                           const struct verify_settings *settings, struct findings *findings);
void unwinding_check_frame_pointers(const struct facts *binary, const struct facts *debug,
                                    const struct verify_settings *settings,
                                    struct findings *findings);
