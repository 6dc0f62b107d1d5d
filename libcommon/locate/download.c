#include "locate/download.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "base/runtime.h"
#include "locate/download_child.h"

#define IMPOSSIBLE_BUILD_ID "e1fb0c5e00000000000000000000000000000001"

/* The library calls back about once a second, and cleans up only when cancelled from there. */
#define CANCEL_GRACE 1.2

void download_give_up(struct download *download, const char *cause)
{
    download->outcome = DOWNLOAD_IMPOSSIBLE;
    snprintf(download->cause, sizeof download->cause, "%s", cause);
}

static size_t shared_size(const struct server_list *list)
{
    const struct download *download;

    return sizeof *download + list->count * sizeof *download->servers;
}

struct download *download_new(const struct server_list *list, const char *cache_directory)
{
    struct download *download =
        mmap(NULL, shared_size(list), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (download == MAP_FAILED)
        report_out_of_memory();

    download->list = list;
    download->cache_directory = must_strdup(cache_directory);
    download->socket = -1;
    return download;
}

static bool start_child(struct download *download)
{
    pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;

    background_wait_for_all();

    pid_t forked = fork();

    if (forked == 0) {
        runtime_current()->reporter = NULL;
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            download_serve(download, ends[1]);
        _exit(0);
    }

    close(ends[1]);
    if (forked < 0) {
        close(ends[0]);
        return false;
    }

    download->child = forked;
    download->socket = ends[0];
    return true;
}

static void end_child(struct download *download)
{
    if (!download->child)
        return;

    kill(download->child, SIGKILL);
    waitpid(download->child, NULL, 0);
    close(download->socket);
    download->child = 0;
    download->socket = -1;
}

static void launch(struct download *download, const char *build_id, enum fetch_kind kind)
{
    snprintf(download->build_id, sizeof download->build_id, "%s", build_id);
    download->kind = kind;
    download->received = download->total = 0;
    download->sender = DOWNLOAD_UNKNOWN_SENDER;
    download->cancelled = false;
    download->outcome = DOWNLOAD_FAILED;

    for (size_t i = 0; i < download->list->count; i++)
        reply_set(&download->servers[i].reply, REPLY_UNCLEAR, "the answer was not understood");

    download->running = download->child || start_child(download);
    if (download->running)
        send(download->socket, "", 1, MSG_NOSIGNAL);
    else
        download_give_up(download, strerror(errno));
}

void download_start(struct download *download, const char *build_id, enum fetch_kind kind,
                    const char *source)
{
    snprintf(download->source, sizeof download->source, "%s", source ? source : "");
    for (size_t i = 0; i < download->list->count; i++)
        download->servers[i].asked = !download->list->items[i].dropped;
    launch(download, build_id, kind);
}

struct download *download_start_probe(const struct server_list *list, size_t server)
{
    AUTO_FREE char *pattern = path_join(file_scratch_directory(), "elfbox-probe-XXXXXX");
    struct download *probe = download_new(list, pattern);

    probe->servers[server].asked = true;
    probe->is_probe = mkdtemp(probe->cache_directory) != NULL;
    if (probe->is_probe)
        launch(probe, IMPOSSIBLE_BUILD_ID, FETCH_DEBUG_FILE);
    else
        download_give_up(probe, "no answer yet, and no temporary folder to probe it from");
    return probe;
}

bool download_is_finished(struct download *download)
{
    char byte;

    if (!download->running)
        return true;

    ssize_t got = recv(download->socket, &byte, 1, MSG_DONTWAIT);

    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        if (!download->cancelled || clock_seconds() < download->cancelled_at + CANCEL_GRACE)
            return false;

        end_child(download);
        download->outcome = DOWNLOAD_CANCELLED;
    } else if (got != 1) {
        end_child(download);
        for (size_t i = 0; i < download->list->count; i++)
            reply_set(&download->servers[i].reply, REPLY_FAILED, "the download process died");
    }

    download->running = false;
    return true;
}

void download_cancel(struct download *download)
{
    if (!download->cancelled)
        download->cancelled_at = clock_seconds();
    download->cancelled = true;
}

void download_free(struct download *download)
{
    if (!download)
        return;

    end_child(download);
    if (download->is_probe)
        path_remove_tree(download->cache_directory);
    free(download->cache_directory);
    munmap(download, shared_size(download->list));
}
