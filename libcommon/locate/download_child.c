#include "locate/download_child.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define LIBRARY "libdebuginfod.so.1"

/* The library's callback takes no argument of ours. */
static struct {
    typeof(debuginfod_get_url) *get_url;
    typeof(debuginfod_find_debuginfo) *find_debuginfo, *find_executable;
    typeof(debuginfod_find_source) *find_source;
    debuginfod_client *client;

    struct download *download;
    size_t asked_count;

    struct download_log log;
} child;

/* The library numbers only the servers that it was given. */
static struct reply *reply_of_asked(uint64_t number)
{
    for (size_t i = 0; i < child.download->list->count; i++) {
        if (child.download->servers[i].asked && number-- == 0)
            return &child.download->servers[i].reply;
    }
    return NULL;
}

static void read_new_log_lines(void)
{
    char bytes[8192];
    struct text rest;

    while ((rest = download_log_take(&child.log, child.download->log_file, bytes, sizeof bytes))
               .size) {
        struct reply reply, *place;
        uint64_t number;

        if (getenv("DEBUGINFOD_VERBOSE"))
            (void)file_write_all(STDERR_FILENO, rest.data, rest.size);

        while (rest.size) {
            if (download_log_read(&child.log, text_take_field(&rest, '\n'), &number, &reply) &&
                (place = reply_of_asked(number)))
                *place = reply;
        }
    }
}

static size_t server_of(const char *url)
{
    const struct server_list *list = child.download->list;

    for (size_t i = 0; i < list->count; i++) {
        struct text rest = text_of(url);

        if (text_take_prefix(&rest, list->items[i].url) &&
            (text_starts_with(rest, "/buildid/") || text_starts_with(rest, "buildid/")))
            return i;
    }
    return DOWNLOAD_UNKNOWN_SENDER;
}

/* The log does not say whose a redirect is, so among several servers it is left to a probe. */
static bool is_looping(void)
{
    return child.asked_count == 1 && download_log_shows_loop(&child.log);
}

static int on_progress(debuginfod_client *client, long done, long total)
{
    struct download *download = child.download;
    const char *url = child.get_url(client);

    /* Until a server starts sending, `done` only counts the calls. */
    if (url && done >= 0) {
        download->sender = server_of(url);
        download->received = (uint64_t)done + 1;
        download->total = total > 0 ? (uint64_t)total : 0;
        return download->cancelled;
    }

    read_new_log_lines();
    return download->cancelled || is_looping();
}

static bool start_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY);

    if (!handle)
        return false;

    typeof(debuginfod_begin) *begin = dlsym(handle, "debuginfod_begin");
    typeof(debuginfod_set_progressfn) *set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    typeof(debuginfod_set_verbose_fd) *set_verbose_fd = dlsym(handle, "debuginfod_set_verbose_fd");

    child.get_url = dlsym(handle, "debuginfod_get_url");
    child.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    child.find_executable = dlsym(handle, "debuginfod_find_executable");
    child.find_source = dlsym(handle, "debuginfod_find_source");
    if (!begin || !set_progressfn || !set_verbose_fd || !child.get_url || !child.find_debuginfo ||
        !child.find_executable || !child.find_source || !(child.client = begin()))
        return false;

    set_progressfn(child.client, on_progress);
    set_verbose_fd(child.client, child.download->log_file);
    return true;
}

static bool prepare_child(struct download *download)
{
    const char *directory = download->cache_directory;

    child.download = download;
    setenv("DEBUGINFOD_CACHE_PATH", directory, 1);

    /* Its own retry appends to the half-written file, and its own timeout kills slow downloads. */
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", 1);
    setenv("DEBUGINFOD_TIMEOUT", "0", 0);

    if (!path_make_directories(directory) || access(directory, W_OK) != 0) {
        AUTO_FREE char *cause = must_format("%s: %s", directory, strerror(errno));

        download_give_up(download, cause);
        return false;
    }

    if (!start_library()) {
        const char *cause = dlerror();

        download_give_up(download, cause ? cause : LIBRARY " cannot start, or is only a stub");
        return false;
    }
    return true;
}

/* Returns a descriptor, or a negative errno value. */
static int find_file(const struct wanted_file *file, const char *path)
{
    const unsigned char *build_id = (const unsigned char *)file->build_id;
    AUTO_FREE char *cached = NULL;

    if (file->kind != FETCH_SOURCE)
        return (file->kind == FETCH_EXECUTABLE ? child.find_executable : child.find_debuginfo)(
            child.client, build_id, 0, NULL);

    int result = child.find_source(child.client, build_id, 0, file->source, &cached);

    if (result >= 0 && link(cached, path) != 0 && errno != EEXIST) {
        int failure = -errno;

        close(result);
        return failure;
    }
    return result;
}

static int ask_library(const struct download *download, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer urls = {0};

    child.asked_count = 0;
    for (size_t i = 0; i < download->list->count; i++) {
        const struct server *server = &download->list->items[i];

        if (download->servers[i].asked) {
            buffer_format(&urls, "%s %s ", server->policy ? server->policy : "", server->url);
            child.asked_count++;
        }
    }
    setenv("DEBUGINFOD_URLS", buffer_string(&urls), 1);

    child.log = (struct download_log){0};

    int result = find_file(download->file, path);

    close_descriptor(&result);
    read_new_log_lines();
    return result;
}

static size_t count_unclear_replies(const struct download *download)
{
    size_t count = 0;

    for (size_t i = 0; i < download->list->count; i++)
        count += download->servers[i].asked && download->servers[i].reply.kind == REPLY_UNCLEAR;
    return count;
}

/* Fills in what the log did not say. */
static enum download_outcome complete_replies(struct download *download, int result)
{
    const char *url = child.get_url(child.client);
    size_t sender = url ? server_of(url) : DOWNLOAD_UNKNOWN_SENDER;
    bool unclear_have_failed = count_unclear_replies(download) == child.log.unowned_count;
    bool all_missing = true;

    for (size_t i = 0; i < download->list->count; i++) {
        struct reply *reply = &download->servers[i].reply;

        if (!download->servers[i].asked)
            continue;

        if (result == -EFBIG)
            reply_set(reply, REPLY_REFUSED, "a file is larger than DEBUGINFOD_MAXSIZE");
        else if (i == sender)
            reply_set(reply, REPLY_FAILED, "the transfer broke off");
        else if (is_looping())
            reply_set(reply, REPLY_UNREACHABLE, "redirect loop");
        else if (url && reply->kind == REPLY_UNCLEAR)
            download->servers[i].asked = false; /* the library hung up on it for the sender */
        else if (reply->kind == REPLY_UNCLEAR && unclear_have_failed)
            *reply = child.log.unowned;
        else if (reply->kind == REPLY_UNCLEAR && result != -ENOENT)
            reply_set(reply, REPLY_UNREACHABLE, "%s", strerror(-result));

        all_missing &= reply->kind == REPLY_MISSING;
    }
    return all_missing ? DOWNLOAD_MISSING : DOWNLOAD_FAILED;
}

static void run_download(struct download *download)
{
    const struct wanted_file *file = download->file;
    AUTO_FREE char *path =
        download_path(download->cache_directory, file->build_id, file->kind, file->source);

    /* Another program has just asked, and the miss is not ours to remove. */
    if (download_is_miss(path)) {
        download->outcome = DOWNLOAD_MISSING;
        return;
    }

    int result = ask_library(download, path);

    if (download->cancelled && result < 0)
        download->outcome = DOWNLOAD_CANCELLED;
    else if (result >= 0)
        download->outcome = DOWNLOAD_FOUND;
    else if (result == -ENOSPC || result == -EROFS || result == -EDQUOT || result == -ENOMEM)
        download_give_up(download, strerror(-result));
    else
        download->outcome = complete_replies(download, result);

    /* The miss that a failure leaves would hide the file from other programs too. */
    if (download->outcome != DOWNLOAD_MISSING || child.asked_count < download->list->count)
        download_forget_miss(path);
}

void download_serve(struct download *download, int socket)
{
    char byte;

    if (!prepare_child(download))
        return;

    while (recv(socket, &byte, 1, 0) == 1) {
        run_download(download);
        send(socket, &byte, 1, MSG_NOSIGNAL);
    }
}
