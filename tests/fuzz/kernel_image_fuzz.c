/* bzImage, arm64's Image, and zboot. */
#include "fuzz.h"
#include "kernel/image.h"
#include "kernel/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(kernel_image_deinit) struct kernel_image image = {0};
    struct span bytes = {data, size};
    struct error error;
    uint64_t offset;

    if (!kernel_image_unpack(&image, bytes, "input", &error))
        return 0;

    struct text release = kernel_image_release(&image);

    FUZZ_REQUIRE(kernel_image_recognise(bytes));
    FUZZ_REQUIRE(!release.data || kernel_release_is_valid(release));
    FUZZ_REQUIRE(btf_search(image.bytes).size <= image.bytes.size);
    FUZZ_REQUIRE(!kernel_image_stext_offset(&image, &offset) || offset <= UINT32_MAX);
    return 0;
}
