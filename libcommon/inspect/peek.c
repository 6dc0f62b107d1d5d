#include "inspect/peek.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/escape.h"

/* A string is read in aligned pieces, so that no read runs past the page that it ends in. */
#define PIECE_SIZE 64

size_t peek_word_size(const struct space *space)
{
    return elf_word_size(space_process_header(space));
}

bool peek_try(struct space *space, uint64_t address, size_t size, uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    struct cursor cursor = elf_cursor(space_process_header(space), (struct span){bytes, size});
    bool is_read = address && space_read(space, address, bytes, size);

    *value = is_read ? cursor_uint(&cursor, size) : 0;
    return is_read;
}

uint64_t peek_number(struct space *space, uint64_t address, size_t size)
{
    uint64_t value;

    peek_try(space, address, size, &value);
    return value;
}

uint64_t peek_word(struct space *space, uint64_t address, int64_t index)
{
    size_t size = peek_word_size(space);

    return address ? peek_number(space, address + (uint64_t)index * size, size) : 0;
}

static char *cut_to(struct text text, size_t longest)
{
    if (text.size <= longest)
        return text_copy(text);

    while (longest && (text.data[longest] & 0xc0) == 0x80)
        longest--;
    return must_format("%.*s...", (int)longest, text.data);
}

char *peek_string(struct space *space, uint64_t address, size_t longest)
{
    CLEANUP(buffer_deinit) struct buffer string = {0};

    while (string.size <= longest) {
        size_t size = PIECE_SIZE - (address + string.size) % PIECE_SIZE;
        char *piece = buffer_room(&string, size);

        if (!space_read(space, address + string.size, piece, size))
            return NULL;

        size_t length = strnlen(piece, size);

        string.size += length;
        if (length < size)
            break;
    }
    return cut_to(buffer_text(&string), longest);
}

char *peek_text(struct space *space, uint64_t address, uint64_t size, size_t longest)
{
    /* Enough to hold a whole character that starts before the cut. */
    struct text text = {NULL, MIN_OF(size, longest + 4)};
    AUTO_FREE char *bytes = must_alloc(text.size + 1);

    text.data = bytes;
    if (!space_read(space, address, bytes, text.size) ||
        (size && !space_mapping_at(space, address + size - 1)))
        return NULL;

    for (size_t at = 0, step; at < MIN_OF(text.size, longest); at += step) {
        step = bytes[at] ? utf8_character_size(text_skip(text, at)) : 0;
        if (!step)
            return NULL;
    }
    return cut_to(text, longest);
}

bool peek_is_writable(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(space, address);

    return mapping && mapping->flags & MAPPING_WRITE;
}

bool peek_is_constant(struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(space, address);

    return mapping && mapping_has_file(mapping) && !(mapping->flags & MAPPING_WRITE);
}

uint64_t peek_symbol(const struct code_address *code, const char *name)
{
    struct index_symbol symbol;
    struct error ignored;

    return code->module && module_symbol_named(code->module, text_of(name), 0, &symbol, &ignored) &&
                   symbol.name.data
               ? symbol.vaddr + (code->address - code->vaddr)
               : 0;
}

char *peek_name(struct space *space, uint64_t address)
{
    struct code_address place;
    struct index_symbol symbol;
    struct error ignored;

    if (!space_resolve(space, address, false, &place, &ignored) || !place.module ||
        !module_symbol_at(place.module, place.vaddr, &symbol, &ignored) || !symbol.name.data)
        return NULL;

    struct text name = demangle(symbol.name);
    uint64_t offset = place.vaddr - symbol.vaddr;

    if (offset == 0)
        return text_copy(name);
    return offset < symbol.size ? must_format("%.*s+0x%" PRIx64, TEXT_ARGS(name), offset) : NULL;
}
