#include "locate/fetch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "locate/download.h"

/* With the time to cancel, a silent server costs under ten seconds. */
#define DEFAULT_WAIT 8.0
#define PROBE_AFTER 0.5
#define LONGEST_UNPACKING 900.0
#define LONGEST_STALL 30.0
#define DEFAULT_MISS_SECONDS 600
#define ATTEMPTS 3
#define RETRY_PAUSE_US 200000
#define POLL_US 2000

struct server {
    char *url;
    bool dropped;
    struct request *probe;
};

static struct {
    struct server *items;
    size_t count, capacity;
} servers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

bool fetch_is_enabled(const struct context *context)
{
    return !context->settings.offline && text_trim(text_of(getenv("DEBUGINFOD_URLS"))).size > 0;
}

/* As libdebuginfod chooses it. */
char *fetch_cache_directory(void)
{
    const char *home = setting("HOME");

    if (setting("DEBUGINFOD_CACHE_PATH"))
        return must_strdup(setting("DEBUGINFOD_CACHE_PATH"));

    AUTO_FREE char *legacy = home ? path_join(home, ".debuginfod_client_cache") : NULL;

    if (legacy && access(legacy, F_OK) == 0)
        return take_pointer(&legacy);
    if (setting("XDG_CACHE_HOME"))
        return path_join(setting("XDG_CACHE_HOME"), "debuginfod_client");
    return home ? path_join(home, ".cache/debuginfod_client") : NULL;
}

char *fetch_cache_path(const char *build_id, enum fetch_kind kind)
{
    AUTO_FREE char *directory = fetch_cache_directory();

    if (!directory)
        return NULL;
    return must_format("%s/%s/%s", directory, build_id,
                       kind == FETCH_EXECUTABLE ? "executable" : "debuginfo");
}

/* libdebuginfod remembers a miss as an empty file. */
static bool is_miss(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && status->st_size == 0;
}

static void forget_miss(const char *path)
{
    struct stat status;

    if (is_miss(path, &status))
        unlink(path);
}

static bool miss_is_fresh(const char *directory, const char *path)
{
    AUTO_FREE char *setting_path = path_join(directory, "cache_miss_s");
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct stat status;
    struct error ignored;
    uint64_t seconds;

    if (!is_miss(path, &status))
        return false;
    if (!file_read(setting_path, 64, &contents, &ignored) ||
        !text_parse_decimal(text_trim(buffer_text(&contents)), &seconds))
        seconds = DEFAULT_MISS_SECONDS;
    return (uint64_t)(time(NULL) - status.st_mtime) < seconds;
}

static void list_live_servers(struct buffer *urls)
{
    struct text rest = text_trim(text_of(getenv("DEBUGINFOD_URLS")));

    for (bool first_call = servers.count == 0; first_call && rest.size;)
        *ARRAY_PUSH(&servers) = (struct server){.url = text_copy(text_take_word(&rest))};

    size_t live = 0;

    for (size_t i = 0; i < servers.count; i++) {
        /* Words such as "ima:enforcing" set a policy for the servers after them. */
        live +=
            !servers.items[i].dropped && !text_starts_with(text_of(servers.items[i].url), "ima:");
        if (!servers.items[i].dropped)
            buffer_format(urls, "%s ", servers.items[i].url);
    }
    urls->size = live ? urls->size - 1 : 0;
}

static void drop_server(struct server *server, const char *cause)
{
    if (!server->dropped)
        report_warning("%s: %s; going on without this server", server->url, cause);
    server->dropped = true;
}

static void drop_all_servers(const char *cause)
{
    for (size_t i = 0; i < servers.count; i++)
        drop_server(&servers.items[i], cause);
}

/* Silence may be a dead host or a server that is unpacking: a request that cannot succeed tells. */
static void start_probes(void)
{
    for (size_t i = 0; i < servers.count; i++) {
        struct server *server = &servers.items[i];

        if (!server->dropped && !server->probe && text_starts_with(text_of(server->url), "http"))
            server->probe = request_start_probe(server->url);
    }
}

static bool probes_are_pending(void)
{
    for (size_t i = 0; i < servers.count; i++) {
        if (servers.items[i].probe && !request_is_finished(servers.items[i].probe))
            return true;
    }
    return false;
}

static void end_probes(void)
{
    for (size_t i = 0; i < servers.count; i++)
        request_end(take_pointer(&servers.items[i].probe));
}

/* Drops the servers that did not answer their probe, and says whether there was one. */
static bool judge_probes(double wait)
{
    AUTO_FREE char *silent =
        must_format("no answer in %.0f s (--fetch-timeout sets the wait)", wait);
    bool dropped = false;

    for (size_t i = 0; i < servers.count; i++) {
        struct server *server = &servers.items[i];

        if (!server->probe)
            continue;

        bool finished = request_is_finished(server->probe);

        if (!finished || server->probe->outcome > REQUEST_MISSING) {
            drop_server(server, finished ? server->probe->cause : silent);
            dropped = true;
        }
    }

    end_probes();
    return dropped;
}

/* Returns when the download has finished, or is not worth waiting for. */
static void watch(struct request *download, const char *build_id, double wait)
{
    AUTO_FREE char *activity = must_format("fetching %.16s", build_id);
    double heard = clock_seconds(); /* when a byte last came */
    double trusted = heard;         /* when a byte last came, or the servers proved alive */
    uint64_t received = 0;

    while (!request_is_finished(download)) {
        double now = clock_seconds();
        double patience = received ? LONGEST_STALL : LONGEST_UNPACKING;

        if (download->received != received) {
            received = download->received;
            heard = trusted = now;
            end_probes();
        }

        if (now - trusted >= MIN_OF(PROBE_AFTER, wait / 4))
            start_probes();

        if (now - trusted >= wait) {
            if (judge_probes(wait))
                break;
            trusted = now;
        }

        if (now - heard >= MAX_OF(patience, wait)) {
            drop_all_servers("the download stalled");
            break;
        }

        report_progress(activity, received, download->total);
        usleep(POLL_US);
    }

    end_probes();
    report_progress_end();
}

/* After a failure, finds out which servers are at fault. */
static void examine_servers(double wait, double deadline)
{
    start_probes();
    while (probes_are_pending() && clock_seconds() < deadline)
        usleep(POLL_US);
    judge_probes(wait);
}

static bool download(const char *directory, const char *path, const char *build_id,
                     enum fetch_kind kind, double wait)
{
    for (unsigned attempt = 1; attempt <= ATTEMPTS; attempt++) {
        CLEANUP(buffer_deinit) struct buffer urls = {0};
        double started = clock_seconds();

        list_live_servers(&urls);
        if (urls.size == 0)
            return false;

        report_note("%s: asking %s", build_id, buffer_string(&urls));

        struct request *request = request_start(urls.data, directory, build_id, kind);

        watch(request, build_id, wait);

        enum request_outcome outcome = request_cancel(request);
        AUTO_FREE char *cause = must_strdup(request->cause);

        request_end(request);
        if (outcome <= REQUEST_MISSING)
            return outcome == REQUEST_FOUND;

        /* The miss that a failure leaves would hide the file from other programs too. */
        forget_miss(path);

        if (outcome == REQUEST_IMPOSSIBLE) {
            drop_all_servers(cause);
        } else if (outcome == REQUEST_FAILED && attempt < ATTEMPTS) {
            usleep(RETRY_PAUSE_US);
        } else if (outcome == REQUEST_FAILED) {
            report_warning("%s: download failed: %s", build_id, cause);
            examine_servers(wait, clock_seconds() + wait);
        } else if (outcome == REQUEST_UNREACHABLE) {
            examine_servers(wait, MAX_OF(started + wait, clock_seconds() + PROBE_AFTER));
        }
    }
    return false;
}

bool fetch_file(struct context *context, const char *build_id, enum fetch_kind kind)
{
    AUTO_FREE char *directory = fetch_cache_directory();
    AUTO_FREE char *path = fetch_cache_path(build_id, kind);

    if (!path || !fetch_is_enabled(context))
        return false;

    if (!context->settings.refetch && miss_is_fresh(directory, path)) {
        report_note("%s: the servers lately did not have it; --refetch asks again", build_id);
        return false;
    }

    forget_miss(path);
    pthread_mutex_lock(&lock);

    bool fetched =
        download(directory, path, build_id, kind,
                 context->settings.fetch_timeout ? context->settings.fetch_timeout : DEFAULT_WAIT);

    pthread_mutex_unlock(&lock);
    return fetched;
}

void fetch_begin_deferring(struct context *context)
{
    (void)context;
}

bool fetch_end_deferring(struct context *context)
{
    return fetch_was_deferred(context);
}

bool fetch_was_deferred(struct context *context)
{
    (void)context;
    return false;
}

void fetch_deferred_files(struct context *context)
{
    (void)context;
}
