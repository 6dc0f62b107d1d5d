#include "logs/kernel_log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sort.h"
#include "kernel/entry_points.h"
#include "kernel/system.h"
#include "logs/kernel_code.h"
#include "logs/kernel_wrap.h"
#include "logs/words.h"

#define MOST_WRAPPED_PARTS 64
#define KERNEL_KEYWORDS (KEYWORD_KERNEL | KEYWORD_KERNEL_FACT)

/* One line as the kernel wrote it, from one piece or several. */
struct whole_line {
    struct text text;
    unsigned keywords;
    size_t first, count; /* its pieces */
    struct {
        size_t start;    /* in the whole */
        struct text own; /* in its piece */
    } parts[MOST_WRAPPED_PARTS];
};

void kernel_log_end(struct kernel_log *log)
{
    log->decoder.has_boot = false;
    log_boots_deinit(&log->boots);
    log->scanned_lines = 0;
    log->has_reports = false;
    log->trace = (struct kernel_trace){0};
}

void kernel_log_deinit(struct kernel_log *log)
{
    kernel_decoder_deinit(&log->decoder);
    log_boots_deinit(&log->boots);
    arena_deinit(&log->joined);
    free(log->entries.items);
    free(log->frames.items);
}

/* The kernel's own lines */

static void take_line(struct kernel_log *log, const struct log_batch *batch, size_t first,
                      struct whole_line *line)
{
    const struct log_piece *pieces = batch->pieces.items + first;
    size_t most = MIN_OF(batch->pieces.count - first, MOST_WRAPPED_PARTS);
    CLEANUP(buffer_deinit) struct buffer joined = {0};

    line->text = line->parts[0].own = pieces[0].text;
    line->keywords = pieces[0].keywords;
    line->first = first;
    line->parts[0].start = 0;

    for (line->count = 1; line->count < most; line->count++) {
        const struct log_piece *piece = &pieces[line->count];
        struct text next = kernel_unquoted(piece->text);
        struct text so_far = text_trim(line->text);
        enum wrap wrap = (line->keywords | piece->keywords) & (KERNEL_KEYWORDS | KEYWORD_OFFSET) ||
                                 text_ends_with(so_far, "WARNING:")
                             ? kernel_line_wrap(so_far, next)
                             : WRAP_NONE;

        if (wrap == WRAP_NONE)
            break;
        if (wrap == WRAP_IN_WORD)
            log_drop_suffix(&so_far, "=");

        size_t kept = log_up_to(line->text, so_far).size + so_far.size;

        if (line->count == 1)
            buffer_add_text(&joined, line->text);
        joined.size = kept;
        buffer_add_string(&joined, wrap == WRAP_AT_SPACE ? " " : "");

        line->parts[line->count].start = joined.size;
        line->parts[line->count].own = next;
        buffer_add_text(&joined, next);
        line->text = buffer_text(&joined);
        line->keywords |= piece->keywords | KEYWORD_KERNEL;
    }

    if (line->count > 1)
        line->text = arena_copy(&log->joined, line->text);
}

static size_t part_at(const struct whole_line *line, size_t at)
{
    size_t part = line->count - 1;

    while (line->parts[part].start > at)
        part--;
    return part;
}

/* A note goes at the end of the line, unless that holds many that have lost their newlines. */
static struct kernel_entry *add_entry(struct kernel_log *log, struct log_batch *batch,
                                      const struct whole_line *line, struct text text,
                                      bool is_inline)
{
    size_t start = log_up_to(line->text, text).size;
    size_t last = part_at(line, start + text.size - 1);
    struct text own = line->parts[last].own;
    struct text whole = batch->pieces.items[line->first + last].text;
    struct kernel_entry *entry = ARRAY_PUSH(&log->entries);

    *entry = (struct kernel_entry){
        .piece_number = line->first + last,
        .end = is_inline ? text_skip(own, start + text.size - line->parts[last].start)
                         : text_skip(whole, whole.size),
        .line_number = batch->pieces.items[line->first + part_at(line, start)].line->number,
    };
    entry->end.size = 0;
    return entry;
}

/* Among other text, a high number on a line of its own need not be the kernel's. */
static bool frames_are_in_report(struct kernel_log *log)
{
    for (size_t i = 0; i < log->frames.count; i++) {
        const struct kernel_frame *frame = &log->frames.items[i];

        log->has_reports |= frame->query.name.data || frame->text.data[0] == '[';
    }
    return log->frames.count && (log->has_reports || log->is_expected);
}

static void read_frames(struct kernel_log *log, struct log_batch *batch,
                        const struct whole_line *line)
{
    struct text code = line->text;

    kernel_line_frames(&log->trace, line->text, &log->frames);

    for (size_t i = 0; i < log->frames.count && (i > 0 || frames_are_in_report(log)); i++) {
        const struct kernel_frame *frame = &log->frames.items[i];

        add_entry(log, batch, line, frame->text, log->frames.lost_newlines)->frame = *frame;
        for (size_t part = 0; i == 0 && part < line->count; part++)
            batch->pieces.items[line->first + part].keywords = 0;
    }

    while (log->list_code && log_take_through(&code, "Code: ") && code.size) {
        struct kernel_entry *entry = add_entry(log, batch, line, code, false);

        entry->code = code;
        entry->machine = log->trace.machine;
    }
}

static void scan_batch(struct kernel_log *log, struct log_batch *batch, bool wants_frames)
{
    uint64_t scanned = log->scanned_lines;
    struct whole_line line;

    arena_deinit(&log->joined);
    if (!(batch->keywords & (KERNEL_KEYWORDS | KEYWORD_COLOUR)))
        return;

    for (size_t i = 0; i < batch->pieces.count; i += line.count) {
        uint64_t number = batch->pieces.items[i].line->number;

        take_line(log, batch, i, &line);

        if (line.keywords & KERNEL_KEYWORDS && number > scanned) {
            log_boots_scan(&log->boots, line.text, number);
            log->scanned_lines = number;
        }
        if (wants_frames && line.keywords & KEYWORD_KERNEL)
            read_frames(log, batch, &line);
    }
}

void kernel_log_scan(struct kernel_log *log, struct log_batch *batch)
{
    log->entries.count = log->checked_count = 0;
    scan_batch(log, batch, true);
}

bool kernel_log_scan_file(struct kernel_log *log, const struct line_reader *source,
                          struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(log_batch_deinit) struct log_batch batch = {0};
    off_t start = lseek(source->descriptor, 0, SEEK_CUR);
    struct stat status;
    struct line line;

    line_reader_init(&reader, source->descriptor, source->name);

    /* /proc/kmsg passes for an empty file, but never ends, and gives each line only once. */
    if (start < 0 || fstat(source->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0)
        return true;

    for (bool has_more = true; has_more;) {
        has_more = line_reader_next(&reader, &line);

        unsigned keywords =
            has_more && !line.overlong ? log_find_keywords(&batch.finder, line.text) : 0;
        bool may_have_facts = keywords & (KERNEL_KEYWORDS | KEYWORD_COLOUR);

        /* The line after a fact may be the rest of it. */
        if (has_more && (may_have_facts || batch.lines.count))
            log_batch_add(&batch, &line, reader.number, keywords);
        if (batch.lines.count && (!may_have_facts || batch.bytes.size > LIMIT_LINE_LENGTH)) {
            log_batch_split(&batch);
            scan_batch(log, &batch, false);
            log_batch_finish(&batch, NULL);
        }
    }
    return lseek(source->descriptor, start, SEEK_SET) >= 0 || FAIL_ERRNO(error, source->name);
}

/* Profilers and tracers */

/* "xfs" for "/lib/modules/6.1/kernel/fs/xfs/xfs.ko.xz", and none for a vmlinux. */
static struct text module_of(struct kernel_log *log, struct text object)
{
    struct text name = log_file_name(object);

    if (name.size < object.size && !text_contains(name, ".ko"))
        return (struct text){0};

    name = text_head(name, text_find(name, ".ko"));
    if (!text_contains(name, "-"))
        return name.size ? name : (struct text){0};

    char *spelled = arena_alloc(&log->joined, name.size);

    for (size_t i = 0; i < name.size; i++)
        spelled[i] = (char)(name.data[i] == '-' ? '_' : name.data[i]);
    return (struct text){spelled, name.size};
}

static void add_traced(struct kernel_log *log, const struct log_batch *batch,
                       struct log_entry *traced, bool may_be_user_code)
{
    const struct log_frame *frame = &traced->frame;
    struct text module = module_of(log, frame->object);
    bool has_place = frame->has_symbol_offset;

    if (!may_be_user_code)
        *traced = (struct log_entry){*frame, traced->piece, .taken_by_kernel = true};
    traced->taken_by_kernel = true;

    *ARRAY_PUSH(&log->entries) = (struct kernel_entry){
        .piece_number = (uint64_t)(traced->piece - batch->pieces.items),
        .end = text_head(text_skip(traced->piece->text, traced->piece->text.size), 0),
        .line_number = traced->piece->line->number,
        .frame = {{.name = has_place ? frame->symbol : (struct text){0},
                   .module = kernel_module_name_is_valid(module) ? module : (struct text){0},
                   .address = frame->address,
                   .offset = frame->symbol_offset,
                   .has_address = frame->address != 0,
                   .has_offset = has_place,
                   .is_return = frame->pc_kind != PC_EXACT,
                   .is_logged = module.size || frame->style == STYLE_PERF},
                  frame->text},
        .traced = traced,
        .may_be_user_code = may_be_user_code,
    };
}

static bool has_only_name(const struct log_frame *frame)
{
    return frame->number_kinds == NUMBER_FROM_SYMBOL && frame->form->traits & FORM_SAMPLED &&
           !frame->object.size && !frame->address;
}

/* bcc puts a module's name where it would a program's. */
static bool may_be_in_module(const struct log_frame *frame)
{
    return frame->number_kinds == NUMBER_FROM_SYMBOL && frame->form->traits & FORM_SAMPLED &&
           kernel_module_name_is_valid(frame->object);
}

static void add_stack(struct kernel_log *log, const struct log_batch *batch,
                      struct log_entry *stack, size_t count)
{
    size_t kernel_count = 0;
    bool has_user_frames = false;

    /* The kernel's part ends at an entry point, and user frames may follow it. */
    for (size_t i = 0; i < count; i++) {
        if (stack[i].frame.is_kernel ||
            (has_only_name(&stack[i].frame) && kernel_entry_point(stack[i].frame.symbol)))
            kernel_count = i + 1;
        has_user_frames |= stack[i].object != NULL;
    }

    for (size_t i = 0; i < count; i++) {
        const struct log_frame *frame = &stack[i].frame;

        if (frame->has_source)
            continue;
        if (frame->is_kernel ||
            ((has_only_name(frame) || may_be_in_module(frame)) && i < kernel_count))
            add_traced(log, batch, &stack[i], false);
        else if (has_only_name(frame) && !kernel_count && !has_user_frames && !frame->may_be_prose)
            add_traced(log, batch, &stack[i], true);
    }
}

void kernel_log_add_traced(struct kernel_log *log, const struct log_batch *batch,
                           struct log_entries *entries)
{
    size_t own_count = log->entries.count;

    for (size_t start = 0, end = 0; start < entries->count; start = end) {
        while (end < entries->count &&
               entries->items[end].frame.stack == entries->items[start].frame.stack)
            end++;
        add_stack(log, batch, entries->items + start, end - start);
    }

    if (own_count && own_count < log->entries.count)
        sort_by_key(log->entries.items, log->entries.count, sizeof *log->entries.items);
}

/* Decoding */

static bool shares_stack(const struct kernel_entry *entry, const struct kernel_entry *other)
{
    return other->may_be_user_code && other->traced->frame.stack == entry->traced->frame.stack;
}

bool kernel_log_prepare(struct kernel_log *log, size_t number)
{
    const struct kernel_entry *entry = &log->entries.items[number];

    if (entry->code.size)
        return true;

    if (number >= log->checked_count) {
        struct log_boot boot = log_boot_at(&log->boots, entry->line_number);
        size_t count = 1;

        while (number + count < log->entries.count &&
               log_boot_at(&log->boots, entry[count].line_number).first_line == boot.first_line)
            count++;
        log->checked_count = number + count;
        kernel_decoder_add_boot(&log->decoder, &boot, entry, count);
    }

    if (!entry->may_be_user_code)
        return true;

    if (number == 0 || !shares_stack(entry, entry - 1)) {
        size_t count = 1;

        while (number + count < log->entries.count && shares_stack(entry, entry + count))
            count++;
        log->is_kernel_stack = kernel_decoder_is_kernel_stack(&log->decoder, entry, count);
    }
    return log->is_kernel_stack;
}

void kernel_log_list_code(struct kernel_log *log, const struct kernel_entry *entry,
                          struct text newline, struct buffer *out)
{
    struct oops_code code;
    struct error error;

    if (!oops_code_parse(entry->code, entry->machine, &code) ||
        log->list_code(code.machine, (struct span){code.bytes, code.size}, code.fault, newline,
                       out))
        return;

    error_set(&error, 0, "line %" PRIu64 ": this machine's instructions cannot be read",
              entry->line_number);
    log->decoder.say(LOG_MISS, &error);
}
