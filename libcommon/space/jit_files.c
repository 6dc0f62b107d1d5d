#include "space/jit_files.h"

#include <unistd.h>

#include "base/path.h"

#define CLOCK_SLACK_NS UINT64_C(2000000000)

void jit_author_seek(struct jit_author *author, unsigned pid, uint64_t seen_ns)
{
    AUTO_FREE char *directory = must_format("/proc/%u", pid);
    CLEANUP(live_deinit) struct live_process process;
    struct live_facts facts;
    struct error ignored;

    if (!live_init(&process, directory, pid, &ignored) || !live_read_facts(&process, &facts))
        return;

    if (facts.started_ns > seen_ns + CLOCK_SLACK_NS) {
        author->successor_ns = facts.started_ns;
        return;
    }

    live_find_root(&process);
    facts.started_ns = MAX_OF(facts.started_ns, author->facts.started_ns);
    *author = (struct jit_author){facts, true, 0, take_pointer(&process.root)};
}

static bool check_trust(const struct jit_author *author, const char *path,
                        const struct stat *status, struct error *error)
{
    const struct live_facts *facts = &author->facts;
    uint64_t modified_ns = file_identity_of(status).modified_ns;
    unsigned owner = status->st_uid;
    struct stat link;

    if (lstat(path, &link) != 0 || link.st_ino != status->st_ino || S_ISLNK(link.st_mode))
        return FAIL(error, "%s: is a symbolic link", path);
    if (owner != 0 && owner != geteuid() && owner != facts->real_user &&
        owner != facts->effective_user)
        return author->has_users ? FAIL(error, "%s: belongs to user %u, but the process to user %u",
                                        path, owner, facts->effective_user)
                                 : FAIL(error, "%s: belongs to another user", path);
    if (modified_ns + CLOCK_SLACK_NS < facts->started_ns)
        return FAIL(error, "%s: is older than the process", path);
    if (author->successor_ns && modified_ns >= author->successor_ns)
        return FAIL(error, "%s: may be of the later process that has that PID now", path);
    return true;
}

static int open_trusted(const struct jit_author *author, const char *path, struct stat *status,
                        struct error *error)
{
    int descriptor = file_open_regular(path, status, error);

    if (descriptor < 0 || check_trust(author, path, status, error))
        return descriptor;

    close(descriptor);
    return -1;
}

int jit_file_open(const struct context *context, const struct jit_author *author, const char *path,
                  struct stat *status, struct error *error)
{
    const struct settings *settings = &context->settings;
    const char *name = path_name(path);

    for (size_t i = 0; i < settings->search.count; i++) {
        const char *given = settings->search.items[i];
        AUTO_FREE char *file =
            path_is_directory(given) ? path_join(given, name) : must_strdup(given);
        int descriptor =
            strcmp(path_name(file), name) ? -1 : file_open_regular(file, status, error);

        if (descriptor >= 0)
            return descriptor;
    }

    /* A link at the end must not be followed, so only the folder is resolved. */
    AUTO_FREE char *own_folder = path_directory(path);
    AUTO_FREE char *folder =
        path_in_root(settings->root ? settings->root : author->root, own_folder);
    AUTO_FREE char *file = path_join(folder, name);
    AUTO_FREE char *moved = author->folder ? path_join(author->folder, name) : NULL;
    int descriptor = open_trusted(author, file, status, error);

    if (descriptor < 0 && error->code == ENOENT && moved)
        return open_trusted(author, moved, status, error);
    return descriptor;
}
