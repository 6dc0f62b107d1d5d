#include "locate/download.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "base/runtime.h"
#include "locate/download_child.h"

static const struct wanted_file impossible_file = {"e1fb0c5e00000000000000000000000000000001"};

/* The library calls back about once a second; newer releases only once a server is sending. */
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
    download->log_file = -1;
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

/*
 * The library removes its temporary file only when it is cancelled from its callback. Other
 * programs may have theirs in the same folder, so the child's is found among the files that it has
 * open.
 */
static void remove_partial_file(const struct download *download)
{
    AUTO_FREE char *descriptors = must_format("/proc/%d/fd", (int)download->child);
    AUTO_FREE char *pattern = must_format("*/%s/*.??????", download->file->build_id);
    siginfo_t stopped;

    kill(download->child, SIGSTOP);
    waitid(P_PID, (id_t)download->child, &stopped, WSTOPPED | WEXITED | WNOWAIT);

    DIR *folder = opendir(descriptors);

    if (!folder)
        return;

    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[PATH_MAX] = "";
        struct stat link;

        /* The link's mode tells how the file was opened. What we only read is not the download. */
        if (fstatat(dirfd(folder), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
            !(link.st_mode & S_IWUSR) ||
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 ||
            fnmatch(pattern, target, 0) != 0)
            continue;

        AUTO_FREE char *path = must_format("%s/%s/%s", download->cache_directory,
                                           download->file->build_id, path_name(target));

        unlink(path);
    }
    closedir(folder);
}

static void end_child(struct download *download)
{
    if (!download->child)
        return;

    if (download->running)
        remove_partial_file(download);

    kill(download->child, SIGKILL);
    waitpid(download->child, NULL, 0);
    close(download->socket);
    download->child = 0;
    download->socket = -1;
}

static bool start_log(struct download *download)
{
    if (download->log_file < 0)
        download->log_file = memfd_create("debuginfod", MFD_CLOEXEC);

    download->log = (struct download_log){0};
    return download->log_file >= 0 && ftruncate(download->log_file, 0) == 0 &&
           lseek(download->log_file, 0, SEEK_SET) == 0;
}

/* Between a server's headers and its first byte, only the log shows that it has accepted. */
static void notice_acceptance(struct download *download)
{
    char bytes[8192];
    struct text lines = download_log_take(&download->log, download->log_file, bytes, sizeof bytes);
    struct reply reply;
    uint64_t server;
    uint_least64_t nothing = 0;

    while (lines.size)
        download_log_read(&download->log, text_take_field(&lines, '\n'), &server, &reply);

    if (download->log.accepted)
        atomic_compare_exchange_strong(&download->received, &nothing, 1);
}

void download_start(struct download *download, const struct wanted_file *file)
{
    download->file = file;
    download->received = download->total = 0;
    download->sender = DOWNLOAD_UNKNOWN_SENDER;
    download->cancelled = false;
    download->outcome = DOWNLOAD_FAILED;

    for (size_t i = 0; i < download->list->count; i++) {
        download->servers[i].asked =
            download->is_probe ? i == download->probed : !download->list->items[i].dropped;
        reply_set(&download->servers[i].reply, REPLY_UNCLEAR, "the answer was not understood");
    }

    download->running = start_log(download) && (download->child || start_child(download));
    if (download->running)
        send(download->socket, "", 1, MSG_NOSIGNAL);
    else
        download_give_up(download, strerror(errno));
}

struct download *download_start_probe(const struct server_list *list, size_t server)
{
    AUTO_FREE char *pattern = path_join(file_scratch_directory(), "elfbox-probe-XXXXXX");
    struct download *probe = download_new(list, pattern);

    probe->probed = server;
    probe->is_probe = mkdtemp(probe->cache_directory) != NULL;
    if (probe->is_probe)
        download_start(probe, &impossible_file);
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
        if (!download->received)
            notice_acceptance(download);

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
    close_descriptor(&download->log_file);
    if (download->is_probe)
        path_remove_tree(download->cache_directory);
    free(download->cache_directory);
    munmap(download, shared_size(download->list));
}
