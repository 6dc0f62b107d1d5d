/* Downloads files for libelfbox, which must not fork its host. See api/fetch_protocol.h. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/fetch_protocol.h"
#include "base/file.h"
#include "base/report.h"
#include "base/runtime.h"
#include "base/setting.h"
#include "locate/download_queue.h"

struct request {
    struct buffer bytes; /* the strings lie here */
    const char *directory;
    uint64_t wait;
    struct server_list servers;
    struct wanted_file *items;
    size_t count, capacity;
};

static void send_field(enum fetch_field kind, const char *text)
{
    AUTO_FREE char *field = must_format("%c%s", kind, text);

    if (!file_write_all(STDIN_FILENO, field, strlen(field) + 1))
        _exit(EXIT_FAILURE);
}

static void on_message(const struct reporter *self, enum report_level level, const char *message)
{
    (void)self;
    send_field(level == REPORT_NOTE ? FIELD_NOTE : FIELD_WARNING, message);
}

static void add_file(struct request *request, enum fetch_kind kind, const char *build_id)
{
    struct wanted_file *file = ARRAY_PUSH(request);

    *file = (struct wanted_file){.kind = kind};
    snprintf(file->build_id, sizeof file->build_id, "%s", build_id);
}

static bool read_request(struct request *request)
{
    char *policy = NULL;
    ssize_t got;

    while ((got = read(STDIN_FILENO, buffer_room(&request->bytes, 4096), 4096)) > 0)
        request->bytes.size += (size_t)got;

    struct cursor fields = cursor_over(buffer_span(&request->bytes), false);

    while (cursor_left(&fields)) {
        enum fetch_field kind = cursor_u8(&fields);
        char *text = (char *)cursor_string(&fields).data;

        if (!text)
            return false;

        if (kind == FIELD_DIRECTORY)
            request->directory = text;
        else if (kind == FIELD_WAIT)
            text_parse_decimal(text_of(text), &request->wait);
        else if (kind == FIELD_POLICY)
            policy = text;
        else if (kind == FIELD_DEBUG_FILE || kind == FIELD_EXECUTABLE)
            add_file(request, kind == FIELD_EXECUTABLE ? FETCH_EXECUTABLE : FETCH_DEBUG_FILE, text);
        else
            *ARRAY_PUSH(&request->servers) = (struct server){
                text, take_pointer(&policy), kind == FIELD_DROPPED_SERVER, kind != FIELD_SERVER};
    }
    return got == 0 && request->directory;
}

int main(void)
{
    static const char *const option_names[SETTING_COUNT] = {[SETTING_FETCH_TIMEOUT] =
                                                                "`fetch_timeout`"};
    static const struct reporter reporter = {on_message};
    static struct runtime runtime = {&reporter, option_names};
    static struct request request;

    /* We end with the host, and keep none of its sockets open meanwhile. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef SYS_close_range
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
#endif

    runtime_enter(&runtime);
    if (!read_request(&request))
        return EXIT_FAILURE;

    download_all(&request.servers, request.directory, request.items, request.count,
                 (double)request.wait);

    for (size_t i = 0; i < request.servers.count; i++) {
        const struct server *server = &request.servers.items[i];

        send_field(server->dropped  ? FIELD_DROPPED_SERVER
                   : server->warned ? FIELD_WARNED_SERVER
                                    : FIELD_SERVER,
                   "");
    }
    return EXIT_SUCCESS;
}
