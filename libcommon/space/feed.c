/* How a source says what is in its space. */
#include "base/sort.h"
#include "space/state.h"

void space_set_source(struct space *space, struct space_source source)
{
    space->source = source;
}

const struct space_source *space_source_of(const struct space *space)
{
    return &space->source;
}

void space_set_machine(struct space *space, uint16_t machine)
{
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         htole16(ET_CORE),
                         htole16(machine),
                         htole32(EV_CURRENT)};
    struct buffer bytes = {0};
    struct error ignored;

    buffer_add(&bytes, &header, sizeof header);
    elf_file_close(space->program);
    space->program = elf_file_open_buffer(&bytes, space->name, &ignored);
}

struct witness *space_witness(struct space *space)
{
    return &space->objects->witness;
}

void space_set_executable(struct space *space, const char *path)
{
    space->objects->executable = path;
}

void space_add_mapping(struct space *space, struct mapping mapping)
{
    mapping_table_add(&space->mappings, mapping);
    space->generation = ++space->context->rounds;
}

void space_remove_mappings(struct space *space, uint64_t start, uint64_t limit)
{
    if (mapping_table_cut(&space->mappings, start, limit))
        space->generation = ++space->context->rounds;
}

void space_replace_mappings(struct space *space, struct mapping_table mappings)
{
    space_forget_regions(space);
    mapping_table_deinit(&space->mappings);
    space->mappings = mappings;
    space->generation = ++space->context->rounds;
}

void space_copy_mappings(struct space *space, const struct space *from)
{
    space_replace_mappings(space, mapping_table_copy(&from->mappings));
}

void space_add_memory(struct space *space, uint64_t address, struct buffer *bytes)
{
    struct copied_memory *copies = space->copies.items;
    size_t position = count_keys_up_to(copies, space->copies.count, sizeof *copies, address);

    /* Where copies overlap, the newest is right. */
    for (size_t i = position - MIN_OF(position, 2);
         i < space->copies.count && copies[i].address < address + bytes->size; i++) {
        uint64_t start = MAX_OF(address, copies[i].address);
        uint64_t end = MIN_OF(address + bytes->size, copies[i].address + copies[i].bytes.size);

        if (start < end)
            memcpy(copies[i].bytes.data + (start - copies[i].address),
                   bytes->data + (start - address), end - start);
    }

    (void)ARRAY_PUSH(&space->copies);
    copies = space->copies.items;
    memmove(copies + position + 1, copies + position,
            (space->copies.count - 1 - position) * sizeof *copies);

    copies[position] = (struct copied_memory){address, *bytes};
    *bytes = (struct buffer){0};
}
