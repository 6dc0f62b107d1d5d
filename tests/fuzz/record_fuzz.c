/* A record that is read comes out of being written and read again as it was. */
#include "fuzz.h"
#include "package/record.h"

static bool parse(struct record *record, struct span bytes)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;

    line_reader_init_memory(&reader, bytes, "input");
    return record_read(record, &reader, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(record_deinit) struct record first = {0};
    CLEANUP(record_deinit) struct record second = {0};
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(buffer_deinit) struct buffer written = {0};

    if (!parse(&first, (struct span){data, size}))
        return 0;

    record_write(&first, &written);
    FUZZ_REQUIRE(parse(&second, buffer_span(&written)));

    record_compare(&first, &second, &findings);
    record_compare(&second, &first, &findings);
    FUZZ_REQUIRE(findings.count == 0);

    /* The first entry, at least, is now of another size. */
    for (size_t i = 0; i < second.count; i++)
        second.items[i].size = first.items[0].size + 1;

    record_compare(&first, &second, &findings);
    FUZZ_REQUIRE(first.count == 0 || findings.count > 0);
    return 0;
}
