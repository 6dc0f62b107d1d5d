/* Any bytes through the log filter. Frames that name "exe" are resolved in this program. */
#include "fuzz.h"
#include "logs/filter.h"

/* Paths in the input lead nowhere. */
static const struct settings settings = {.root = "/dev/null", .offline = true, .no_cache = true};

static struct module *open_self(void)
{
    static struct context context;
    static struct module *self;
    struct error error;

    context.settings = settings;
    if (!self)
        self = module_open(&context, &(struct module_origin){.path = "/proc/self/exe"}, &error);
    FUZZ_REQUIRE(self);
    return self;
}

static bool has(struct text text, const char *part)
{
    return text_find(text, part) < text.size;
}

static bool may_hold_bare_address(struct text log)
{
    for (size_t i = 0; i + 1 < log.size; i++) {
        if (log.data[i] == '0' && (log.data[i + 1] | 0x20) == 'x' &&
            (i == 0 || (log.data[i - 1] != '+' && log.data[i - 1] != '[')))
            return true;
    }
    return false;
}

static bool is_subsequence(struct text small, struct text large)
{
    size_t matched = 0;

    for (size_t i = 0; i < large.size && matched < small.size; i++)
        matched += large.data[i] == small.data[matched];
    return matched == small.size;
}

static void ignore(enum log_message kind, const struct error *message)
{
    (void)kind;
    (void)message;
}

static void filter_all(struct span input, struct module *file, struct buffer *read,
                       struct buffer *written)
{
    CLEANUP(context_deinit) struct context context = {settings};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(line_reader_deinit) struct line_reader again;
    CLEANUP(log_filter_deinit)
    struct log_filter filter = {.resolver.objects = {&context, NULL, file},
                                .kernel.decoder = {{&context}, .say = ignore},
                                .out = written};
    struct line line;

    line_reader_init_memory(&reader, input, "log");
    line_reader_init_memory(&again, input, "log");
    read->size = written->size = 0;

    log_filter_run(&filter, &reader);
    while (line_reader_next(&again, &line))
        buffer_add_text(read, line.raw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer read = {0};
    CLEANUP(buffer_deinit) struct buffer written = {0};

    /* With no file to be found, only a symbol in markup can change. */
    filter_all((struct span){data, size}, NULL, &read, &written);

    struct text log = buffer_text(&read);

    /* An escape or a terminal code may hide the very words that are looked for here. */
    bool is_plain = !has(log, "\033") && !has(log, "\\");

    FUZZ_REQUIRE(!is_plain || has(log, "{{{symbol:") || text_equal(log, buffer_text(&written)));

    /* Otherwise the filter only adds, except to the forms that it replaces. */
    filter_all((struct span){data, size}, open_self(), &read, &written);
    log = buffer_text(&read);

    FUZZ_REQUIRE(!is_plain || has(log, "{{{") || has(log, "[unknown]") ||
                 may_hold_bare_address(log) || is_subsequence(log, buffer_text(&written)));
    return 0;
}
