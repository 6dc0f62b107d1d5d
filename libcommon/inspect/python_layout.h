/* Where CPython keeps what a traceback needs, and how it encodes its strings and its lines. */
#pragma once

#include "space/symbolize.h"

/* Offsets in bytes, named as CPython's own _Py_DebugOffsets names them. */
struct python_layout {
    unsigned minor;
    bool is_free_threaded;

    uint32_t interpreters_head, interpreter_next, threads_head, thread_next;
    uint32_t cframe;        /* up to 3.12: the thread's newest record on the C stack */
    uint32_t current_frame; /* in the thread, or in 3.11 and 3.12, in that record */

    uint32_t previous, executable, instruction;
    uint32_t owner; /* in 3.11, is_entry */
    uint32_t tlbc_index;

    uint32_t filename, name, qualname, firstlineno, linetable, bytecode, tlbc;
    uint32_t ob_type, bytes_size, bytes_data, text_length, text_state, ascii_data, compact_data;
};

/* `code` is any address in the interpreter. The error gives only a cause. */
bool python_layout_read(struct python_layout *layout, struct space *space,
                        const struct code_address *code, uint64_t runtime, struct error *error);

/* The same for 3.`minor`, which must be a known one. */
bool python_layout_of(struct python_layout *layout, struct space *space, uint64_t runtime,
                      unsigned minor);

/* Appends a str as UTF-8. */
bool python_read_text(const struct python_layout *layout, struct space *space, uint64_t address,
                      struct buffer *out);

/* The line of an instruction, which counts in units of two bytes. 0 when it has none. */
uint32_t python_find_line(const struct python_layout *layout, struct span table,
                          uint32_t first_line, int64_t instruction);
