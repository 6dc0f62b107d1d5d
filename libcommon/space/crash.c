#include "space/crash.h"

#define LONGEST_MESSAGE 4096

/* __abort_msg points to a 32-bit size, which is the mapping's, and then the text. */
char *crash_abort_message(struct space *space, struct mapped_object *object, uint64_t bias)
{
    const struct elf_file *process = space_process_header(space);
    struct index_symbol symbol;
    struct error ignored;
    struct module *module = space_module(space, object, &ignored);

    if (!module || !module_symbol_named(module, text_of("__abort_msg"), 0, &symbol, &ignored) ||
        !symbol.name.data)
        return NULL;

    struct cursor pointer = elf_cursor(process, space_memory_from(space, symbol.vaddr + bias));
    struct span bytes =
        span_from(space_memory_from(space, elf_read_word(process, &pointer)), sizeof(uint32_t));
    struct text message =
        span_padded_string(span_part(bytes, 0, MIN_OF(bytes.size, LONGEST_MESSAGE)));

    while (text_ends_with(message, "\n"))
        message.size--;
    return message.size ? text_copy(message) : NULL;
}
