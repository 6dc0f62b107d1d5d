#include "dump/printk.h"

#include <inttypes.h>

#include "base/escape.h"
#include "dump/vmcoreinfo.h"

/* The two top bits of a descriptor's state_var, from kernel/printk/printk_ringbuffer.h. */
#define STATE_SHIFT 62
#define ID_MASK (UINT64_MAX >> 2)
enum { STATE_COMMITTED = 1, STATE_FINALIZED = 2 };

#define MOST_RING_BITS 31

struct log_reader {
    struct dump_memory *memory;
    struct buffer *log;
    struct buffer text;
    const char *missing_key; /* or NULL */
    bool failed;             /* some read did */
};

static uint64_t info_number(struct log_reader *reader, const char *key)
{
    uint64_t value;

    if (!vmcoreinfo_number(reader->memory->info, key, &value))
        reader->missing_key = key;
    return value;
}

static uint64_t read_number(struct log_reader *reader, uint64_t address, size_t size)
{
    uint64_t value;

    reader->failed |= !dump_read_number(reader->memory, address, size, &value);
    return value;
}

static uint64_t read_field(struct log_reader *reader, uint64_t base, const char *key, size_t size)
{
    return read_number(reader, base + info_number(reader, key), size);
}

static void add_record(struct log_reader *reader, uint64_t nanoseconds, uint64_t address,
                       uint64_t size)
{
    if (!dump_read_table(reader->memory, address, size, &reader->text)) {
        reader->failed = true;
        return;
    }

    struct text rest = buffer_text(&reader->text);

    do {
        struct text line = text_take_field(&rest, '\n');

        buffer_format(reader->log, "[%5" PRIu64 ".%06" PRIu64 "] ", nanoseconds / 1000000000,
                      nanoseconds / 1000 % 1000000);
        for (bool has_tab = true; has_tab;) {
            has_tab = text_contains(line, "\t");
            escape_text(reader->log, text_take_field(&line, '\t'));
            buffer_add_char(reader->log, has_tab ? '\t' : '\n');
        }
    } while (rest.size);
}

/* Since Linux 5.10: a ring of descriptors, and a ring of text in blocks that start with an ID. */
static void read_descriptor_ring(struct log_reader *reader, uint64_t pointer)
{
    uint64_t buffer = read_number(reader, pointer, 8);
    uint64_t ring = buffer + info_number(reader, "OFFSET(printk_ringbuffer.desc_ring)");
    uint64_t text_ring = buffer + info_number(reader, "OFFSET(printk_ringbuffer.text_data_ring)");
    uint64_t count_bits = read_field(reader, ring, "OFFSET(prb_desc_ring.count_bits)", 4);
    uint64_t descriptors = read_field(reader, ring, "OFFSET(prb_desc_ring.descs)", 8);
    uint64_t infos = read_field(reader, ring, "OFFSET(prb_desc_ring.infos)", 8);
    uint64_t head = read_field(reader, ring, "OFFSET(prb_desc_ring.head_id)", 8);
    uint64_t tail = read_field(reader, ring, "OFFSET(prb_desc_ring.tail_id)", 8);
    uint64_t size_bits = read_field(reader, text_ring, "OFFSET(prb_data_ring.size_bits)", 4);
    uint64_t data = read_field(reader, text_ring, "OFFSET(prb_data_ring.data)", 8);

    uint64_t descriptor_size = info_number(reader, "SIZE(prb_desc)");
    uint64_t state_offset = info_number(reader, "OFFSET(prb_desc.state_var)");
    uint64_t block_offset = info_number(reader, "OFFSET(prb_desc.text_blk_lpos)");
    uint64_t begin_offset = block_offset + info_number(reader, "OFFSET(prb_data_blk_lpos.begin)");
    uint64_t next_offset = block_offset + info_number(reader, "OFFSET(prb_data_blk_lpos.next)");
    uint64_t info_size = info_number(reader, "SIZE(printk_info)");
    uint64_t time_offset = info_number(reader, "OFFSET(printk_info.ts_nsec)");
    uint64_t length_offset = info_number(reader, "OFFSET(printk_info.text_len)");
    uint64_t count = ((head - tail) & ID_MASK) + 1;

    if (reader->failed || reader->missing_key)
        return;
    if (count_bits > MOST_RING_BITS || size_bits > MOST_RING_BITS ||
        count > UINT64_C(1) << count_bits || count > reader->memory->table_budget / 256) {
        reader->memory->failure = PAGE_DAMAGED;
        reader->memory->failed_address = ring;
        reader->failed = true;
        return;
    }

    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = (tail + i) & ID_MASK;
        uint64_t slot = id % (UINT64_C(1) << count_bits);
        uint64_t descriptor = descriptors + slot * descriptor_size;
        uint64_t state = read_number(reader, descriptor + state_offset, 8);
        uint64_t begin = read_number(reader, descriptor + begin_offset, 8);
        uint64_t next = read_number(reader, descriptor + next_offset, 8);
        uint64_t size_mask = (UINT64_C(1) << size_bits) - 1;
        uint64_t time;
        uint64_t length;

        if ((state & ID_MASK) != id ||
            (state >> STATE_SHIFT != STATE_COMMITTED && state >> STATE_SHIFT != STATE_FINALIZED))
            continue;
        if (!dump_read_number(reader->memory, infos + slot * info_size + time_offset, 8, &time) ||
            !dump_read_number(reader->memory, infos + slot * info_size + length_offset, 2,
                              &length)) {
            reader->failed = true;
            continue;
        }

        /* A block that would pass the ring's end is at its start. An odd position has no text. */
        bool wraps = begin >> size_bits != (next - 1) >> size_bits;
        uint64_t block_size = wraps ? next & size_mask : next - begin;

        if (begin == 3 && next == 3)
            add_record(reader, time, data, 0);
        else if (begin % 2 == 0 && block_size >= 8)
            add_record(reader, time, data + (wraps ? 0 : begin & size_mask) + 8,
                       MIN_OF(length, block_size - 8));
    }
}

/* From Linux 3.5 to 5.9: records of a header and text, of which one with no length wraps around. */
static void read_record_buffer(struct log_reader *reader)
{
    uint64_t buffer = read_number(reader, info_number(reader, "SYMBOL(log_buf)"), 8);
    uint64_t at = read_number(reader, info_number(reader, "SYMBOL(log_first_idx)"), 4);
    uint64_t end = read_number(reader, info_number(reader, "SYMBOL(log_next_idx)"), 4);
    uint64_t header_size = info_number(reader, "SIZE(printk_log)");
    uint64_t size_offset = info_number(reader, "OFFSET(printk_log.len)");
    uint64_t time_offset = info_number(reader, "OFFSET(printk_log.ts_nsec)");
    uint64_t length_offset = info_number(reader, "OFFSET(printk_log.text_len)");
    uint64_t most_records = reader->memory->table_budget / 256;
    bool must_wrap = at > end;

    while (!reader->failed && !reader->missing_key && (must_wrap || at < end) && most_records--) {
        uint64_t size = read_number(reader, buffer + at + size_offset, 2);
        uint64_t time = read_number(reader, buffer + at + time_offset, 8);
        uint64_t length = read_number(reader, buffer + at + length_offset, 2);

        if (size == 0 && !must_wrap)
            return;
        if (size && !reader->failed)
            add_record(reader, time, buffer + at + header_size, MIN_OF(length, size));

        must_wrap &= size != 0;
        at = size ? at + size : 0;
    }
}

bool dump_read_log(struct dump_memory *memory, struct buffer *log, struct error *error)
{
    struct log_reader reader = {memory, log};
    uint64_t pointer;

    if (vmcoreinfo_number(memory->info, "SYMBOL(prb)", &pointer))
        read_descriptor_ring(&reader, pointer);
    else
        read_record_buffer(&reader);

    buffer_deinit(&reader.text);
    if (reader.missing_key)
        return FAIL(error, "%s: its log cannot be found: VMCOREINFO lacks %s",
                    memory->file.stream.path, reader.missing_key);
    return !reader.failed ||
           dump_fail_reading(memory, log->size ? "a part of the log" : "the log", error);
}

/* The crash */

static bool starts_oops(struct text line)
{
    static const char *const headings[] = {
        "BUG: kernel NULL pointer", "BUG: unable to handle", "BUG: TASK stack guard",
        "BUG: stack guard",         "kernel BUG at ",        "Unable to handle kernel ",
        "Insufficient stack space", "SError Interrupt",      NULL,
    };

    return text_starts_with_any(line, headings);
}

/* "Oops: 0002 [#1] SMP", or "general protection fault: 0000 [#1]": every oops has such a line. */
static bool counts_oops(struct text line)
{
    struct text rest = text_skip(line, text_find(line, " [#") + strlen(" [#"));
    uint64_t number;

    return text_take_decimal(&rest, &number) && text_starts_with(rest, "]");
}

static void read_task(struct text line, struct crash_words *words)
{
    struct text cpu = text_skip(line, strlen("CPU: "));
    struct text pid = text_skip(line, text_find(line, " PID: ") + strlen(" PID: "));
    struct text comm = text_skip(line, text_find(line, " Comm: ") + strlen(" Comm: "));
    size_t end = MIN_OF(text_find(comm, " Not tainted"), text_find(comm, " Tainted: "));

    words->has_task = text_take_decimal(&cpu, &words->cpu) && text_take_decimal(&pid, &words->pid);
    words->comm = text_head(comm, MIN_OF(end, text_find(comm, " Kdump: ")));
}

struct crash_words find_crash_words(struct text log)
{
    struct crash_words words = {0};
    bool is_in_oops = false;

    while (log.size) {
        struct text line = text_take_field(&log, '\n');

        line = text_skip(line, text_find(line, "] ") + strlen("] "));

        if (!words.panic.data && !is_in_oops && (starts_oops(line) || counts_oops(line))) {
            words = (struct crash_words){line};
            is_in_oops = true;
        } else if (!words.panic.data && text_starts_with(line, "Kernel panic - not syncing: ")) {
            /* The kernel survived an earlier oops, unless it panics for that very reason. */
            if (!is_in_oops && !text_contains(line, "Fatal exception") &&
                !text_contains(line, "Attempted to kill"))
                words = (struct crash_words){0};
            words.panic = line;
        } else if (text_starts_with(line, "---[ end trace")) {
            is_in_oops = false;
        } else if ((words.oops.data || words.panic.data) && !words.has_task &&
                   text_starts_with(line, "CPU: ")) {
            read_task(line, &words);
        }
    }
    return words;
}
