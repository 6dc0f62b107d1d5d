/* Lines in any encoding, and what is done to a name before it is printed. */
#include "base/demangle.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/line_reader.h"
#include "base/short_name.h"
#include "fuzz.h"

static void require_printable(struct text text)
{
    for (size_t size; text.size; text = text_skip(text, size)) {
        const unsigned char *bytes = (const unsigned char *)text.data;

        size = utf8_character_size(text);
        FUZZ_REQUIRE(size > 0 && bytes[0] >= ' ' && bytes[0] != 0x7f);
        FUZZ_REQUIRE(bytes[0] != 0xc2 || bytes[1] >= 0xa0);
    }
}

static void print_name(struct text name)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    CLEANUP(buffer_deinit) struct buffer object = {0};

    escape_text(&out, name);
    (void)json_add_object(&out, name);

    buffer_add_string(&object, "{\"name\":");
    escape_json(&object, name);
    buffer_add_char(&object, '}');

    FUZZ_REQUIRE(json_add_object(&out, buffer_text(&object)));
    require_printable(buffer_text(&object));
    require_printable(buffer_text(&out));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    struct line line;

    line_reader_init_memory(&reader, (struct span){data, size}, "input");

    while (line_reader_next(&reader, &line)) {
        buffer_add_text(&copy, line.raw);
        print_name(demangle(line.text));
        print_name(demangle_short(line.text));
    }

    if (size && reader.encoding == ENCODING_BYTES)
        FUZZ_REQUIRE(text_equal(buffer_text(&copy), (struct text){(const char *)data, size}));
    return 0;
}
