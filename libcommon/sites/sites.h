/*
 * Sites: every place in a module where a function is entered, a line begins or a USDT probe stands.
 * A list's texts are borrowed from the module, or live in its own arena. All zero is an empty list.
 */
#pragma once

#include "base/arena.h"
#include "index/site_format.h"
#include "module/module.h"

/* "entry", "clone", "inlined", "line" or "usdt". */
const char *site_kind_name(enum site_kind kind);

struct site {
    uint64_t vaddr;
    enum site_kind kind;
    unsigned copies; /* how many copies of the code start at this instruction: none at a part */

    uint32_t scope;       /* in the site index, or 0 */
    struct frame written; /* where it is in the source; it has no function */

    struct text provider, probe, arguments;
    uint64_t semaphore; /* a vaddr, or 0 */
};

struct site_list {
    struct site *items; /* by vaddr */
    size_t count, capacity;
    struct arena texts;

    /* How far they are from what was asked: of several modules' lists, the least counts. */
    uint32_t distance;
    struct error remark; /* what the user should know of them, or why there are none */
};

void site_list_deinit(struct site_list *list);

enum spec_form { SPEC_FUNCTION, SPEC_LINE, SPEC_USDT };

/* Borrows from the text. */
struct site_spec {
    enum spec_form form;
    struct text name; /* of the function, the file or the probe */
    struct text provider;
    uint32_t line;
};

/* The error gives only a cause. */
bool site_spec_parse(struct text text, struct site_spec *spec, struct error *error);

/* Fills an empty list. Finding none is no failure. */
bool sites_find(struct module *module, const struct site_spec *spec, struct site_list *list,
                struct error *error);

/* Its symbol, and its own frames: those of code that is inlined right there are left out. */
bool site_resolve(struct module *module, const struct site *site, struct resolution *resolution,
                  struct error *error);

/* Why the module may have more sites of a function than are found, or NULL. */
const char *sites_shortfall(struct module *module);
