/* One batch of a filter's lines: finds the frames, has them resolved, and writes the answers. */
#include "base/report.h"
#include "logs/filter.h"
#include "logs/words.h"

#define LONGEST_PERF_RUN 1024

/* Scanning */

/* eu-stack -b says on a line of its own where the frame above is. */
static void merge_build_id(struct log_entries *entries, struct log_frame *frame,
                           const struct log_piece *piece)
{
    const struct log_entry *above = entries->count ? &entries->items[entries->count - 1] : NULL;

    if (!(frame->form->traits & FORM_CONTINUES_FRAME) || !above || above->piece + 1 != piece ||
        above->frame.address - frame->address > 1)
        return;

    frame->object = above->frame.object;
    frame->symbol = above->frame.symbol;
    entries->count--;
}

static void scan_piece(struct log_filter *filter, const struct log_piece *piece)
{
    struct log_mappings *mappings = &filter->resolver.mappings;
    bool lists_mapping = !filter->kernel_only && (piece->keywords || mappings->inside_table) &&
                         log_mappings_read_line(mappings, piece->text, piece->keywords);
    struct log_frame frame;

    log_scan_line(&filter->scanner, piece->text, lists_mapping ? 0 : piece->keywords);

    while (filter->scanner.keywords && log_scan_next(&filter->scanner, &frame)) {
        merge_build_id(&filter->entries, &frame, piece);
        log_mappings_name(mappings, &frame);
        *ARRAY_PUSH(&filter->entries) =
            (struct log_entry){frame,
                               piece,
                               {mappings->process, (uint32_t)mappings->ranges.count},
                               mappings->executable};
    }
}

static void scan(struct log_filter *filter)
{
    const struct log_piece *pieces = filter->batch.pieces.items;
    size_t count = filter->batch.pieces.count;

    filter->entries.count = 0;
    for (size_t i = 0; i < count; i++) {
        filter->scanner.above = i > 0 ? pieces[i - 1].text : (struct text){0};
        filter->scanner.below = i + 1 < count ? pieces[i + 1].text : (struct text){0};
        scan_piece(filter, &pieces[i]);
    }
}

/* Answers */

struct text log_entry_text(const struct log_entry *entry)
{
    /* perf's number comes before the part that is rewritten. */
    return text_trim(entry->frame.style == STYLE_PERF ? entry->piece->text : entry->frame.text);
}

static void report_miss(struct log_filter *filter, const char *cause)
{
    struct error error;

    if (!log_message_is_new(&filter->kernel.decoder, cause))
        return;

    error_set(&error, 0, "%s", cause);
    filter->kernel.decoder.say(LOG_MISS, &error);
}

/* The log has the name already, so nothing would show that the frame was looked at. */
static void report_missing_lines(const struct log_filter *filter, struct log_object *object)
{
    if (object->reported_no_lines || module_has_lines(object->module) ||
        filter->resolver.objects.context->settings.symbols_only)
        return;

    object->reported_no_lines = true;
    report_warning("%s: no debug file was found, so its frames get no lines",
                   module_path(object->module));
}

static bool find_generated_code(struct log_filter *filter, const struct log_frame *frame,
                                struct code_address *code)
{
    struct error ignored;

    return filter->process && frame->number_kinds == NUMBER_IS_ADDRESS && !frame->object.size &&
           space_symbolize(filter->process, frame->address, frame->pc_kind != PC_EXACT, code,
                           &filter->resolution, &ignored) &&
           code->object->is_generated && resolution_is_known(&filter->resolution);
}

/* `error` may come to hold the cause. */
static struct log_record look_up(struct log_filter *filter, const struct log_entry *entry,
                                 struct error *error)
{
    struct log_record record = {entry, log_entry_text(entry), .cause = entry->failure};
    struct resolution *resolution = &filter->resolution;
    struct code_address code;

    if (entry->failure && find_generated_code(filter, &entry->frame, &code))
        return (struct log_record){entry, record.input, resolution, .vaddr = code.vaddr};
    if (entry->failure || !entry->object)
        return record;

    record.module = entry->object->module;
    record.vaddr = entry->match.vaddr;

    if (!module_symbolize(record.module, record.vaddr + (uint64_t)entry->match.lookup_delta,
                          resolution, error)) {
        record.cause = error->message;
        return record;
    }

    if (entry->frame.style == STYLE_MARKUP_DATA)
        resolution->frame_count = 0;
    if (resolution_is_known(resolution)) {
        record.resolution = resolution;
        return record;
    }

    error_set(error, 0, "%s: no symbol covers a frame%s", module_path(record.module),
              module_has_lines(record.module) ||
                      filter->resolver.objects.context->settings.symbols_only
                  ? ""
                  : ", and no debug file was found");
    record.cause = error->message;
    return record;
}

static struct log_answer answer_layout(const struct log_filter *filter,
                                       const struct log_entry *entry)
{
    const struct log_piece *piece = entry->piece;
    struct text words = text_trim(piece->text);

    return (struct log_answer){
        .frame = &entry->frame,
        .resolution = &filter->resolution,
        .indentation = log_up_to(piece->text, words),
        .line = words,
        .newline = log_batch_newline(&filter->batch, piece),
        .may_add_lines = piece->ends_line && !piece->quoting,
        .naming = filter->kernel.decoder.naming,
    };
}

/* perf's own inlined functions */

static bool is_same_place(const struct log_entry *one, const struct log_entry *other)
{
    struct text first = text_trim(log_up_to(one->piece->text, one->frame.text));
    struct text second = text_trim(log_up_to(other->piece->text, other->frame.text));

    return one->frame.stack == other->frame.stack && other->frame.style == STYLE_PERF &&
           text_equal(first, second);
}

/*
 * perf repeats a place for each function that is inlined there, but says "(inlined)" only of one
 * with another name than the symbol. Returns which of the place's frames a line is, or 0 for all.
 */
static size_t frame_of_perf_line(const struct log_filter *filter, const struct log_entry *entry)
{
    const struct log_entry *all = filter->entries.items;
    const struct resolution *resolution = &filter->resolution;
    const struct log_entry *first = entry;
    const struct log_entry *end = entry + 1;
    size_t count = resolution->frame_count;

    if (count < 2)
        return 0;

    while (first > all && entry - first < LONGEST_PERF_RUN && is_same_place(entry, first - 1))
        first--;
    while (end < all + filter->entries.count && end - entry < LONGEST_PERF_RUN &&
           is_same_place(entry, end))
        end++;

    size_t run = (size_t)(end - first);
    bool is_marked = run > 1 && first->frame.pc_kind == PC_EXACT;
    bool is_recursive = true;

    for (const struct log_entry *other = first; other < end; other++)
        is_marked |= other->frame.is_inlined;
    for (size_t i = 0; i + 1 < count; i++)
        is_recursive &=
            text_equal(resolution->frames[i].function, resolution->frames[count - 1].function);

    if (run % count == 0 && (is_marked || is_recursive))
        return (size_t)(entry - first) % count + 1;
    return is_marked ? count : 0;
}

/* Writing */

static void replace(struct log_filter *filter, const struct log_piece *piece, struct text old)
{
    if (filter->words.size)
        log_batch_replace(&filter->batch, piece, old, buffer_text(&filter->words), filter->out);
    filter->words.size = 0;

    if (filter->end_line)
        filter->end_line();
}

static void write_entry(struct log_filter *filter, const struct log_entry *entry)
{
    const struct log_frame *frame = &entry->frame;
    bool is_symbol = frame->style == STYLE_MARKUP_SYMBOL;

    if (filter->kernel_only) {
        if (frame->form->traits & FORM_SAMPLED && entry->taken_by_kernel)
            report_miss(filter, "some stacks do not fit this kernel: they are another's, or a "
                                "program's, for elf-sym --filter");
        return;
    }
    if (frame->is_inlined || (frame->has_source && !filter->record))
        return;

    struct error error;
    struct log_record record = look_up(filter, entry, &error);

    if (frame->has_source || frame->may_be_prose)
        record.cause = NULL;
    if (record.cause)
        report_miss(filter, record.cause);
    else if (record.module && frame->symbol.size && !frame->has_source)
        report_missing_lines(filter, entry->object);

    if (filter->record && (record.resolution || record.cause)) {
        filter->record(filter->kernel.decoder.context, &record);
    } else if (!filter->record && (record.resolution || is_symbol)) {
        struct log_answer answer = answer_layout(filter, entry);

        answer.vaddr = record.vaddr;
        if (is_symbol)
            filter->resolution.frame_count = 0;
        if (frame->style == STYLE_PERF)
            answer.only_frame = frame_of_perf_line(filter, entry);

        log_write_answer(&filter->words, &answer);
        replace(filter, entry->piece, frame->text);
    }
}

static void write_kernel_entry(struct log_filter *filter, size_t number)
{
    struct kernel_log *log = &filter->kernel;
    const struct kernel_entry *entry = &log->entries.items[number];
    const struct log_piece *piece = &filter->batch.pieces.items[entry->piece_number];

    if (!kernel_log_prepare(log, number)) {
        write_entry(filter, entry->traced);
    } else if (entry->code.size) {
        kernel_log_list_code(log, entry, log_batch_newline(&filter->batch, piece), &filter->words);
        replace(filter, piece, entry->end);
    } else if (entry->traced && !filter->kernel_only) {
        struct log_answer layout = answer_layout(filter, entry->traced);

        /* perf has listed the functions that are inlined there. */
        layout.naming.no_inlines |=
            entry->traced > filter->entries.items && entry->traced[-1].frame.is_inlined;
        kernel_decode_frame(&log->decoder, entry, &layout, &filter->words);
        replace(filter, piece, entry->frame.text);
    } else {
        kernel_decode_frame(&log->decoder, entry, NULL, &filter->words);
        replace(filter, piece, entry->end);
    }
}

void log_filter_rewrite(struct log_filter *filter)
{
    struct log_batch *batch = &filter->batch;
    struct kernel_log *kernel = &filter->kernel;
    size_t written = 0;

    if (batch->lines.count == 0)
        return;

    log_batch_split(batch);
    kernel_log_scan(kernel, batch);
    scan(filter);

    filter->resolver.has_runtime_frames |= kernel->has_reports;
    if (!filter->kernel_only)
        log_resolve(&filter->resolver, &filter->entries);
    kernel_log_add_traced(kernel, batch, &filter->entries);

    for (size_t i = 0; i < filter->entries.count; i++) {
        const struct log_entry *entry = &filter->entries.items[i];
        size_t piece_number = (size_t)(entry->piece - batch->pieces.items);

        while (written < kernel->entries.count &&
               kernel->entries.items[written].piece_number < piece_number)
            write_kernel_entry(filter, written++);
        if (!entry->taken_by_kernel)
            write_entry(filter, entry);
    }
    while (written < kernel->entries.count)
        write_kernel_entry(filter, written++);

    log_batch_finish(batch, kernel->decoder.record ? NULL : filter->out);
    log_mappings_trim(&filter->resolver.mappings);
    if (filter->end_line)
        filter->end_line();
}
