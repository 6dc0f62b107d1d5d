/* Where thread-local variables lie. */
#include "inspect/peek.h"
#include "inspect/value_global.h"

#define MOST_LIBRARIES 65536

/* The words of a struct link_map. */
enum { LINK_DYNAMIC = 2, LINK_NEXT };

static uint64_t align_up(uint64_t number, uint64_t alignment)
{
    return alignment > 1 ? (number + alignment - 1) & -alignment : number;
}

static uint64_t symbol_address(struct space *space, const char *name)
{
    struct error ignored;
    uint64_t address;
    uint64_t size;

    return global_find_symbol(space, text_of(name), &address, &size, &ignored) ? address : 0;
}

/*
 * glibc gives a library that it loads at the start one distance from every thread pointer. For
 * libthread_db, it says where a link map keeps that. One that dlopen() loaded has 0, -1 or -2.
 */
static uint64_t library_distance(struct space *space, uint64_t dynamic)
{
    uint64_t field = symbol_address(space, "_thread_db_link_map_l_tls_offset");
    uint64_t debug = field ? symbol_address(space, "_r_debug") : 0;
    uint64_t link = debug ? peek_word(space, debug, 1) : 0;

    for (unsigned i = 0; link && i < MOST_LIBRARIES; i++) {
        if (peek_word(space, link, LINK_DYNAMIC) == dynamic) {
            uint64_t distance = peek_word(space, link + peek_number(space, field + 8, 4), 0);

            return distance <= INT32_MAX ? distance : 0;
        }
        link = peek_word(space, link, LINK_NEXT);
    }
    return 0;
}

/* From the thread pointer to the object's block. The ABI alone places the program's. */
static bool find_block(const struct value_frame *frame, uint64_t *from_pointer)
{
    const struct value_abi *abi = frame->reader->abi;
    const struct elf_layout *layout = module_layout(frame->code.module);
    const struct elf_segment *block = layout_find_segment(layout, PT_TLS);
    const struct elf_segment *dynamic = layout_find_segment(layout, PT_DYNAMIC);
    struct space *space = frame->reader->space;
    uint64_t distance;

    if (!block)
        return false;

    if (object_is_program(space, frame->code.object))
        distance = align_up(abi->tls_is_below ? block->memory_size : abi->tls_header, block->align);
    else if (!dynamic || !(distance = library_distance(
                               space, frame->code.address - frame->code.vaddr + dynamic->vaddr)))
        return false;

    *from_pointer = abi->tls_is_below ? -distance : distance - abi->tls_bias;
    return true;
}

bool frame_tls_address(const struct value_frame *frame, uint64_t offset, uint64_t *address)
{
    struct debug_object *object = frame->object;
    uint64_t pointer = frame->stack ? frame->stack->thread.thread_pointer : 0;

    if (pointer && !object->has_sought_tls) {
        object->has_sought_tls = true;
        object->has_tls = find_block(frame, &object->tls_from_pointer);
    }

    *address = pointer + object->tls_from_pointer + offset;
    return (pointer && object->has_tls) ||
           reader_fail(frame->reader, "it is thread-local, and its place is not known");
}
