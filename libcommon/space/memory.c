/* Reading a space's memory, from wherever it has been kept. */
#include "base/sort.h"
#include "space/state.h"

static size_t copy_start(struct span from, void *bytes, size_t size)
{
    size = MIN_OF(size, from.size);
    if (size)
        memcpy(bytes, from.data, size);
    return size;
}

static struct span copied_from(const struct space *space, uint64_t address)
{
    const struct copied_memory *copies = space->copies.items;
    size_t count = count_keys_up_to(copies, space->copies.count, sizeof *copies, address);

    if (count == 0)
        return (struct span){0};
    return span_from(buffer_span(&copies[count - 1].bytes), address - copies[count - 1].address);
}

/* Cores and profiles leave out code and constants, which are as the file has them. */
static struct span unwritten_from(struct space *space, uint64_t address)
{
    struct location location;
    struct error ignored;

    if (!space_locate(space, address, &location, &ignored) ||
        layout_segment_at(location.object->layout, location.vaddr)->flags & PF_W)
        return (struct span){0};

    const struct elf_file *file = object_runtime_file(location.object);
    struct span bytes = file ? elf_bytes_from(file, location.vaddr) : (struct span){0};

    bytes.size = MIN_OF(bytes.size, location.limit - address);
    return bytes;
}

static size_t read_some(struct space *space, uint64_t address, void *bytes, size_t size)
{
    size_t got = copy_start(copied_from(space, address), bytes, size);

    if (!got && space->view.core)
        got = copy_start(core_memory_from(space->view.core, address), bytes, size);
    if (!got && space->view.live && live_read_memory(space->view.live, address, bytes, size))
        got = size;
    return got ? got : copy_start(unwritten_from(space, address), bytes, size);
}

bool space_read(struct space *space, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0, got; done < size; done += got) {
        got = read_some(space, address + done, (char *)bytes + done, size - done);
        if (got == 0)
            return false;
    }
    return true;
}
