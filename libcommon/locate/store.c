#include "locate/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"

char *store_directory(void)
{
    return path_of_user_folder("ELFBOX_STORE", "XDG_DATA_HOME", ".local/share");
}

bool store_check(const char *directory, struct error *error)
{
    AUTO_FREE char *path = path_join(directory, "format");
    CLEANUP(buffer_deinit) struct buffer format = {0};
    struct stat status;

    /* Under sudo, HOME may be someone else's. */
    if (!getenv("ELFBOX_STORE") && stat(directory, &status) == 0 && status.st_uid != geteuid() &&
        status.st_uid != 0)
        return FAIL_AS(error, ERROR_DENIED,
                       "%s: belongs to user %u; name it in ELFBOX_STORE to use it", directory,
                       (unsigned)status.st_uid);

    return file_read(path, 4096, &format, error) &&
           (text_is(buffer_text(&format), STORE_FORMAT) ||
            FAIL_UNSUPPORTED(error, "%s: not a format that this version of elfbox reads", path));
}

char *store_link_prefix(const char *key)
{
    uint64_t hash = hash64(key, strlen(key), 0);

    return must_format("index/%02x/%016" PRIx64 ".", (unsigned)(hash >> 56), hash);
}

char *store_id_key(const char *kind, const char *build_id)
{
    return must_format("%s-id %.*s", kind, TEXT_ARGS(build_id_unpadded(build_id)));
}

char *store_unit_key(const char *kind, uint64_t unit_id)
{
    return must_format("%s-unit %016" PRIx64, kind, unit_id);
}

char *store_name_key(const char *kind, const char *path)
{
    return must_format("%s-name %s", kind, path_name(path));
}

/* Since /usr was merged, /usr/lib and /lib are one folder. */
char *store_path_key(const char *path)
{
    return must_format("binary-path %s", path + (text_starts_with(text_of(path), "/usr/") ? 4 : 0));
}

static bool is_usable(struct context *context, const char *directory)
{
    struct error error;

    if (store_check(directory, &error))
        return true;
    if (error.code != ENOENT && !atomic_exchange(&context->warned_of_store, true))
        report_warning("%s; the added packages are not used", error.message);
    return false;
}

/* It takes over the key. A link that leads nowhere is of a package that is coming or going. */
static void add_linked(struct candidates *candidates, char *key)
{
    AUTO_FREE char *prefix = store_link_prefix(key);
    AUTO_FREE char *directory = store_directory();

    free(key);
    if (!directory)
        return;

    AUTO_FREE char *start = path_join(directory, prefix);
    AUTO_FREE char *bucket = path_directory(start);
    CLEANUP(string_list_deinit) struct string_list links = {0};
    struct search_log *log = &candidates->search->log;

    search_log_path(log, &(struct place){NULL, bucket}, file_identity_at(bucket));
    if (is_usable(candidates->search->context, directory))
        path_list(bucket, &links);

    for (size_t i = 0; i < links.count; i++) {
        if (!text_starts_with(text_of(links.items[i]), path_name(prefix)))
            continue;

        AUTO_FREE char *link = path_join(bucket, links.items[i]);
        char *file = realpath(link, NULL);

        if (file)
            add_candidate_path(candidates, file);
        else
            log->unrepeatable = true;
    }
}

void from_store(struct candidates *candidates)
{
    const struct request *request = candidates->request;
    enum wanted wanted = request->wanted;

    if (wanted & (WANT_DWO | WANT_DWP))
        add_linked(candidates,
                   store_unit_key(wanted == WANT_DWO ? "dwo" : "dwp", request->unit_id));
    else if (request->build_id)
        add_linked(candidates,
                   store_id_key(wanted == WANT_EXECUTABLE ? "binary" : "debug", request->build_id));
    else if (request->has_crc)
        add_linked(candidates, store_name_key("debug", request->name));
}

void from_store_by_name(struct candidates *candidates)
{
    const struct request *request = candidates->request;

    add_linked(candidates, store_path_key(request->path));
    if (candidates->count == 0)
        add_linked(candidates, store_name_key("binary", request->name));
}
