/* GDB's JIT list. The input is a process's memory from address 0, and starts with the descriptor.
 */
#include "jit_fuzz.h"
#include "space/jit_list.h"
#include "space/space.h"

static bool read_input(void *input, uint64_t address, void *bytes, size_t size)
{
    struct span part = span_part(*(const struct span *)input, address, size);

    if (part.data)
        memcpy(bytes, part.data, size);
    return part.data;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true}};
    struct span input = {data, size};
    AUTO_SPACE struct space *space = space_create(&context, "input");
    CLEANUP(jit_list_deinit) struct jit_list list = {space};
    const struct elf_file owner = {.layout.machine = EM_X86_64, .is_64 = true};

    space_set_source(space, (struct space_source){&input, read_input});
    jit_list_read(&list, &owner, 0);
    ask_about_functions(list.code);

    /* An image that is still on the list keeps its functions. */
    size_t count = list.code ? list.code->functions.count : 0;

    jit_list_clear(&list);
    jit_list_read(&list, &owner, 0);
    FUZZ_REQUIRE(!count || (list.code->functions.count == count && list.code->placed.count));
    return 0;
}
