/* The one parser of LLVM's symbolizer markup: {{{tag:field:field}}}. Its texts borrow the line. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define MARKUP_MOST_FIELDS 6

enum markup_kind {
    MARKUP_RESET,
    MARKUP_MODULE, /* ID:NAME:elf:BUILD_ID */
    MARKUP_MMAP,   /* ADDRESS:SIZE:load:ID:PERMISSIONS:VADDR */
    MARKUP_SYMBOL, /* NAME */
    MARKUP_DATA,   /* ADDRESS */
    MARKUP_PC,     /* ADDRESS[:ra|:pc] */
    MARKUP_BT,     /* DEPTH:ADDRESS[:ra|:pc] */
    MARKUP_UNKNOWN,
};

struct markup_element {
    enum markup_kind kind;
    struct text whole, tag, fields[MARKUP_MOST_FIELDS];
    size_t count; /* of all its fields, even those that did not fit */

    /* markup_parse() fills in those that the kind has. */
    uint64_t address, size, vaddr, module_id, depth;
    unsigned permissions;  /* enum mapping_flags */
    bool says_ra, says_pc; /* the suffix of a code address */
    struct text bad_part;  /* after a failure, the text to point at */
    struct error extra;    /* a warning about unknown fields at its end, or an empty message */
};

/* Takes the element at the front of *text, and splits it into fields. */
bool markup_take(struct text *text, struct markup_element *element);

/* Errors are worded as LLVM's. Unless `strict`, an address needs no 0x, and any mode will do. */
bool markup_parse(struct markup_element *element, bool strict, struct error *error);
