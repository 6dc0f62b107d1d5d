#include "profile/stack_faults.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/setting.h"
#include "base/short_name.h"

#define LARGEST_COPY 65528
#define LONGEST_SHOWN_NAME 80

static const struct {
    const char *name;
    const char *before, *after; /* the place goes between them, if there is an `after` */
} words[FAULT_COUNT] = {
    [FAULT_COPY_TOO_SMALL] = {"copy_too_small", "outgrow perf's copy of the stack"},
    [FAULT_NOT_COPIED] = {"not_copied",
                          "are cut because the kernel could not copy the stack, as while a page of "
                          "it is being faulted in"},
    [FAULT_NO_FILE] = {"no_file", "are cut in ", ", whose file is missing or was refused"},
    [FAULT_NO_RULE] = {"no_rule", "are cut in ",
                       ", which has no unwind rules and no frame pointer there; assembly needs "
                       ".cfi directives, and C -fasynchronous-unwind-tables"},
    [FAULT_DAMAGED] = {"damaged", "are cut in ",
                       ", where the unwind rules lead to no caller; they may be wrong, or the "
                       "stack was being switched"},
    [FAULT_NO_FRAME_POINTER] = {"no_frame_pointer", "are cut in ",
                                ", which keeps no frame pointer there; build with "
                                "-fno-omit-frame-pointer, or record with --call-graph dwarf"},
    [FAULT_MAX_STACK] = {"max_stack", "are deeper than the kernel follows; raise the sysctl "
                                      "kernel.perf_event_max_stack"},
    [FAULT_LBR_DEPTH] = {"lbr_depth", "go back further than the processor's branch records; record "
                                      "with --call-graph dwarf"},
    [FAULT_NO_USER_PART] = {"no_user_part", "have no user frames: the process was starting or "
                                            "ending, or only the kernel's were recorded"},
    [FAULT_LOST_CALLER] = {"lost_caller", "may lack a caller of ",
                           ", which keeps no frame pointer there; record with --call-graph dwarf"},
    [FAULT_UNPROVEN_CALLER] = {"unproven_caller", "may lack a caller of ",
                               ", which was passed by its frame pointer for want of unwind rules"},
    [FAULT_SKID] = {"skid", "may lack a caller: the processor had left the sampled function when "
                            "it took the stack"},
    [FAULT_UNEXPLAINED] = {"unexplained", "end in ",
                           ", short of a thread's start; its caller may keep no frame pointer"},
};

const char *stack_fault_name(enum stack_fault cause)
{
    return words[cause].name;
}

void stack_faults_deinit(struct stack_faults *faults)
{
    free(faults->items);
    number_map_deinit(&faults->by_cause);
    *faults = (struct stack_faults){0};
}

void stack_faults_add(struct stack_faults *faults, const struct locations *locations,
                      const struct sample *sample)
{
    enum stack_fault cause = sample->cut ? sample->cut : sample->gap;
    size_t last = 0;

    while (last + 1 < sample->frame_count && (sample->cut || !sample->frames[last + 1].follows_gap))
        last++;

    uint32_t location = sample->cut && sample->outer_count ? sample->outer[sample->outer_count - 1]
                                                           : sample->frames[last].location;
    uint64_t file = words[cause].after ? locations->items[location].file : 0;
    uint64_t position = number_map_get(&faults->by_cause, file << 8 | cause);

    if (!position) {
        *ARRAY_PUSH(faults) = (struct fault_count){0, cause, location};
        position = faults->count;
        number_map_put(&faults->by_cause, file << 8 | cause, position);
    }
    faults->items[position - 1].samples++;
}

static int compare_counts(const void *left, const void *right)
{
    const struct fault_count *a = left;
    const struct fault_count *b = right;

    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    if (a->cause != b->cause)
        return a->cause < b->cause ? -1 : 1;
    return (a->location > b->location) - (a->location < b->location);
}

void stack_faults_sort(struct stack_faults *faults)
{
    if (faults->count)
        qsort(faults->items, faults->count, sizeof *faults->items, compare_counts);
}

static void add_place(const struct locations *locations, uint32_t number, struct buffer *out)
{
    const struct code_location *location = &locations->items[number];
    const struct code_file *file = &locations->files.items[location->file];
    struct text name = location_symbol(locations, location).name;

    buffer_add_string(out, file->path && file->kind != CODE_JIT ? path_name(file->path)
                           : file->kind == CODE_JIT             ? "generated code"
                                                                : "unknown code");

    name = name.size ? text_head(demangle_short(name), LONGEST_SHOWN_NAME) : name;
    if (name.size)
        buffer_format(out, " (as in %.*s)", TEXT_ARGS(name));
}

void stack_faults_describe(const struct stack_faults *faults, size_t position,
                           const struct locations *locations, struct buffer *out)
{
    const struct fault_count *count = &faults->items[position];

    buffer_add_string(out, words[count->cause].before);
    if (words[count->cause].after) {
        add_place(locations, count->location, out);
        buffer_add_string(out, words[count->cause].after);
    }

    if (count->cause == FAULT_NO_FILE)
        buffer_format(out, "; give it by %s", setting_name(SETTING_SEARCH));
    if (count->cause == FAULT_COPY_TOO_SMALL && faults->copy_size < LARGEST_COPY)
        buffer_format(out, "; record with --call-graph dwarf,%zu",
                      MIN_OF(4 * faults->copy_size, LARGEST_COPY));
    else if (count->cause == FAULT_COPY_TOO_SMALL)
        buffer_add_string(out,
                          ", which cannot be larger; frame pointers and -g have no such limit");
}
