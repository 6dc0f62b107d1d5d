#include "inspect/call_target.h"

#include <stdlib.h>

#include "arch/call_site.h"
#include "base/sort.h"

/* A library's slot may hold the program's stub, whose slot holds the function. */
#define MOST_STUBS 2

/* On ppc64, a local call lands a few instructions after the symbol. */
#define FARTHEST_ENTRY 16

void call_targets_deinit(struct call_targets *targets)
{
    for (size_t i = 0; i < targets->plts.count; i++)
        plt_deinit(&targets->plts.items[i]);
    free(targets->plts.items);
    number_map_deinit(&targets->plt_by_module);
}

bool address_beside(struct space *space, const struct code_address *code, uint64_t vaddr,
                    uint64_t *address)
{
    const struct space_source *source = space_source_of(space);

    if (module_layout(code->module)->type == ET_REL && source->find_address)
        return source->find_address(source->state, code->object, vaddr, address);

    *address = code->address - code->vaddr + vaddr;
    return true;
}

static bool read_slot(struct space *space, uint64_t address, uint64_t *value)
{
    const struct elf_file *process = space_process_header(space);
    uint8_t bytes[sizeof *value];
    struct cursor cursor = elf_cursor(process, (struct span){bytes, elf_word_size(process)});

    if (!space_read(space, address, bytes, cursor.bytes.size))
        return false;

    *value = elf_read_word(process, &cursor) & ~(uint64_t)process->arch->thumb_bit;
    return true;
}

static const struct plt *plt_of(struct call_targets *targets, struct module *module)
{
    uint64_t position = number_map_get(&targets->plt_by_module, (uintptr_t)module);
    struct error ignored;

    if (!position) {
        const struct elf_file *file = module_runtime_file(module);

        *ARRAY_PUSH(&targets->plts) = (struct plt){0};
        position = targets->plts.count;
        number_map_put(&targets->plt_by_module, (uintptr_t)module, position);
        if (file)
            plt_read(&targets->plts.items[position - 1], file, NULL, &ignored);
    }
    return &targets->plts.items[position - 1];
}

static bool follow_stub(struct call_targets *targets, const struct code_address *stub,
                        uint64_t *address)
{
    const struct plt *plt = plt_of(targets, stub->module);
    size_t count = count_keys_up_to(plt->items, plt->count, sizeof *plt->items, stub->vaddr);
    const struct plt_entry *entry = count ? &plt->items[count - 1] : NULL;

    return entry && entry->got && stub->vaddr - entry->vaddr < entry->size &&
           read_slot(targets->space, stub->address - stub->vaddr + entry->got, address);
}

/* How many different functions have the name. An IFUNC stands for several. */
static size_t count_functions(struct module *module, struct text name, uint64_t *vaddr)
{
    struct index_symbol symbol;
    struct error ignored;
    size_t count = 0;

    for (size_t i = 0;
         count < 2 && module_symbol_named(module, name, i, &symbol, &ignored) && symbol.name.data;
         i++) {
        if (symbol.type == SYMBOL_OBJECT || (count && symbol.vaddr == *vaddr))
            continue;

        count += symbol.type == SYMBOL_IFUNC ? 2 : 1;
        *vaddr = symbol.vaddr;
    }
    return count;
}

/* Nearly every stub bears the name of the frame's own function, and then no slot need be read. */
static bool names_callee(struct text stub, const struct code_address *callee, uint64_t *address)
{
    struct text name = text_head(stub, text_find(stub, "@plt"));
    uint64_t inside = lookup_byte(callee->vaddr, callee->is_return_address);
    struct index_symbol symbol;
    struct error ignored;

    for (size_t i = 0;
         module_symbol_named(callee->module, name, i, &symbol, &ignored) && symbol.name.data; i++) {
        if (symbol.type == SYMBOL_FUNCTION && inside - symbol.vaddr < symbol.size) {
            *address = callee->address - callee->vaddr + symbol.vaddr;
            return true;
        }
    }
    return false;
}

enum call_target call_target_at(struct call_targets *targets, const struct code_address *callee,
                                uint64_t *address)
{
    const struct mapped_object *last_object = NULL;
    struct code_address code;
    struct index_symbol symbol;
    struct error ignored;

    for (unsigned stubs = 0; stubs <= MOST_STUBS; stubs++) {
        if ((space_live(targets->space) && !space_mapping_at(targets->space, *address)) ||
            !space_resolve(targets->space, *address, false, &code, &ignored) || !code.module ||
            !module_symbol_at(code.module, code.vaddr, &symbol, &ignored) || !symbol.name.data)
            return TARGET_UNKNOWN;

        if (symbol.type != SYMBOL_PLT)
            return code.vaddr - symbol.vaddr <= FARTHEST_ENTRY ? TARGET_FOUND : TARGET_UNKNOWN;
        if (code.object == last_object)
            return TARGET_NEVER_CALLED;
        if (names_callee(symbol.name, callee, address))
            return TARGET_FOUND;
        if (!follow_stub(targets, &code, address))
            return TARGET_UNKNOWN;
        last_object = code.object;
    }
    return TARGET_UNKNOWN;
}

/* x86-64's `call *slot(%rip)`, as -fno-plt and rustc make it. A writable slot may have changed. */
static bool read_called_slot(struct space *space, const struct code_address *caller,
                             struct span code, uint64_t *address)
{
    const struct elf_layout *layout = module_layout(caller->module);
    const struct elf_segment *constant = layout_find_segment(layout, PT_GNU_RELRO);
    struct cursor cursor = cursor_over(span_from(code, code.size - 6), false);

    if (layout->machine != EM_X86_64 || !constant || cursor_u16(&cursor) != 0x15ff)
        return false;

    uint64_t distance = (uint64_t)sign_extend(cursor_u32(&cursor), 32);

    return caller->vaddr + distance - constant->vaddr < constant->memory_size &&
           read_slot(space, caller->address + distance, address);
}

enum call_target call_target_before(struct call_targets *targets, const struct code_address *caller,
                                    const struct code_address *callee, uint64_t *address)
{
    const struct elf_file *process = space_process_header(targets->space);
    uint8_t bytes[LONGEST_CALL];
    struct span code = {bytes, sizeof bytes};

    if (!space_read(targets->space, caller->address - code.size, bytes, code.size))
        return TARGET_UNKNOWN;

    struct call call =
        call_before(process->arch->machine, process->big_endian, code, caller->address);

    *address = process->is_64 ? call.target : (uint32_t)call.target;
    if (call.kind != CALL_DIRECT && !read_called_slot(targets->space, caller, code, address))
        return TARGET_UNKNOWN;
    return call_target_at(targets, callee, address);
}

enum call_target call_target_named(struct call_targets *targets, const struct code_address *from,
                                   struct text name, const struct code_address *callee,
                                   uint64_t *address)
{
    AUTO_FREE char *stub = must_format("%.*s@plt", TEXT_ARGS(name));
    uint64_t vaddr = 0;

    if (count_functions(from->module, text_of(stub), &vaddr))
        return address_beside(targets->space, from, vaddr, address)
                   ? call_target_at(targets, callee, address)
                   : TARGET_UNKNOWN;

    size_t count = count_functions(from->module, name, &vaddr);
    const struct code_address *owner = count ? from : callee;

    if (count == 0)
        count = count_functions(callee->module, name, &vaddr);
    return count == 1 && address_beside(targets->space, owner, vaddr, address) ? TARGET_FOUND
                                                                               : TARGET_UNKNOWN;
}
