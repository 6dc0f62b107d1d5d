/* Member offsets from BTF, which libbpf checks very little. */
#include "fuzz.h"
#include "kernel/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {
        "task_struct.thread.fsbase", "task_struct.usage.counter", "task_struct.ranges[3].end",
        "task_struct.in_iowait",     "task_struct.parent.pid",    "atomic_t.missing",
    };
    struct error error;
    AUTO_TYPES struct type_source *source = btf_types_open((struct span){data, size}, &error);
    uint64_t offset;

    for (size_t i = 0; source && i < COUNT_OF(paths); i++)
        member_offset(source, text_of(paths[i]), i == 0, &offset, &error);
    return 0;
}
