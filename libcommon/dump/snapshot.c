/* The files of /proc and /sys that a snapshot has, made from a dump. */
#include <inttypes.h>

#include "base/escape.h"
#include "dump/state.h"
#include "kernel/snapshot.h"

static void save_text(struct snapshot *snapshot, const char *path, struct buffer *text)
{
    snapshot_write(snapshot, path, buffer_span(text));
    text->size = 0;
}

static void save_build_id(struct snapshot *snapshot, const char *path, const char *build_id)
{
    CLEANUP(buffer_deinit) struct buffer note = {0};
    size_t size = text_of(build_id).size / 2;
    uint32_t header[] = {htole32(sizeof "GNU"), htole32((uint32_t)size), htole32(NT_GNU_BUILD_ID)};

    buffer_add(&note, header, sizeof header);
    buffer_add(&note, "GNU", sizeof "GNU");
    for (size_t i = 0; i < size; i++)
        buffer_add_char(&note, (char)(hex_digit_value(build_id[2 * i]) * 16 +
                                      hex_digit_value(build_id[2 * i + 1])));

    if (size)
        save_text(snapshot, path, &note);
}

static void save_modules(struct snapshot *snapshot, const struct dump *dump)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};

    for (size_t i = 0; i < dump->modules.count; i++) {
        const struct loaded_module *module =
            &dump->kernel->modules.loaded.items[dump->modules.items[i].loaded];
        AUTO_FREE char *notes = must_format(MODULE_NOTES_FORMAT, module->name);

        buffer_format(&list, "%s %" PRIu64 " 0 - %s 0x%" PRIx64 "\n", module->name, module->size,
                      module->loading ? "Loading" : "Live", module->base);
        save_build_id(snapshot, notes, module->build_id);
    }
    save_text(snapshot, MODULES_PATH, &list);
}

static void save_dump(struct snapshot *snapshot, void *argument)
{
    struct dump *dump = argument;
    const struct kallsyms *table = kernel_table(dump->kernel, NULL);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct error ignored;

    buffer_format(&text, "%s\n", dump->release);
    save_text(snapshot, RELEASE_PATH, &text);
    save_build_id(snapshot, KERNEL_NOTES_PATH, dump->build_id);
    save_modules(snapshot, dump);
    if (dump_read_btf(dump, &text, &ignored))
        save_text(snapshot, KERNEL_BTF_PATH, &text);

    for (size_t i = 0; i < table->count; i++) {
        const struct ksym *symbol = &table->items[i];

        buffer_format(&text, "%016" PRIx64 " %c ", symbol->address, symbol->is_code ? 't' : 'd');
        escape_text(&text, symbol->name);
        if (symbol->module)
            buffer_format(&text, "\t[%s]", symbol->module);
        buffer_add_char(&text, '\n');
    }
    save_text(snapshot, KALLSYMS_PATH, &text);
}

bool dump_save_snapshot(struct kernel *kernel, const char *directory, bool *is_complete,
                        struct error *error)
{
    struct dump *dump = dump_of_kernel(kernel);

    if (!kernel_table(kernel, error) ||
        !snapshot_make(&(struct snapshot){.directory = directory}, save_dump, dump, error))
        return false;

    *is_complete = dump_read_modules(dump, error);
    return true;
}