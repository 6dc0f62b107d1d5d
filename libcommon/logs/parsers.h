/* The parsers in the table of forms, and the steps that they share. For this folder alone. */
#pragma once

#include "logs/forms.h"
#include "logs/markup.h"
#include "logs/words.h"

/* forms_crash.c */
log_parser parse_glibc, parse_sanitizer_place, parse_segfault, parse_glog, parse_hotspot,
    parse_rust, parse_go, parse_valgrind, parse_llvm_dump, parse_path_offset;

/* forms_numbered.c */
log_parser parse_tombstone, parse_systemd, parse_pytorch, parse_envoy, parse_boost, parse_sanitizer,
    parse_llvm, parse_gdb, parse_gdb_stop, parse_eu_stack, parse_eu_stack_id;

/* forms_profile.c */
log_parser parse_perf, parse_bpf, parse_heap_profile, parse_backtrace_list, parse_bare;

/* forms_markup.c */
log_parser parse_markup;
bool take_markup(struct text *text, struct markup_element *element);

bool take_parenthesized(struct text *text, struct text *inside);
bool take_bracketed_address(struct text *text, uint64_t *address);
void take_build_id(struct text *text, struct log_frame *frame);

/* "(PATH+0xVADDR) [(BuildId: ...)]" */
bool take_object_and_vaddr(struct text *text, struct log_frame *frame);

/* Splits "name+0x1c" at `sign`, which is "+0x" or the like. */
bool split_offset(struct text place, const char *sign, struct text *name, uint64_t *offset);

/* "name", "name+0x1c" or "name+28". The many spellings of "no name" give none. */
void set_symbol(struct log_frame *frame, struct text words);

/* It drops a " (deleted)". */
void set_object(struct log_frame *frame, struct text path);

/* True when the text ends in "file:12" or "file:12:3". */
bool ends_with_source_line(struct text text);

/* The line up to where the parser starts. */
static inline struct text line_before(const struct log_scanner *scanner)
{
    return text_head(scanner->line, scanner->at);
}

/* The part of that after the line's last frame. */
static inline struct text gap_before(const struct log_scanner *scanner)
{
    return text_skip(line_before(scanner), scanner->frame_end);
}

/* The frame runs to the end of the line. */
static inline bool take_all(struct text *rest)
{
    *rest = text_skip(*rest, rest->size);
    return true;
}
