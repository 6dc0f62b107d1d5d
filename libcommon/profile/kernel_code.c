#include "profile/kernel_code.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <time.h>

/* A mapping's `device`. */
enum { HOLDS_NOTHING, HOLDS_MODULE, HOLDS_BPF, HOLDS_TRAMPOLINE };

void kernel_code_deinit(struct kernel_code *code)
{
    recorded_kernel_close(code->kernel);
    mapping_table_deinit(&code->mappings);
    number_map_deinit(&code->file_by_serial);
    free(code->anchor);
    free(code->build_id);
}

static void add_serial(struct kernel_code *code, struct mapping mapping, unsigned contents)
{
    mapping.device = contents;
    mapping.inode = ++code->serials;
    mapping_table_add(&code->mappings, mapping);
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
    code->kernel = recorded_kernel_open(recording);

    struct code_file image = {KERNEL_MAPPING_NAME, recording->build_id, .kind = CODE_KERNEL};

    image.failure = recorded_kernel_failure(code->kernel, &image.is_refused);
    code->image_file = locations_add_file(code->locations, image, 0);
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

/* Where x86 and arm64 enter the kernel from code that made no call. */
static bool is_interrupt_entry(struct text name)
{
    return text_starts_with(name, "asm_sysvec_") || text_starts_with(name, "asm_exc_") ||
           text_is(name, "asm_common_interrupt") ||
           (text_starts_with(name, "el1h_64_") && !text_ends_with(name, "_handler"));
}

static bool find_name(struct kernel_code *code, const struct mapping *mapping, uint64_t address,
                      struct kernel_name *name)
{
    if (!mapping || mapping->device == HOLDS_MODULE)
        return recorded_kernel_name(code->kernel, mapping, address, name);

    name->resolution.symbol = (struct index_symbol){mapping->name, .vaddr = mapping->start};
    name->resolution.frame_count = 0;
    name->number = address;
    name->is_vaddr = false;
    return true;
}

static __attribute__((noinline)) void name_location(struct kernel_code *code,
                                                    const struct mapping *mapping, uint32_t number)
{
    struct code_location *location = &code->locations->items[number];
    struct code_file *file = &code->locations->files.items[location->file];
    struct kernel_name name = {0};

    if (find_name(code, mapping, location->number - !location->is_exact, &name)) {
        location->number = name.number + !location->is_exact;
        location->is_vaddr = name.is_vaddr;
        location->is_interrupt = is_interrupt_entry(name.resolution.symbol.name);
        locations_set_name(code->locations, number, &name.resolution);
    } else if (mapping && !file->failure) {
        AUTO_FREE char *failure =
            must_format("%s: some of this module's code has no name; give its .ko by --search, "
                        "or that boot's /proc/kallsyms by --kallsyms",
                        file->path);

        file->failure = locations_keep(code->locations, text_of(failure)).data;
    }
    resolution_deinit(&name.resolution);
}

uint32_t kernel_code_locate(struct kernel_code *code, uint64_t address, bool is_exact)
{
    const struct mapping *mapping = mapping_table_find(&code->mappings, address - !is_exact);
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
