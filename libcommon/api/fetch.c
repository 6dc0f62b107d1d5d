/*
 * The library's download_all(), linked in place of that of locate/download_queue.c. That one forks,
 * and a guest must not run on in a copy of its host. So this starts tools/fetch_helper.c, which
 * calls that one. api/fetch_protocol.h has what they say to each other.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/fetch_protocol.h"
#include "base/buffer.h"
#include "base/path.h"
#include "base/report.h"
#include "base/runtime.h"
#include "locate/download_queue.h"

#define TICK_MS 20

/* It lies beside the shared library, wherever that was moved to. */
static char *helper_path(void)
{
    static const char name[] = "libelfbox0/fetch";
    Dl_info self;

    if (!dladdr(name, &self) || !self.dli_fname ||
        !text_starts_with(text_of(path_name(self.dli_fname)), "libelfbox.so"))
        return path_join(ELFBOX_LIBDIR, name);

    AUTO_FREE char *folder = path_directory(self.dli_fname);

    return path_join(folder, name);
}

/* Returns 0 or an errno value. */
static int spawn_helper(char *path, int socket, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

    /* In a group of its own, it does not get a Ctrl-C that the host may choose to outlive. */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);

    int failure =
        posix_spawn(child, path, &actions, &attributes, (char *const[]){path, NULL}, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void add_field(struct buffer *request, enum fetch_field kind, const char *text)
{
    buffer_format(request, "%c%s", kind, text);
    buffer_add_char(request, '\0');
}

static void write_request(struct buffer *request, const struct server_list *servers,
                          const char *cache_directory, const struct wanted_file *files,
                          size_t count, double wait)
{
    AUTO_FREE char *seconds = must_format("%u", (unsigned)wait);

    add_field(request, FIELD_DIRECTORY, cache_directory);
    add_field(request, FIELD_WAIT, seconds);

    for (size_t i = 0; i < servers->count; i++) {
        const struct server *server = &servers->items[i];

        if (server->policy)
            add_field(request, FIELD_POLICY, server->policy);
        add_field(request,
                  server->dropped  ? FIELD_DROPPED_SERVER
                  : server->warned ? FIELD_WARNED_SERVER
                                   : FIELD_SERVER,
                  server->url);
    }

    for (size_t i = 0; i < count; i++)
        add_field(request, files[i].kind == FETCH_EXECUTABLE ? FIELD_EXECUTABLE : FIELD_DEBUG_FILE,
                  files[i].build_id);
}

static void send_request(int socket, struct text rest)
{
    while (rest.size) {
        ssize_t sent = send(socket, rest.data, rest.size, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            break;
        rest = text_skip(rest, sent < 0 ? 0 : (size_t)sent);
    }
    shutdown(socket, SHUT_WR);
}

/* False when the call was cancelled first. */
static bool receive_reply(int socket, struct buffer *reply)
{
    while (!runtime_is_cancelled()) {
        if (poll(&(struct pollfd){socket, POLLIN}, 1, TICK_MS) <= 0)
            continue;

        ssize_t got = recv(socket, buffer_room(reply, 4096), 4096, 0);

        if (got > 0)
            reply->size += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return true;
    }
    return false;
}

/* False when it lacks the state of some server, so the helper died. */
static bool read_reply(struct span reply, struct server_list *servers)
{
    size_t told = 0;

    for (struct cursor fields = cursor_over(reply, false); cursor_left(&fields);) {
        enum fetch_field kind = cursor_u8(&fields);
        struct text text = cursor_string(&fields);

        if (kind == FIELD_NOTE || kind == FIELD_WARNING) {
            (kind == FIELD_NOTE ? report_note : report_warning)("%.*s", TEXT_ARGS(text));
        } else if (told < servers->count) {
            servers->items[told].dropped = kind == FIELD_DROPPED_SERVER;
            servers->items[told++].warned = kind != FIELD_SERVER;
        }
    }
    return told == servers->count;
}

static void give_up(struct server_list *servers, const char *path, const char *cause)
{
    report_warning("%s: %s; nothing is fetched", path, cause);
    for (size_t i = 0; i < servers->count; i++)
        servers->items[i].dropped = true;
}

void download_all(struct server_list *servers, const char *cache_directory,
                  const struct wanted_file *files, size_t count, double wait)
{
    CLEANUP(buffer_deinit) struct buffer request = {0};
    CLEANUP(buffer_deinit) struct buffer reply = {0};
    AUTO_FREE char *path = helper_path();
    int ends[2];
    pid_t child;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        report_warning("%s: %m; nothing is fetched for now", path);
        return;
    }

    AUTO_CLOSE int socket = ends[0];
    int failure = spawn_helper(path, ends[1], &child);

    close(ends[1]);
    if (failure) {
        give_up(servers, path, strerror(failure));
        return;
    }

    write_request(&request, servers, cache_directory, files, count, wait);
    send_request(socket, buffer_text(&request));

    bool has_ended = receive_reply(socket, &reply);

    /* Its own children die with it. The host may reap it before we can. */
    if (!has_ended)
        kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;

    if (has_ended && !read_reply(buffer_span(&reply), servers))
        give_up(servers, path, "ended early");
}
