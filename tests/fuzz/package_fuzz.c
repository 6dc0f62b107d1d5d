/* All of elf-verify on one operand: a package, an ELF file or a kernel image. */
#include <sys/mman.h>

#include "base/runtime.h"
#include "fuzz.h"
#include "package/verify.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};
    AUTO_CLOSE int descriptor = memfd_create("input", MFD_CLOEXEC);
    CLEANUP(context_deinit) struct context context = {0};
    struct verify_settings settings = {
        .context = &context,
        .required = ~0U,
        .requires_frame_pointers = true,
        .checks_sources = true,
        .min_coverage = 100,
        .max_unpacked = 4 << 20,
    };
    CLEANUP(set_deinit) struct package_set set = {&settings};

    FUZZ_REQUIRE(file_write_all(descriptor, data, size));
    *ARRAY_PUSH(&names) = must_format("/proc/self/fd/%d", descriptor);

    runtime_current()->jobs = 1;
    verify_operands(&set, &names);

    for (size_t i = 0; i < set.members.count; i++)
        FUZZ_REQUIRE(set.members.items[i]->path || set.members.items[i]->package);
    return 0;
}
