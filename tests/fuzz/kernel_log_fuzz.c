/* Kernel logs, and typed places. What they name ends up in paths, so it must be harmless there. */
#include "base/line_reader.h"
#include "fuzz.h"
#include "kernel/image.h"
#include "kernel/system.h"
#include "logs/kernel_boots.h"
#include "logs/kernel_code.h"
#include "logs/kernel_line.h"
#include "logs/kernel_wrap.h"

static void check_query(const struct kernel_query *query)
{
    FUZZ_REQUIRE(query->has_address || query->name.size);
    FUZZ_REQUIRE(!query->module.data || kernel_module_name_is_valid(query->module));
}

static void read_line(struct kernel_trace *context, struct text line)
{
    const char *end = line.data;
    struct kernel_query query;
    struct kernel_frames frames = {0};
    struct oops_code code;
    struct error error;

    FUZZ_REQUIRE(!oops_code_parse(line, 0, &code) || code.fault < code.size);
    kernel_line_wrap(text_head(line, line.size / 2),
                     kernel_unquoted(text_skip(line, line.size / 2)));

    if (query_parse(line, &query, &error))
        check_query(&query);
    kernel_line_frames(context, line, &frames);

    for (size_t i = 0; i < frames.count; i++) {
        struct text text = frames.items[i].text;

        check_query(&frames.items[i].query);
        FUZZ_REQUIRE(text.size && text.data >= end);
        end = text.data + text.size;
    }
    FUZZ_REQUIRE(end <= line.data + line.size);
    free(frames.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(log_boots_deinit) struct log_boots boots = {0};
    struct kernel_trace context = {0};
    struct line line;

    line_reader_init_memory(&reader, (struct span){data, size}, "input");

    while (line_reader_next(&reader, &line)) {
        /* A copy of its own lets the sanitizer see a read outside the line. */
        AUTO_FREE char *copy = memcpy(must_alloc(line.text.size), line.text.data, line.text.size);
        struct text text = {copy, line.text.size};

        read_line(&context, text);
        log_boots_scan(&boots, text, reader.number);
    }

    for (size_t i = 0; i < boots.count; i++) {
        const struct log_boot *boot = &boots.items[i];

        FUZZ_REQUIRE(!boot->release || kernel_release_is_valid(text_of(boot->release)));
        FUZZ_REQUIRE(i == 0 || boot[-1].first_line < boot->first_line);
    }
    return 0;
}
