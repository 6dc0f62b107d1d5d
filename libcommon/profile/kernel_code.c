#include "profile/kernel_code.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <time.h>

#include "base/setting.h"
#include "kernel/entry_points.h"

/* A mapping's `device`. */
enum { HOLDS_NOTHING, HOLDS_MODULE, HOLDS_BPF, HOLDS_TRAMPOLINE };

void kernel_code_deinit(struct kernel_code *code)
{
    kernel_close(code->kernel);
    mapping_table_deinit(&code->mappings);
    number_map_deinit(&code->file_by_serial);
    free(code->anchor);
    free(code->build_id);
}

static void add_serial(struct kernel_code *code, struct mapping mapping, unsigned contents)
{
    mapping.device = contents;
    mapping.inode = ++code->serials;
    mapping.offset = 0;
    mapping_table_add(&code->mappings, mapping);

    if (contents == HOLDS_MODULE && code->kernel)
        kernel_recording_add_module(code->kernel, &mapping);
}

/* The image's name ends in that of a symbol, and its offset is that symbol's address. */
void kernel_code_add_mapping(struct kernel_code *code, struct mapping mapping)
{
    struct text anchor = mapping.name;

    if (!text_take_prefix(&anchor, KERNEL_MAPPING_NAME)) {
        if (mapping.start && (anchor.data[0] == '/' || anchor.data[0] == '['))
            add_serial(code, mapping, HOLDS_MODULE);
    } else if (!code->anchor && !code->kernel) {
        code->anchor = text_copy(anchor.size ? anchor : text_of("_text"));
        code->build_id = mapping.build_id ? must_strdup(mapping.build_id) : NULL;
        code->recording.anchor_address = mapping.offset;
        code->recording.code_size = mapping.limit - mapping.offset;
    }
}

bool kernel_code_add_symbol(struct kernel_code *code, struct cursor body)
{
    struct mapping mapping = {cursor_u64(&body)};

    mapping.limit = mapping.start + cursor_u32(&body);

    bool is_bpf = cursor_u16(&body) == PERF_RECORD_KSYMBOL_TYPE_BPF;
    bool is_removed = cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

    mapping.name = cursor_string(&body);
    if (!body.failed)
        add_serial(code, mapping,
                   is_removed ? HOLDS_NOTHING
                   : is_bpf   ? HOLDS_BPF
                              : HOLDS_TRAMPOLINE);
    return !body.failed;
}

static bool is_of_this_boot(const struct mapped_files *files)
{
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return mapped_files_may_be_local(files) &&
           (time_t)(files->input->saved_ns / 1000000000) > time(NULL) - uptime.tv_sec;
}

static void open_kernel(struct kernel_code *code)
{
    const struct perf_header *header = &code->files->input->header;
    const struct string_list *ids = perf_header_build_ids(header, text_of(KERNEL_MAPPING_NAME));
    struct kernel_recording *recording = &code->recording;

    recording->release = header->release;
    recording->build_id = code->build_id ? code->build_id : ids ? ids->items[0] : NULL;
    recording->anchor = code->anchor ? code->anchor : "_text";
    recording->is_of_this_boot = is_of_this_boot(code->files);

    struct code_file image = {KERNEL_MAPPING_NAME, recording->build_id, .kind = CODE_KERNEL};
    struct error failure;

    code->kernel = kernel_open_recording(recording, &failure, &image.is_refused);
    image.failure = failure.message[0] ? failure.message : NULL;
    code->image_file = locations_add_file(code->locations, image, 0);

    for (const struct mapping *each = mapping_table_from(&code->mappings, 0); each;
         each = mapping_table_from(&code->mappings, each->limit)) {
        if (each->device == HOLDS_MODULE)
            kernel_recording_add_module(code->kernel, each);
    }
}

static uint32_t file_of(struct kernel_code *code, const struct mapping *mapping)
{
    uint64_t known = number_map_get(&code->file_by_serial, mapping->inode);

    if (known)
        return (uint32_t)known - 1;

    const char *path = mapping->device == HOLDS_MODULE ? mapping->name.data
                       : mapping->device == HOLDS_BPF  ? "[bpf]"
                                                       : KERNEL_MAPPING_NAME;
    uint32_t file = locations_add_file(
        code->locations, (struct code_file){path, mapping->build_id, .kind = CODE_KERNEL},
        mapping->inode);

    number_map_put(&code->file_by_serial, mapping->inode, file + 1);
    return file;
}

static __attribute__((noinline)) void name_location(struct kernel_code *code,
                                                    const struct mapping *mapping, uint32_t number)
{
    struct code_location *location = &code->locations->items[number];
    struct code_file *file = &code->locations->files.items[location->file];
    struct resolution *resolution = &code->locations->resolution;
    struct code_address place;
    struct error ignored;

    if (mapping && mapping->device != HOLDS_MODULE) {
        /* A KSYMBOL record is its own name. */
        locations_set_name(code->locations, number,
                           &(struct resolution){{mapping->name, .vaddr = mapping->start}});
    } else if (space_symbolize(kernel_space(code->kernel), location->number, !location->is_exact,
                               &place, resolution, &ignored) &&
               resolution->symbol.name.data && symbol_type_is_code(resolution->symbol.type)) {
        location->number = place.vaddr;
        location->is_vaddr = place.has_vaddr;
        location->is_interrupt = kernel_entry_point(resolution->symbol.name) == ENTRY_INTERRUPT;
        locations_set_name(code->locations, number, resolution);
    } else if (mapping && !file->failure) {
        AUTO_FREE char *failure =
            must_format("%s: some of this module's code has no name; give its .ko by %s, "
                        "or that boot's /proc/kallsyms by %s",
                        file->path, setting_name(SETTING_SEARCH), setting_name(SETTING_KALLSYMS));

        file->failure = locations_keep(code->locations, text_of(failure)).data;
    }
}

uint32_t kernel_code_locate(struct kernel_code *code, uint64_t address, bool is_exact)
{
    const struct mapping *mapping =
        mapping_table_find(&code->mappings, lookup_byte(address, !is_exact));
    bool is_new;

    if (!code->kernel)
        open_kernel(code);
    if (mapping && mapping->device == HOLDS_NOTHING)
        mapping = NULL;

    uint32_t file = mapping ? file_of(code, mapping) : code->image_file;
    uint32_t number = locations_add(code->locations, file, address, is_exact, &is_new);

    if (is_new)
        name_location(code, mapping, number);
    return number;
}
