#include "dump/dump.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/sort.h"
#include "dump/printk.h"
#include "dump/step.h"
#include "dump/vmcoreinfo.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "space/core_file.h"

bool dump_recognise(const char *path)
{
    uint8_t start[KERNEL_DUMP_START_SIZE];
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, &ignored);
    ssize_t size = descriptor < 0 ? -1 : pread(descriptor, start, sizeof start, 0);

    if (size <= 0 || compression_detect((struct span){start, (size_t)size}) == COMPRESSION_NONE)
        return size > 0 && starts_kernel_dump((struct span){start, (size_t)size});

    struct decompressor *packed = decompressor_open_descriptor(descriptor, NULL);
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};

    decompressor_append(packed, sizeof start, &unpacked, &ignored);
    decompressor_close(packed);
    return starts_kernel_dump(buffer_span(&unpacked));
}

/* The dump as the kernel's source */

static bool read_table(struct kernel *kernel, struct kallsyms *table, struct error *error)
{
    struct dump *dump = dump_of_kernel(kernel);
    const struct kallsyms *own = dump_symbols(dump, error);

    if (!own)
        return false;

    dump_add_module_symbols(dump, table);
    kallsyms_finish(table);

    /* The image's go in between, which leaves little to sort. Their names stay the dump's. */
    size_t below = count_keys_up_to(table->items, table->count, sizeof *table->items, dump->stext);

    table->items = array_reserve(table->items, &table->capacity, table->count + own->count,
                                 sizeof *table->items);
    memmove(table->items + below + own->count, table->items + below,
            (table->count - below) * sizeof *table->items);
    memcpy(table->items + below, own->items, own->count * sizeof *own->items);
    table->count += own->count;
    table->anchor = own->anchor;
    table->anchor_address = own->anchor_address;
    kallsyms_finish(table);

    kernel->prefers_listed_names = own == &dump->kallsyms;
    return true;
}

static void read_modules(struct kernel *kernel)
{
    dump_read_modules(dump_of_kernel(kernel), NULL);
}

static bool read_memory(struct kernel *kernel, uint64_t address, void *bytes, size_t size,
                        struct error *error)
{
    struct dump_memory *memory = &dump_of_kernel(kernel)->memory;

    if (dump_read(memory, address, bytes, size))
        return true;

    dump_explain_failure(memory, error);
    return false;
}

static bool read_btf(struct kernel *kernel, struct buffer *bytes, struct error *error)
{
    return dump_read_btf(dump_of_kernel(kernel), bytes, error);
}

static void close_dump(void *state)
{
    struct dump *dump = state;

    for (size_t i = 0; i < dump->generated.count; i++)
        free(dump->generated.items[i].name);

    type_source_close_pointee(&dump->types);
    kallsyms_deinit(&dump->kallsyms);
    kallsyms_deinit(&dump->vmlinux_symbols);
    dump_memory_deinit(&dump->memory);
    free(dump->generated.items);
    free(dump->modules.items);
    free(dump->report.message);
    free(dump->report.shortfall);
    free(dump->release);
    free(dump->build_id);
    free(dump->path);
    free(dump);
}

static const struct kernel_source source = {
    .read_table = read_table,
    .read_modules = read_modules,
    .read_memory = read_memory,
    .read_btf = read_btf,
    .close = close_dump,
};

struct dump *dump_of_kernel(const struct kernel *kernel)
{
    return kernel && kernel->source == &source ? kernel->source_state : NULL;
}

/* Opening */

static bool is_asked_for(const struct dump *dump, const struct kernel_request *asked)
{
    if (asked->build_id && dump->build_id)
        return build_id_matches(asked->build_id, dump->build_id);
    return !asked->release || strcmp(asked->release, dump->release) == 0;
}

bool dump_serves(const struct kernel *kernel, const struct kernel_request *request)
{
    return is_asked_for(dump_of_kernel(kernel), request) &&
           (!request->has_slide || request->slide == kernel->request.slide);
}

static bool identify(struct dump *dump, const struct kernel_request *asked, struct error *error)
{
    if (!dump_memory_open(&dump->memory, dump->path, error))
        return false;

    struct text info = dump->memory.info;
    struct text release = vmcoreinfo_text(info, "OSRELEASE");

    if (!kernel_release_is_valid(release) ||
        !vmcoreinfo_number(info, "SYMBOL(_stext)", &dump->stext))
        return FAIL(error, "%s: its VMCOREINFO is damaged: it has no release, or no _stext",
                    dump->path);

    vmcoreinfo_number(info, "KERNELOFFSET", &dump->slide);
    dump->report.release = dump->release = text_copy(release);
    dump->build_id = kernel_build_id_parse(vmcoreinfo_text(info, "BUILD-ID"));

    if (is_asked_for(dump, asked))
        return true;

    error_set(error, KERNEL_OTHER_RELEASE,
              "%s: is a dump of %s, and the log is from another kernel", dump->path, dump->release);
    return false;
}

static struct kernel *open_kernel(const char *path, const struct kernel_request *asked,
                                  struct error *error)
{
    struct dump *dump = must_calloc(1, sizeof *dump);

    dump->path = must_strdup(path);
    if (!identify(dump, asked, error)) {
        close_dump(dump);
        return NULL;
    }

    /* A log may be of another boot than the dump. */
    struct kernel_request request = {
        asked->context,           asked->image,
        .has_slide = true,        .slide = asked->has_slide ? asked->slide : dump->slide,
        .release = dump->release, .build_id = dump->build_id,
        .dump = dump->path};
    AUTO_KERNEL struct kernel *kernel = dump->kernel = kernel_create(&request);

    kernel->source = &source;
    kernel->source_state = dump;
    kernel->table_shift = request.slide - dump->slide;
    kernel->machine = dump->memory.file.machine;

    if (!kernel_open_named_files(kernel, error))
        return NULL;

    kernel->image_is_proven = dump->build_id && (!asked->image || kernel->named_image.build_id);
    return take_pointer(&kernel);
}

struct kernel *dump_open_kernel(const char *path, const struct kernel_request *request,
                                struct error *error)
{
    struct kernel *kernel = open_kernel(path, request, error);

    if (kernel)
        dump_of_kernel(kernel)->readers = &dump_debug_readers;
    return kernel;
}

struct space *dump_open_space(struct context *context, const char *path, const char *image,
                              struct error *error)
{
    AUTO_KERNEL struct kernel *kernel =
        dump_open_kernel(path, &(struct kernel_request){context, image}, error);

    if (!kernel || (image && !kernel_check_symbols(kernel, error)))
        return NULL;
    return kernel_into_space(take_pointer(&kernel), dump_read_stacks);
}

const struct dump_report *dump_report(const struct space *space)
{
    const struct dump *dump = dump_of_kernel(kernel_of_space(space));

    return dump ? &dump->report : NULL;
}

bool dump_log(struct kernel *kernel, struct buffer *log, struct error *error)
{
    return dump_read_log(&dump_of_kernel(kernel)->memory, log, error);
}

bool dump_identify(struct context *context, const char *path, struct loaded_modules *objects,
                   struct error *error)
{
    AUTO_KERNEL struct kernel *kernel = open_kernel(path, &(struct kernel_request){context}, error);

    if (!kernel)
        return false;

    struct dump *dump = dump_of_kernel(kernel);
    bool is_whole = dump_read_modules(dump, error);
    uint64_t notes = dump_optional_symbol(dump, "__start_notes");
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    /* Before Linux 5.14, VMCOREINFO does not have it. */
    if (!dump->build_id && notes &&
        dump_read_table(&dump->memory, notes, dump_optional_symbol(dump, "__stop_notes") - notes,
                        &bytes))
        dump->build_id =
            build_id_of_bytes(notes_find(buffer_span(&bytes), false, 4, "GNU", NT_GNU_BUILD_ID));

    loaded_modules_add(objects, text_of("kernel"), dump->stext, 0, dump->build_id);

    for (size_t i = 0; i < dump->modules.count; i++) {
        const struct dump_module *module = &dump->modules.items[i];
        const struct loaded_module *loaded = &kernel->modules.loaded.items[module->loaded];

        loaded_modules_add(objects, text_of(loaded->name), loaded->base, loaded->size,
                           loaded->build_id);
    }
    return is_whole;
}
