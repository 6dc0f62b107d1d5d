#include "locate/download_queue.h"

#include <poll.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/report.h"
#include "base/setting.h"

#define MOST_AT_ONCE 16
#define ATTEMPTS 3
#define TICK_MS 20

/* In seconds. */
#define PROBE_AFTER 0.5
#define RETRY_PAUSE 0.2
#define LONGEST_UNPACKING 900.0
#define LONGEST_STALL 30.0

/* A place for one file at a time. It keeps its child process from one file to the next. */
struct slot {
    const struct wanted_file *file; /* NULL when it is free */
    struct download *download;
    bool running;
    unsigned failures;
    double retry_at;
    double heard; /* when it started, or a byte last came */
    uint64_t received;
};

/* What is known of a server's health. */
struct health {
    double trusted; /* silence counts from then */
    double excused; /* or from then, when it has answered a probe, but only with an error */
    struct download *probe;
    double probed;
    char *fault; /* a failure that the probe is to explain */
};

struct queue {
    struct server_list *servers;
    struct health *health;
    const char *cache_directory;
    double wait;

    const struct wanted_file *files;
    size_t count, started, finished;

    struct slot slots[MOST_AT_ONCE];
    size_t width;     /* how many may run at once: fewer while a server says that it is busy */
    double last_byte; /* of any download */
};

static void warn_once(struct server *server, const char *cause)
{
    if (!server->warned && !server->dropped)
        report_warning("%s: %s", server->url, cause);
    server->warned = true;
}

static void end_probe(struct health *health)
{
    download_free(take_pointer(&health->probe));
    free(take_pointer(&health->fault));
}

static void drop_server(struct queue *queue, size_t index, const char *cause)
{
    struct server *server = &queue->servers->items[index];

    if (server->dropped)
        return;

    report_warning("%s: %s; going on without this server", server->url, cause);
    server->dropped = true;
    end_probe(&queue->health[index]);

    /* The library waits for every server, so what is not yet coming from another starts again. */
    for (struct slot *slot = queue->slots; slot < queue->slots + MOST_AT_ONCE; slot++) {
        if (slot->running &&
            (slot->download->sender == index || slot->download->sender == DOWNLOAD_UNKNOWN_SENDER))
            download_cancel(slot->download);
    }
}

static void drop_all_servers(struct queue *queue, const char *cause)
{
    for (size_t i = 0; i < queue->servers->count; i++)
        drop_server(queue, i, cause);
}

static void trust(struct health *health, double until)
{
    health->trusted = MAX_OF(health->trusted, until);
}

static void start_probe(struct queue *queue, size_t index, double now)
{
    struct health *health = &queue->health[index];

    if (!health->probe) {
        health->probe = download_start_probe(queue->servers, index);
        health->probed = now;
    }
}

static void suspect(struct queue *queue, size_t index, const char *fault, double now)
{
    if (!queue->health[index].fault)
        queue->health[index].fault = must_strdup(fault);
    start_probe(queue, index, now);
}

static bool some_server_is_suspect(const struct queue *queue)
{
    for (size_t i = 0; i < queue->servers->count; i++) {
        if (queue->health[i].fault)
            return true;
    }
    return false;
}

static void judge_probe(struct queue *queue, size_t index, double now)
{
    struct health *health = &queue->health[index];
    const struct download *probe = health->probe;
    const struct reply *reply = &probe->servers[index].reply;
    bool is_error = reply->kind == REPLY_BUSY || reply->kind == REPLY_FAILED;
    bool is_down = probe->outcome == DOWNLOAD_FAILED &&
                   (reply->kind == REPLY_UNREACHABLE ||
                    (is_error && health->fault && health->trusted < health->probed));

    if (is_down) {
        drop_server(queue, index, reply->cause);
    } else if (probe->outcome == DOWNLOAD_IMPOSSIBLE) {
        drop_server(queue, index, health->fault ? health->fault : probe->cause);
    } else {
        if (health->fault)
            warn_once(&queue->servers->items[index], health->fault);
        else if (is_error)
            health->excused = now + queue->wait;
        else
            trust(health, now + queue->wait);
        end_probe(health);
    }
}

/* Since when we have been waiting for a word from this server. */
static double silent_since(const struct queue *queue, size_t index, double now)
{
    const struct health *health = &queue->health[index];
    double since = health->fault ? health->probed : now;
    double trusted = health->fault ? health->trusted : MAX_OF(health->trusted, health->excused);

    for (const struct slot *slot = queue->slots; slot < queue->slots + MOST_AT_ONCE; slot++) {
        if (slot->running && !slot->received)
            since = MIN_OF(since, slot->heard);
    }
    return MAX_OF(since, trusted);
}

static void watch_server(struct queue *queue, size_t index, double now)
{
    struct health *health = &queue->health[index];
    double silence = now - silent_since(queue, index, now);

    if (health->probe && download_is_finished(health->probe)) {
        judge_probe(queue, index, now);
    } else if (health->probe && silence >= queue->wait && now - health->probed >= queue->wait / 2) {
        AUTO_FREE char *cause = must_format("no answer in %.0f s (%s sets the wait)", queue->wait,
                                            setting_name(SETTING_FETCH_TIMEOUT));

        drop_server(queue, index, cause);
    } else if (silence >= MIN_OF(PROBE_AFTER, queue->wait / 4)) {
        start_probe(queue, index, now);
    }
}

static void watch_download(struct queue *queue, struct slot *slot, double now)
{
    uint64_t received = slot->download->received;
    size_t sender = slot->download->sender;

    if (received != slot->received) {
        slot->received = received;
        slot->heard = queue->last_byte = now;
    }

    if (!received) {
        if (now - MAX_OF(slot->heard, queue->last_byte) >= MAX_OF(LONGEST_UNPACKING, queue->wait))
            drop_all_servers(queue, "the download never began");
        return;
    }

    /* A server in mid-download may answer nothing else until that is done. */
    for (size_t i = 0; i < queue->servers->count; i++) {
        if (sender != i && sender != DOWNLOAD_UNKNOWN_SENDER)
            continue;

        trust(&queue->health[i], now);
        if (now - slot->heard >= MAX_OF(LONGEST_STALL, queue->wait))
            drop_server(queue, i, "the download stalled");
    }
}

/* Says whether the reply makes another try worth while. */
static bool judge_reply(struct queue *queue, size_t index, const struct reply *reply,
                        bool is_last_try, double now)
{
    switch (reply->kind) {
    case REPLY_UNCLEAR:
    case REPLY_REFUSED:
        warn_once(&queue->servers->items[index], reply->cause);
        trust(&queue->health[index], now);
        return false;
    case REPLY_MISSING:
        trust(&queue->health[index], now);
        return false;
    case REPLY_BUSY:
        queue->width = MAX_OF(queue->width / 2, 1);
        break;
    case REPLY_FAILED:
    case REPLY_UNREACHABLE:
        break;
    }

    if (is_last_try || reply->kind == REPLY_UNREACHABLE)
        suspect(queue, index, reply->cause, now);
    return !is_last_try;
}

static void finish_download(struct queue *queue, struct slot *slot, double now)
{
    const struct download *download = slot->download;
    bool again = download->outcome == DOWNLOAD_CANCELLED;

    slot->running = false;

    if (download->outcome == DOWNLOAD_IMPOSSIBLE) {
        drop_all_servers(queue, download->cause);
    } else if (download->outcome == DOWNLOAD_FAILED) {
        slot->failures++;
        slot->retry_at = now + RETRY_PAUSE * slot->failures;

        for (size_t i = 0; i < queue->servers->count; i++) {
            const struct reply *reply = &download->servers[i].reply;

            if (!download->servers[i].asked || queue->servers->items[i].dropped)
                continue;
            report_note("%s: %s: %s", slot->file->build_id, queue->servers->items[i].url,
                        reply->cause);
            again |= judge_reply(queue, i, reply, slot->failures == ATTEMPTS, now);
        }
    } else if (!again) {
        queue->width = MIN_OF(queue->width + 1, MOST_AT_ONCE);

        for (size_t i = 0; i < queue->servers->count; i++) {
            if (download->outcome == DOWNLOAD_MISSING || download->sender == i)
                trust(&queue->health[i], now);
        }
    }

    if (!again) {
        slot->file = NULL;
        queue->finished++;
    }
}

static void start_download(struct queue *queue, struct slot *slot, double now)
{
    CLEANUP(buffer_deinit) struct buffer urls = {0};

    for (size_t i = 0; i < queue->servers->count; i++) {
        if (!queue->servers->items[i].dropped)
            buffer_format(&urls, " %s", queue->servers->items[i].url);
    }
    report_note("%s: asking%s", slot->file->build_id, buffer_string(&urls));

    if (!slot->download)
        slot->download = download_new(queue->servers, queue->cache_directory);
    download_start(slot->download, slot->file);
    slot->running = true;
    slot->heard = now;
    slot->received = 0;
}

static size_t count_running(const struct queue *queue)
{
    size_t running = 0;

    for (size_t i = 0; i < MOST_AT_ONCE; i++)
        running += queue->slots[i].running;
    return running;
}

static void fill_slots(struct queue *queue, double now)
{
    bool may_ask = !servers_are_all_dropped(queue->servers) && !some_server_is_suspect(queue);

    for (struct slot *slot = queue->slots; slot < queue->slots + MOST_AT_ONCE; slot++) {
        if (slot->running)
            continue;

        if (!slot->file && queue->started < queue->count)
            *slot = (struct slot){&queue->files[queue->started++], slot->download};

        /* An idle child's open connection could be the only one that its server takes. */
        if (slot->file && may_ask && now >= slot->retry_at && count_running(queue) < queue->width)
            start_download(queue, slot, now);
        else
            download_free(take_pointer(&slot->download));
    }
}

static void wait_for_news(const struct queue *queue)
{
    struct pollfd sockets[MOST_AT_ONCE];
    size_t count = 0;
    const struct download *shown = NULL;

    for (const struct slot *slot = queue->slots; slot < queue->slots + MOST_AT_ONCE; slot++) {
        if (slot->running) {
            shown = slot->download;
            sockets[count++] = (struct pollfd){.fd = shown->socket, .events = POLLIN};
        }
    }

    if (shown) {
        AUTO_FREE char *activity =
            queue->count == 1
                ? must_format("fetching %.16s", shown->file->build_id)
                : must_format("fetching %zu files, %zu done", queue->count, queue->finished);

        report_progress(activity, count == 1 ? shown->received : 0, count == 1 ? shown->total : 0);
    }
    poll(sockets, count, TICK_MS);
}

static bool is_done(const struct queue *queue)
{
    if (servers_are_all_dropped(queue->servers))
        return count_running(queue) == 0;
    return queue->finished == queue->count && !some_server_is_suspect(queue);
}

void download_all(struct server_list *servers, const char *cache_directory,
                  const struct wanted_file *files, size_t count, double wait)
{
    AUTO_FREE struct health *health = must_calloc(servers->count, sizeof *health);
    struct queue queue = {servers, health, cache_directory,      wait,
                          files,   count,  .width = MOST_AT_ONCE};

    while (!is_done(&queue)) {
        fill_slots(&queue, clock_seconds());
        wait_for_news(&queue);

        double now = clock_seconds();

        for (struct slot *slot = queue.slots; slot < queue.slots + MOST_AT_ONCE; slot++) {
            if (slot->running && download_is_finished(slot->download))
                finish_download(&queue, slot, now);
            else if (slot->running)
                watch_download(&queue, slot, now);
        }

        for (size_t i = 0; i < servers->count; i++) {
            if (!servers->items[i].dropped)
                watch_server(&queue, i, now);
        }
    }

    for (size_t i = 0; i < MOST_AT_ONCE; i++)
        download_free(queue.slots[i].download);
    for (size_t i = 0; i < servers->count; i++)
        end_probe(&health[i]);
    report_progress_end();
}
