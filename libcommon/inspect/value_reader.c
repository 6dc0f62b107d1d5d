#include "inspect/value_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/report.h"
#include "inspect/peek.h"
#include "module/study.h"

#define ALIGNMENT 16

struct value_reader *value_reader_open(struct tail_call_finder *calls)
{
    struct value_reader *reader = must_calloc(1, sizeof *reader);
    const struct elf_file *process = space_process_header(calls->targets.space);

    reader->space = calls->targets.space;
    reader->calls = calls;
    reader->arch = process->arch;
    reader->abi = value_abi_of(process->arch);
    reader->word_size = (uint8_t)elf_word_size(process);
    reader->big_endian = process->big_endian;
    return reader;
}

static void close_object(struct debug_object *object)
{
    number_map_deinit(&object->scopes_by_vaddr);
    parent_finder_deinit(&object->parents);
    named_entries_deinit(&object->names);
    study_close(object->study);
    free(object);
}

void value_reader_close(struct value_reader *reader)
{
    if (!reader)
        return;

    for (size_t i = 0; i < reader->objects.count; i++)
        close_object(reader->objects.items[i]);
    free(reader->objects.items);

    number_map_deinit(&reader->objects_by_module);
    number_map_deinit(&reader->types);
    number_map_deinit(&reader->type_names);
    number_map_deinit(&reader->symbols);
    text_map_deinit(&reader->entry_positions);
    free(reader->entry_answers.items);
    arena_deinit(&reader->lasting);
    arena_deinit(&reader->results);
    arena_deinit(&reader->scratch);
    buffer_deinit(&reader->text);
    free(reader);
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    char *room = arena_alloc(arena, count * size + ALIGNMENT - 1);

    return memset(room + (-(uintptr_t)room & (ALIGNMENT - 1)), 0, count * size);
}

void *pointer_map_get(const struct number_map *map, uint64_t key)
{
    return (void *)(uintptr_t)number_map_get(map, key); // NOLINT(performance-no-int-to-ptr)
}

struct debug_object *reader_object(struct value_reader *reader, struct module *module)
{
    struct debug_object *object = pointer_map_get(&reader->objects_by_module, (uintptr_t)module);
    struct error error;

    if (!module || !module_has_lines(module))
        return NULL;

    if (!object) {
        object = must_calloc(1, sizeof *object);
        *ARRAY_PUSH(&reader->objects) = object;
        number_map_put(&reader->objects_by_module, (uintptr_t)module, (uintptr_t)object);

        object->study = module_open_study(module, &error);
        if (!object->study)
            report_warning("%s, so its variables are unknown", error.message);
    }
    return object->study ? object : NULL;
}

bool reader_has_torn_file(const struct value_reader *reader)
{
    const struct core *core = space_core(reader->space);

    for (size_t i = 0; i < reader->objects.count; i++) {
        const struct study *study = reader->objects.items[i]->study;

        if (study && mapped_file_torn(
                         &(study->files.debug ? study->files.debug : study->files.binary)->mapping))
            return true;
    }
    return core && mapped_file_torn(&core->file.mapping);
}

/* Memory */

/* A live process costs a system call for each read, and a compressed dump a page to unpack. */
static struct span page_from(struct value_reader *reader, uint64_t address)
{
    struct value_page *page = &reader->pages[address / VALUE_PAGE_SIZE % VALUE_PAGES];
    uint64_t start = address - address % VALUE_PAGE_SIZE;

    if (!page->is_filled || page->address != start) {
        const struct mapping *mapping = space_mapping_at(reader->space, address);

        page->address = start;
        page->is_later = space_live(reader->space) &&
                         (!mapping || mapping->flags & (MAPPING_WRITE | MAPPING_SHARED));
        page->is_filled = space_read(reader->space, start, page->bytes, sizeof page->bytes);
    }

    reader->is_later |= page->is_filled && page->is_later;
    return span_from((struct span){page->bytes, page->is_filled ? sizeof page->bytes : 0},
                     address - start);
}

static bool fail_to_read(struct value_reader *reader, uint64_t address)
{
    AUTO_FREE char *reason =
        must_format("error: Cannot access memory at address 0x%" PRIx64, address);

    return reader_fail(reader, arena_copy(&reader->scratch, text_of(reason)).data);
}

static struct span memory_from(struct value_reader *reader, uint64_t address, uint8_t *spare)
{
    struct span bytes = space_memory_from(reader->space, address);

    if (!bytes.size)
        bytes = page_from(reader, address);

    /* The constants of a file may end inside a page. */
    if (!bytes.size && space_read(reader->space, address, spare, 1))
        bytes = (struct span){spare, 1};
    return bytes;
}

bool reader_read(struct value_reader *reader, uint64_t address, void *bytes, size_t size)
{
    uint8_t spare;

    for (size_t done = 0; done < size;) {
        struct span from = memory_from(reader, address + done, &spare);
        size_t count = MIN_OF(from.size, size - done);

        if (count == 0)
            return fail_to_read(reader, address + done);

        memcpy((uint8_t *)bytes + done, from.data, count);
        done += count;
    }
    return true;
}

bool reader_read_number(struct value_reader *reader, uint64_t address, size_t size,
                        uint64_t *number)
{
    uint8_t bytes[sizeof *number];

    if (!reader_read(reader, address, bytes, size))
        return false;

    *number = reader_decode(reader, bytes, size);
    return true;
}

bool reader_read_string(struct value_reader *reader, uint64_t address, size_t width, size_t most,
                        struct buffer *out)
{
    for (size_t i = 0; i < most; i++) {
        uint8_t *room = (uint8_t *)buffer_room(out, width);

        if (!reader_read(reader, address + i * width, room, width))
            return false;
        if (reader_decode(reader, room, width) == 0)
            break;
        out->size += width;
    }
    return true;
}

uint64_t reader_decode(const struct value_reader *reader, const uint8_t *bytes, size_t size)
{
    struct cursor cursor = cursor_over((struct span){bytes, size}, reader->big_endian);

    return cursor_uint(&cursor, size);
}

void reader_encode(const struct value_reader *reader, uint64_t number, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, number >>= 8)
        bytes[reader->big_endian ? size - 1 - i : i] = (uint8_t)number;
}

/* Symbols */

/* On big-endian ppc64, a function's pointer leads to a descriptor, which starts with its address.
 */
static bool resolve(struct space *space, uint64_t address, struct code_address *code)
{
    struct error ignored;

    if (!space_resolve(space, address, false, code, &ignored) || !code->module)
        return false;

    const struct elf_layout *layout = module_layout(code->module);
    const struct elf_section *descriptors =
        layout->machine == EM_PPC64 ? layout_find_section(layout, ".opd") : NULL;

    if (!descriptors || code->vaddr - descriptors->vaddr >= descriptors->size)
        return true;
    return space_resolve(space, peek_word(space, address, 0), false, code, &ignored) &&
           code->module;
}

static void add_symbol_at(struct space *space, uint64_t address, struct buffer *out)
{
    struct code_address code;
    struct index_symbol symbol;
    struct error ignored;

    if (!resolve(space, address, &code) ||
        !module_symbol_at(code.module, code.vaddr, &symbol, &ignored) || !symbol.name.data ||
        (symbol.size == 0 && (symbol.vaddr != code.vaddr || !symbol_type_is_code(symbol.type))))
        return;

    uint64_t offset = code.vaddr - symbol.vaddr;
    bool is_thumb =
        space_process_header(space)->arch->thumb_bit && symbol_type_is_code(symbol.type);

    buffer_add_text(out, demangle(symbol.name));
    if (offset > is_thumb)
        buffer_format(out, "+%" PRIu64, offset);
}

const char *reader_symbol_at_address(struct value_reader *reader, uint64_t address)
{
    const char *known = pointer_map_get(&reader->symbols, address);
    CLEANUP(buffer_deinit) struct buffer name = {0};

    if (known)
        return known;

    /* Asked about an address that is not mapped, a live space would read its mappings again. */
    if (!space_live(reader->space) || space_mapping_at(reader->space, address))
        add_symbol_at(reader->space, address, &name);

    known = arena_copy(&reader->lasting, buffer_text(&name)).data;
    number_map_put(&reader->symbols, address, (uintptr_t)known);
    return known;
}
