#include "profile/perf_order.h"

#include <stdlib.h>

#include "base/report.h"
#include "base/sort.h"
#include "profile/perf_fields.h"

#define TURN_RECORDS 64
#define PREFETCH_DISTANCE 6

#define MOST_WAITING ((size_t)1 << 20)
#define MOST_COPIED ((size_t)2 << 30)

/* A folder has no marks, but its parts are read abreast. */
#define FOLDER_SHARE 16

void perf_order_deinit(struct perf_order *order)
{
    free(order->waiting.items);
}

static void release_up_to(struct perf_order *order, uint64_t time)
{
    sort_by_key(order->waiting.items, order->waiting.count, sizeof *order->waiting.items);
    order->released = count_keys_up_to(order->waiting.items, order->waiting.count,
                                       sizeof *order->waiting.items, time);
}

static void forget_released(struct perf_order *order)
{
    struct timed_record *records = order->waiting.items;

    for (size_t i = 0; i < order->released; i++) {
        perf_record_release(&records[i].record);
        order->copied_bytes -= records[i].record.block ? records[i].record.body.size : 0;
    }

    order->waiting.count -= order->released;
    memmove(records, records + order->released, order->waiting.count * sizeof *records);
    order->next = order->released = 0;
}

static void wait_for_turn(struct perf_order *order, const struct timed_record *timed)
{
    size_t share = order->input->header.is_folder ? FOLDER_SHARE : 1;

    perf_record_hold(&timed->record);
    *ARRAY_PUSH(&order->waiting) = *timed;
    order->copied_bytes += timed->record.block ? timed->record.body.size : 0;
    order->latest = MAX_OF(order->latest, timed->time);

    if (order->waiting.count > MOST_WAITING / share || order->copied_bytes > MOST_COPIED / share) {
        release_up_to(order, UINT64_MAX);
        order->released /= 2;
    }
}

/* The part that is furthest behind, or NULL when all have ended. */
static struct perf_part *choose_part(struct perf_input *input)
{
    struct perf_part *chosen = NULL;
    uint64_t done = 0;

    for (size_t i = 0; i < input->parts.count; i++) {
        struct perf_part *part = &input->parts.items[i];

        done += part->stream.position;
        if (!part->has_ended && (!chosen || part->last_time < chosen->last_time))
            chosen = part;
    }

    report_progress("reading the recording", done, input->size);
    return chosen;
}

static bool read_record(struct perf_order *order, struct perf_record *record)
{
    do {
        if (order->turn == 0 || !order->part || order->part->has_ended) {
            order->part = choose_part(order->input);
            order->turn = TURN_RECORDS;
        }
        order->turn--;
    } while (order->part && !perf_input_next(order->input, order->part, record));

    return order->part;
}

/* True when the record is to be given at once. */
static bool sort_in(struct perf_order *order, struct timed_record *timed)
{
    struct perf_header *header = &order->input->header;
    uint32_t type = timed->record.type;

    timed->time = timed->event = 0;
    if (type == RECORD_FINISHED_ROUND && !header->is_folder) {
        release_up_to(order, order->latest_at_mark);
        order->latest_at_mark = order->latest;
        return false;
    }

    /* The end of a record that we do not know may be anything. */
    if (type > RECORD_CALLCHAIN_DEFERRED && type < RECORD_FIRST_OF_PERF)
        return false;

    if (type >= RECORD_FIRST_OF_PERF
            ? !perf_header_add_record(header, &timed->record)
            : !perf_record_identify(header, &timed->record, &timed->event, &timed->time)) {
        perf_input_note_damage(order->input, order->part->name,
                               "is damaged: a record is too short, or is of no known event");
        return false;
    }

    if (timed->time == 0 || timed->time == UINT64_MAX)
        return true;

    order->part->last_time = timed->time;
    wait_for_turn(order, timed);
    return false;
}

const struct timed_record *perf_order_next(struct perf_order *order)
{
    while (order->next == order->released) {
        if (order->released)
            forget_released(order);

        if (order->is_held_up || read_record(order, &order->current.record)) {
            order->is_held_up =
                order->keeps_header && perf_record_changes_header(&order->current.record);
            if (order->is_held_up)
                return NULL;
            if (sort_in(order, &order->current))
                return &order->current;
        } else if (order->waiting.count) {
            release_up_to(order, UINT64_MAX);
        } else {
            report_progress_end();
            return NULL;
        }
    }

    if (order->next + PREFETCH_DISTANCE < order->released && !order->keeps_header)
        perf_record_prefetch(&order->waiting.items[order->next + PREFETCH_DISTANCE].record);
    return &order->waiting.items[order->next++];
}
