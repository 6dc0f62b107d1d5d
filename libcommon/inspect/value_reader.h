/* What a reader of values is made of. For the value_*.c files alone. */
#pragma once

#include "arch/value_abi.h"
#include "debuginfo/named_entries.h"
#include "debuginfo/qualified_name.h"
#include "inspect/values.h"

#define OPTIMIZED_OUT "optimized out"
#define MALFORMED_DWARF "its DWARF cannot be read"

#define VALUE_PAGE_SIZE 4096
#define VALUE_PAGES 16

/* One module's DWARF. */
struct debug_object {
    struct study *study; /* NULL when there is none */
    struct named_entries names;
    struct parent_finder parents;
    struct number_map scopes_by_vaddr;

    bool has_sought_tls, has_tls;
    uint64_t tls_from_pointer;
};

struct value_reader {
    struct space *space;
    struct tail_call_finder *calls;
    const struct arch *arch;
    const struct value_abi *abi;
    uint8_t word_size;
    bool big_endian;

    struct number_map objects_by_module;
    struct {
        struct debug_object **items;
        size_t count, capacity;
    } objects;

    /* What was made of each debug entry and each pointer. It lies in `lasting`. */
    struct number_map types, type_names, symbols;
    struct arena lasting;

    /* For value_entry.c. */
    struct text_map entry_positions;
    struct {
        struct entry_answer *items;
        size_t count, capacity;
    } entry_answers;
    struct entry_search *entry_search; /* the one that is under way, or NULL */

    struct arena results; /* what the last public call gave */

    /* Of the value that is being read. */
    struct arena scratch;
    struct buffer text;
    const char *reason; /* why the last step failed */
    bool is_later;
    unsigned nesting, evaluations;

    /* Memory that the space does not hold in place. */
    struct value_page {
        bool is_filled, is_later;
        uint64_t address;
        uint8_t bytes[VALUE_PAGE_SIZE];
    } pages[VALUE_PAGES];
};

/* Zeroed and aligned. */
void *arena_new(struct arena *arena, size_t count, size_t size);

/* For a number_map whose values are pointers. */
void *pointer_map_get(const struct number_map *map, uint64_t key);

static inline bool reader_fail(struct value_reader *reader, const char *reason)
{
    reader->reason = reason;
    return false;
}

/* NULL when the module has no DWARF. */
struct debug_object *reader_object(struct value_reader *reader, struct module *module);

/* A mapped file that has shrunk reads as zeros. */
bool reader_has_torn_file(const struct value_reader *reader);

/* Each of these sets `reason` when it fails. */
bool reader_read(struct value_reader *reader, uint64_t address, void *bytes, size_t size);
bool reader_read_number(struct value_reader *reader, uint64_t address, size_t size,
                        uint64_t *number);

/* Appends characters of `width` bytes up to a null one, but at most `most`. */
bool reader_read_string(struct value_reader *reader, uint64_t address, size_t width, size_t most,
                        struct buffer *out);

/* Between up to 8 bytes in the target's order, and a number. */
uint64_t reader_decode(const struct value_reader *reader, const uint8_t *bytes, size_t size);
void reader_encode(const struct value_reader *reader, uint64_t number, uint8_t *bytes, size_t size);

/* The function or variable at an address, as "name" or "name+8". It may be empty. */
const char *reader_symbol_at_address(struct value_reader *reader, uint64_t address);
