#include "space/jit_list.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/report.h"
#include "elf/symbol_table.h"
#include "space/jit_image.h"
#include "space/state.h"

#define DESCRIPTOR "__jit_debug_descriptor"
#define INTERFACE_VERSION 1

#define MOST_IMAGES ((size_t)1 << 20)
#define MOST_IMAGE_BYTES (UINT64_C(4) << 30)

void jit_list_deinit(struct jit_list *list)
{
    jit_code_release(list->code);
    number_map_deinit(&list->functions_by_image);
}

static uint64_t find_in_table(const struct symbol_table *table)
{
    struct elf_symbol symbol;

    if (!table->strings.size ||
        !memmem(table->strings.data, table->strings.size, DESCRIPTOR, strlen(DESCRIPTOR)))
        return 0;

    for (size_t i = 0; symbol_table_get(table, i, &symbol); i++) {
        if (symbol.section && text_is(text_take_field(&symbol.name, '@'), DESCRIPTOR))
            return symbol.value;
    }
    return 0;
}

uint64_t jit_list_descriptor(const struct elf_file *elf)
{
    CLEANUP(symbol_table_deinit) struct symbol_table exported;
    CLEANUP(symbol_table_deinit) struct symbol_table all;

    symbol_table_init_dynamic(&exported, elf);
    symbol_table_init_static(&all, elf);

    uint64_t vaddr = find_in_table(&exported);

    return vaddr ? vaddr : find_in_table(&all);
}

void jit_list_clear(struct jit_list *list)
{
    if (list->code)
        jit_code_clear(list->code);
    list->bytes_read = 0;
}

static void warn_once(struct jit_list *list, uint64_t address, const char *cause)
{
    if (!list->has_warned)
        report_warning("the list of generated code, at 0x%" PRIx64 ": %s", address, cause);
    list->has_warned = true;
}

static void add_image(struct jit_list *list, uint64_t address, uint64_t size)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error error;

    if (size > MOST_IMAGE_BYTES - list->bytes_read) {
        warn_once(list, address, "its images are larger than the limit of 4 GiB");
        return;
    }
    if (!space_append_source(list->space, address, size, &bytes)) {
        warn_once(list, address, "an image cannot be read");
        return;
    }

    list->bytes_read += size;
    if (!list->code)
        list->code = jit_code_create(list->space->context, JIT_LIST_NAME);

    struct jit_code *code = list->code;
    uint64_t hash = hash64(bytes.data, bytes.size, address);
    uint64_t known = number_map_get(&list->functions_by_image, hash);
    uint64_t first = code->functions.count;

    for (size_t i = known >> 32; i < (uint32_t)known; i++)
        jit_code_move(code, i, code->functions.items[i].address);

    if (known)
        return;
    if (!jit_image_add(code, list->space, &bytes, &error))
        warn_once(list, address, error.message);
    else if (code->functions.count > first)
        number_map_put(&list->functions_by_image, hash, first << 32 | code->functions.count);
}

/*
 * The descriptor has a version, an action, and pointers to the latest entry and to the first. An
 * entry has pointers to the next, the previous and its image, and then the image's 64-bit size.
 */
void jit_list_read(struct jit_list *list, const struct elf_file *owner, uint64_t descriptor)
{
    CLEANUP(number_map_deinit) struct number_map seen = {0};
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    size_t word = elf_word_size(owner);
    size_t size_offset = word == 4 && owner->layout.machine != EM_386 ? 16 : 3 * word;

    space_append_source(list->space, descriptor, 2 * sizeof(uint32_t) + 2 * word, &bytes);

    struct cursor cursor = elf_cursor(owner, buffer_span(&bytes));

    if (cursor_u32(&cursor) != INTERFACE_VERSION)
        return;
    cursor_skip(&cursor, sizeof(uint32_t) + word);

    for (uint64_t entry = elf_read_word(owner, &cursor), next; entry; entry = next) {
        bytes.size = 0;
        if (seen.count == MOST_IMAGES || number_map_get(&seen, entry) ||
            !space_append_source(list->space, entry, size_offset + 8, &bytes)) {
            warn_once(list, entry, "it is damaged or too long, so some code may have no name");
            return;
        }

        number_map_put(&seen, entry, true);
        cursor = elf_cursor(owner, buffer_span(&bytes));
        next = elf_read_word(owner, &cursor);
        cursor_skip(&cursor, word);

        uint64_t image = elf_read_word(owner, &cursor);

        cursor_seek(&cursor, size_offset);
        add_image(list, image, cursor_u64(&cursor));
    }
}
