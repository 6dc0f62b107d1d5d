#include "locate/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"

#define LIBRARY "libdebuginfod.so.1"
#define IMPOSSIBLE_BUILD_ID "e1fb0c5e00000000000000000000000000000001"

/* The library calls back about once a second, and cleans up only when cancelled from there. */
#define CANCEL_GRACE 1.2

/* In the child */

static struct {
    typeof(debuginfod_begin) *begin;
    typeof(debuginfod_set_progressfn) *set_progressfn;
    typeof(debuginfod_set_verbose_fd) *set_verbose_fd;
    typeof(debuginfod_get_url) *get_url;
    typeof(debuginfod_find_debuginfo) *find;
} library;

static struct request *running;

static void conclude(struct request *request, enum request_outcome outcome, const char *cause)
{
    request->outcome = outcome;
    snprintf(request->cause, sizeof request->cause, "%s", cause);
}

static bool load_library(enum fetch_kind kind)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY);

    if (!handle)
        return false;

    library.begin = dlsym(handle, "debuginfod_begin");
    library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library.set_verbose_fd = dlsym(handle, "debuginfod_set_verbose_fd");
    library.get_url = dlsym(handle, "debuginfod_get_url");
    library.find = dlsym(handle, kind == FETCH_EXECUTABLE ? "debuginfod_find_executable"
                                                          : "debuginfod_find_debuginfo");
    return library.begin && library.set_progressfn && library.set_verbose_fd && library.get_url &&
           library.find;
}

static int on_progress(debuginfod_client *client, long done, long total)
{
    /* Until a server starts sending, `done` only counts the calls. */
    if (library.get_url(client) && done >= 0) {
        running->received = (uint64_t)done + 1;
        running->total = total > 0 ? (uint64_t)total : 0;
    }
    return running->cancelled;
}

/* The library gives -ENOENT for 429 and 5xx as for 404: only its log tells them apart. */
static unsigned server_error_in_log(int log)
{
    static const char marker[] = "returned error: ";
    static char contents[1 << 16];
    ssize_t size = pread(log, contents, sizeof contents, 0);
    struct text rest = {contents, size > 0 ? (size_t)size : 0};
    uint64_t status;

    if (getenv("DEBUGINFOD_VERBOSE"))
        (void)file_write_all(STDERR_FILENO, rest.data, rest.size);

    while (rest.size) {
        rest = text_skip(rest, text_find(rest, marker) + strlen(marker));
        if (text_take_decimal(&rest, &status) && (status == 429 || (status >= 500 && status < 600)))
            return (unsigned)status;
    }
    return 0;
}

static void classify(int result, bool started_sending, unsigned server_error)
{
    char cause[64];

    snprintf(cause, sizeof cause, "HTTP status %u", server_error);

    if (result >= 0)
        conclude(running, REQUEST_FOUND, "");
    else if (running->cancelled)
        conclude(running, REQUEST_CANCELLED, "");
    else if (result == -ENOSPC || result == -EROFS || result == -EDQUOT || result == -ENOMEM)
        conclude(running, REQUEST_IMPOSSIBLE, strerror(-result));
    else if (started_sending)
        conclude(running, REQUEST_FAILED, "the transfer broke off");
    else if (server_error)
        conclude(running, REQUEST_FAILED, cause);
    else if (result == -ENOENT || result == -EFBIG)
        conclude(running, REQUEST_MISSING, "");
    else
        conclude(running, REQUEST_UNREACHABLE, strerror(-result));
}

static void run_in_child(const char *urls, const char *cache_directory, const char *build_id,
                         enum fetch_kind kind)
{
    setenv("DEBUGINFOD_URLS", urls, 1);
    setenv("DEBUGINFOD_CACHE_PATH", cache_directory, 1);

    /* Its own retry appends to the half-written file, and its own timeout kills slow downloads. */
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", 1);
    setenv("DEBUGINFOD_TIMEOUT", "0", 0);

    if (!path_make_directories(cache_directory) || access(cache_directory, W_OK) != 0) {
        AUTO_FREE char *cause = must_format("%s: %s", cache_directory, strerror(errno));

        conclude(running, REQUEST_IMPOSSIBLE, cause);
        return;
    }

    debuginfod_client *client = load_library(kind) ? library.begin() : NULL;
    int log = memfd_create("debuginfod", 0);

    if (!client) {
        const char *cause = dlerror();

        conclude(running, REQUEST_IMPOSSIBLE,
                 cause ? cause : LIBRARY " cannot start, or is only a stub");
        return;
    }

    library.set_progressfn(client, on_progress);
    library.set_verbose_fd(client, log);

    int result = library.find(client, (const unsigned char *)build_id, 0, NULL);

    classify(result, library.get_url(client) != NULL, server_error_in_log(log));
}

/* In the parent */

static struct request *new_request(void)
{
    struct request *request =
        mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (request == MAP_FAILED)
        report_out_of_memory();

    conclude(request, REQUEST_FAILED, "the download process died");
    return request;
}

static struct request *launch(struct request *request, const char *urls,
                              const char *cache_directory, const char *build_id,
                              enum fetch_kind kind)
{
    pid_t parent = getpid();
    pid_t child = fork();

    if (child == 0) {
        running = request;
        report_install(NULL);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            run_in_child(urls, cache_directory, build_id, kind);
        _exit(0);
    }

    if (child < 0)
        conclude(request, REQUEST_IMPOSSIBLE, strerror(errno));
    else
        request->child = child;
    return request;
}

struct request *request_start(const char *urls, const char *cache_directory, const char *build_id,
                              enum fetch_kind kind)
{
    return launch(new_request(), urls, cache_directory, build_id, kind);
}

struct request *request_start_probe(const char *url)
{
    struct request *request = new_request();
    char *directory = request->scratch_directory;

    snprintf(directory, sizeof request->scratch_directory, "%s/elfbox-probe-XXXXXX",
             path_temporary_directory());

    if (mkdtemp(directory))
        return launch(request, url, directory, IMPOSSIBLE_BUILD_ID, FETCH_DEBUG_FILE);

    directory[0] = '\0';
    conclude(request, REQUEST_IMPOSSIBLE,
             "no answer yet, and no temporary folder to probe it from");
    return request;
}

bool request_is_finished(struct request *request)
{
    if (request->child && waitpid(request->child, NULL, WNOHANG) != 0)
        request->child = 0;
    return request->child == 0;
}

static void kill_child(struct request *request)
{
    if (request_is_finished(request))
        return;

    kill(request->child, SIGKILL);
    waitpid(request->child, NULL, 0);
    request->child = 0;
    conclude(request, REQUEST_CANCELLED, "");
}

enum request_outcome request_cancel(struct request *request)
{
    double deadline = clock_seconds() + CANCEL_GRACE;

    request->cancelled = true;
    while (!request_is_finished(request) && clock_seconds() < deadline)
        usleep(2000);

    kill_child(request);
    return request->outcome;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void request_end(struct request *request)
{
    if (!request)
        return;

    kill_child(request);
    if (request->scratch_directory[0])
        nftw(request->scratch_directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    munmap(request, sizeof *request);
}
