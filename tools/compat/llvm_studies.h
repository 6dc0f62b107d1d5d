/* What has been read, on request, of the modules that llvm-symbolizer was asked about. */
#pragma once

#include "compat/llvm_module.h"
#include "debuginfo/study.h"
#include "debuginfo/variables.h"
#include "index/gsym.h"

/* All zero is an empty one. It holds the modules that it has read of. */
struct studies {
    /* DWARF is large, so it is kept only for the last module that needed it. */
    struct module *studied;
    struct study *study;

    struct number_map table_numbers; /* from a module to its place in `tables`, plus one */
    struct {
        struct studied_table *items;
        size_t count, capacity;
    } tables;
};

void studies_deinit(struct studies *studies);

/* Lets go of the modules if there are many. Call it when nothing is borrowed from them. */
void studies_make_room(struct studies *studies);

struct study *studies_dwarf(struct studies *studies, struct module *module, struct file_part part);

/* FILE.gsym, beside the file or in a --gsym-file-directory. It may be a closed one. */
const struct gsym *studies_gsym(struct studies *studies, struct module *module);

/* The source file that the symbol table gives for a local symbol, or unknown. */
struct text studies_symbol_file(struct studies *studies, struct module *module,
                                const struct index_symbol *symbol);
