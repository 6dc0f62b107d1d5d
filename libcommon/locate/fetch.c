#include "locate/fetch.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "locate/download_queue.h"

/* With the time to cancel, a silent server costs under ten seconds. */
#define DEFAULT_WAIT 8.0
#define DEFAULT_MISS_SECONDS 600

struct wanted_list {
    struct wanted_file *items;
    size_t count, capacity;
};

struct fetcher {
    bool is_set_up;
    char *directory; /* or NULL */
    struct server_list servers;
    uint64_t miss_seconds; /* how long a miss is believed */

    unsigned epoch;
    struct text_map asked; /* the paths that were asked for in that epoch */

    struct wanted_list queued;
};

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

    return directory ? download_path(directory, build_id, kind, NULL) : NULL;
}

static struct text without_last_slash(struct text url)
{
    return text_head(url, url.size - text_ends_with(url, "/"));
}

static bool is_listed(const struct server_list *servers, struct text url)
{
    for (size_t i = 0; i < servers->count; i++) {
        if (text_equal(without_last_slash(text_of(servers->items[i].url)), without_last_slash(url)))
            return true;
    }
    return false;
}

/* The library skips a repeated URL, and our numbers for the servers must be its own. */
static void list_servers(struct server_list *servers)
{
    AUTO_FREE char *urls = text_copy(text_of(getenv("DEBUGINFOD_URLS")));
    const char *policy = NULL;

    for (char *rest = urls, *word; (word = strsep(&rest, " \t\r\n"));) {
        if (text_starts_with(text_of(word), "ima:"))
            policy = word;
        else if (*word && !is_listed(servers, text_of(word)))
            *ARRAY_PUSH(servers) = (struct server){.url = must_strdup(word),
                                                   .policy = policy ? must_strdup(policy) : NULL};
    }
}

static void fetcher_deinit(void *state)
{
    struct fetcher *fetcher = state;

    for (size_t i = 0; i < fetcher->servers.count; i++) {
        free(fetcher->servers.items[i].url);
        free(fetcher->servers.items[i].policy);
    }
    free(fetcher->servers.items);
    free(fetcher->directory);
    free(fetcher->queued.items);
    text_map_deinit(&fetcher->asked);
}

static struct fetcher *fetcher_of(struct context *context)
{
    return context_part(context, PART_FETCHER, sizeof(struct fetcher), fetcher_deinit);
}

static uint64_t read_miss_seconds(const char *directory)
{
    AUTO_FREE char *path = path_join(directory, "cache_miss_s");
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct error ignored;
    struct text rest =
        file_read(path, 64, &contents, &ignored) ? buffer_text(&contents) : text_of("");
    uint64_t seconds;

    return text_take_decimal(&rest, &seconds) ? seconds : DEFAULT_MISS_SECONDS;
}

static void bring_up_to_date(struct fetcher *fetcher, const struct context *context)
{
    if (!fetcher->is_set_up) {
        fetcher->directory = fetch_cache_directory();
        list_servers(&fetcher->servers);
        fetcher->is_set_up = true;
        if (fetcher->directory)
            fetcher->miss_seconds = read_miss_seconds(fetcher->directory);
        else
            report_warning(
                "nothing is fetched, since HOME is not set; set it, or DEBUGINFOD_CACHE_PATH");
    }

    if (fetcher->epoch != context->epoch) {
        text_map_deinit(&fetcher->asked);
        fetcher->epoch = context->epoch;
    }
}

enum file_state { FILE_PRESENT, FILE_UNAVAILABLE, FILE_WORTH_ASKING };

static enum file_state state_of(struct fetcher *fetcher, const struct context *context,
                                const struct wanted_file *file)
{
    AUTO_FREE char *path =
        download_path(fetcher->directory, file->build_id, file->kind, file->source);
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (exists && status.st_size > 0)
        return FILE_PRESENT;
    if (text_map_find(&fetcher->asked, text_of(path)) || servers_are_all_dropped(&fetcher->servers))
        return FILE_UNAVAILABLE;

    if (exists && !context->settings.refetch &&
        (uint64_t)(time(NULL) - status.st_mtime) < fetcher->miss_seconds) {
        report_note("%s: the servers lately did not have it; %s asks again", file->build_id,
                    setting_name(SETTING_REFETCH));
        return FILE_UNAVAILABLE;
    }
    return FILE_WORTH_ASKING;
}

/* Asks once for each of the files that is still worth it. */
static void ask_for(struct fetcher *fetcher, const struct context *context,
                    const struct wanted_file *files, size_t count)
{
    struct wanted_list chosen = {0};
    unsigned timeout = context->settings.fetch_timeout;

    for (size_t i = 0; i < count; i++) {
        if (state_of(fetcher, context, &files[i]) != FILE_WORTH_ASKING)
            continue;

        AUTO_FREE char *path =
            download_path(fetcher->directory, files[i].build_id, files[i].kind, files[i].source);

        /* The library asks no server while there is a miss, which is stale or is to be ignored. */
        download_forget_miss(path);
        text_map_insert(&fetcher->asked, text_of(path));
        *ARRAY_PUSH(&chosen) = files[i];
    }

    if (chosen.count)
        download_all(&fetcher->servers, fetcher->directory, chosen.items, chosen.count,
                     timeout ? timeout : DEFAULT_WAIT);
    free(chosen.items);
}

static enum fetch_result fetch_wanted(struct context *context, const char *build_id,
                                      struct wanted_file file, bool may_wait)
{
    if (!fetch_is_enabled(context))
        return FETCH_ABSENT;

    if ((size_t)snprintf(file.build_id, sizeof file.build_id, "%s", build_id) >
        DOWNLOAD_LONGEST_ID) {
        report_note("%s: too long a build ID to ask a server for", build_id);
        return FETCH_ABSENT;
    }

    struct fetcher *fetcher = fetcher_of(context);

    bring_up_to_date(fetcher, context);
    if (!fetcher->directory)
        return FETCH_ABSENT;

    enum file_state state = state_of(fetcher, context, &file);

    if (state == FILE_WORTH_ASKING && !may_wait) {
        *ARRAY_PUSH(&fetcher->queued) = file;
        return FETCH_QUEUED;
    }

    if (state == FILE_WORTH_ASKING) {
        ask_for(fetcher, context, &file, 1);
        state = state_of(fetcher, context, &file);
    }
    return state == FILE_PRESENT    ? FETCH_PRESENT
           : runtime_is_cancelled() ? FETCH_QUEUED
                                    : FETCH_ABSENT;
}

enum fetch_result fetch_file(struct context *context, const char *build_id, enum fetch_kind kind,
                             bool may_wait)
{
    return fetch_wanted(context, build_id, (struct wanted_file){.kind = kind}, may_wait);
}

char *fetch_source(struct context *context, const char *build_id, const char *source)
{
    struct wanted_file file = {.kind = FETCH_SOURCE, .source = source};

    /* A server knows a file only by its absolute path. */
    if (source[0] != '/' || strlen(source) >= PATH_MAX ||
        fetch_wanted(context, build_id, file, true) != FETCH_PRESENT)
        return NULL;
    return download_path(fetcher_of(context)->directory, build_id, FETCH_SOURCE, source);
}

void fetch_queued(struct context *context)
{
    struct fetcher *fetcher = fetcher_of(context);

    if (fetcher->queued.count == 0)
        return;

    bring_up_to_date(fetcher, context);
    ask_for(fetcher, context, fetcher->queued.items, fetcher->queued.count);
    fetcher->queued.count = 0;
}
