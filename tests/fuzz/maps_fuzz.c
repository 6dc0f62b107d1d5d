/* Saved maps, and the biases that come of them. Each line is also tried as a frame. */
#include "logs/frame_line.h"
#include "space_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame_line frame;

    for (struct text rest = {(const char *)data, size}; rest.size;) {
        if (!frame_line_parse(text_take_field(&rest, '\n'), &frame))
            FUZZ_REQUIRE((frame.build_id[0] != '\0') != (frame.path.size > 0));
    }

    fuzz_space(data, size, false);
    return 0;
}
