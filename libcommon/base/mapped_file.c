#include "base/mapped_file.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* Guards are reused and never freed, so the signal handler can walk them without a lock. */
struct mapping_guard {
    struct mapping_guard *next;
    struct mapping_guard *next_unused;
    atomic_uintptr_t start;
    atomic_size_t size;
    atomic_bool torn;
};

static struct mapping_guard *_Atomic all_guards;
static struct mapping_guard *unused_guards;
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static size_t page_size;
static atomic_bool is_guarding;

static void pass_on(int signal_number, siginfo_t *info, void *context)
{
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        sigaction(signal_number, &earlier_action, NULL);
        raise(signal_number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(signal_number, info, context);
    } else {
        earlier_action.sa_handler(signal_number);
    }
}

static void on_bus_error(int signal_number, siginfo_t *info, void *context)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

    /* One that was sent by a process has no address. */
    for (struct mapping_guard *guard = info->si_code > 0 ? all_guards : NULL; guard;
         guard = guard->next) {
        size_t offset = (uintptr_t)page - guard->start;
        size_t size = guard->size;

        if (offset >= size)
            continue;

        guard->torn = true;
        if (mmap(page, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
            MAP_FAILED)
            return;
    }

    pass_on(signal_number, info, context);
}

void mapped_files_guard(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    pthread_mutex_lock(&guards_lock);
    if (!is_guarding) {
        page_size = (size_t)sysconf(_SC_PAGESIZE);
        sigaction(SIGBUS, &action, &earlier_action);
        is_guarding = true;
    }
    pthread_mutex_unlock(&guards_lock);
}

static struct mapping_guard *guard_mapping(struct span bytes)
{
    pthread_mutex_lock(&guards_lock);

    struct mapping_guard *guard = unused_guards;

    if (guard) {
        unused_guards = guard->next_unused;
    } else {
        guard = must_calloc(1, sizeof *guard);
        guard->next = all_guards;
        all_guards = guard;
    }

    guard->torn = false;
    guard->start = (uintptr_t)bytes.data;
    guard->size = bytes.size;

    pthread_mutex_unlock(&guards_lock);
    return guard;
}

static void release_guard(struct mapping_guard *guard)
{
    pthread_mutex_lock(&guards_lock);
    guard->size = 0;
    guard->next_unused = unused_guards;
    unused_guards = guard;
    pthread_mutex_unlock(&guards_lock);
}

bool mapped_file_init(struct mapped_file *file, int descriptor, const char *name,
                      struct error *error)
{
    struct stat status;

    *file = (struct mapped_file){0};
    if (fstat(descriptor, &status) != 0)
        return FAIL_ERRNO(error, name);

    size_t size = (size_t)status.st_size;

    file->identity = file_identity_of(&status);
    if (size != file->identity.size)
        return FAIL_AS(error, ERROR_LIMIT, "%s: too large to map on this machine", name);
    if (size == 0)
        return true;

    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    if (data == MAP_FAILED)
        return FAIL_ERRNO(error, name);

    file->bytes = (struct span){data, size};
    file->guard = is_guarding ? guard_mapping(file->bytes) : NULL;
    return true;
}

bool mapped_file_open(struct mapped_file *file, const char *path, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);

    *file = (struct mapped_file){0};
    return descriptor >= 0 && mapped_file_init(file, descriptor, path, error);
}

void mapped_file_deinit(struct mapped_file *file)
{
    if (file->guard)
        release_guard(file->guard);
    if (file->bytes.data)
        munmap((void *)file->bytes.data, file->bytes.size);
    *file = (struct mapped_file){0};
}

bool mapped_file_torn(const struct mapped_file *file)
{
    return file->guard && file->guard->torn;
}

bool mapped_file_changed(const struct mapped_file *file, const char *path)
{
    if (!file->bytes.data)
        return false;

    struct file_identity now = file_identity_at(path);
    bool same_file = now.device == file->identity.device && now.inode == file->identity.inode;

    return mapped_file_torn(file) || (same_file && !file_identity_equal(&now, &file->identity));
}

void mapped_file_drop_pages(const struct mapped_file *file, struct span part)
{
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
    size_t into_page = offset % (size_t)getpagesize();

    if (part.size && span_part(file->bytes, offset, part.size).data)
        madvise((void *)(part.data - into_page), into_page + part.size, MADV_DONTNEED);
}
