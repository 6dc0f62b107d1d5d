/*
 * Android's simpleperf writes the symbols that its samples hit into the recording, since the
 * device's files and its JIT code are seldom at hand. The formats are in simpleperf's
 * record_file_format.h and record_file.proto.
 */
#pragma once

#include "base/map.h"
#include "index/answer.h"

enum {
    FEATURE_SIMPLEPERF_FILE = 128,
    FEATURE_SIMPLEPERF_META_INFO,
    FEATURE_SIMPLEPERF_FILE2 = 132
};

/* It borrows the recording's bytes. All zero is empty. */
struct simpleperf_files {
    struct simpleperf_file *items;
    size_t count, capacity;
    struct text_map by_path; /* positions plus one */
};

void simpleperf_files_deinit(struct simpleperf_files *files);

/* Reads either form of the list. False when it is malformed. */
bool simpleperf_files_read(struct simpleperf_files *files, unsigned feature, struct span bytes);

/* NULL when the path is not listed. */
const struct simpleperf_file *simpleperf_files_find(const struct simpleperf_files *files,
                                                    struct text path);

/* True for generated code, whose symbols have run-time addresses. */
bool simpleperf_file_is_generated(const struct simpleperf_file *file);

/* True for that and for bytecode, whose mappings are not executable. */
bool simpleperf_file_is_never_loaded(const struct simpleperf_file *file);

/* Looks up an offset, or for the kernel and generated code an address. Its vaddr is one too. */
bool simpleperf_file_symbol(const struct simpleperf_file *file, uint64_t number,
                            struct index_symbol *symbol);

/* The name of an event in the feature META_INFO. Unknown when it is not there. */
struct text simpleperf_event_name(struct span meta_info, uint32_t type, uint64_t config);
