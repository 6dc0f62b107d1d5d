#include "space/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"

#define LARGEST_MAPS ((size_t)1 << 30)
#define LARGEST_ENTRY ((size_t)4 << 20)
#define MOST_READS_OF_MAPS 3
#define KERNEL_THREAD_FLAG 0x200000

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STAT_STATE = 3, STAT_FLAGS = 9, STAT_CHILD_FAULTS = 11, STAT_START_TIME = 22 };

bool live_is_snapshot(const char *directory)
{
    struct statfs status;

    return statfs(directory, &status) == 0 && status.f_type != PROC_SUPER_MAGIC;
}

bool live_init(struct live_process *process, const char *directory, unsigned pid,
               struct error *error)
{
    *process = (struct live_process){.pid = pid, .directory = must_strdup(directory)};
    process->tasks = path_join(directory, "task");
    process->descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (process->descriptor < 0) {
        error_set(error, errno, "process %u: %s", pid,
                  errno == ENOENT ? "no such process" : strerror(errno));
        return false;
    }
    return true;
}

void live_deinit(struct live_process *process)
{
    if (process->directory)
        close_descriptor(&process->descriptor);

    free(process->directory);
    free(process->tasks);
    free(process->root);
    free(process->jail);
    buffer_deinit(&process->maps_text);
    *process = (struct live_process){0};
}

struct text proc_read(const char *directory, const char *name, struct buffer *contents)
{
    AUTO_FREE char *path = path_join(directory, name);
    struct error ignored;

    contents->size = 0;
    file_read(path, LARGEST_ENTRY, contents, &ignored);
    return (struct text){buffer_string(contents), contents->size};
}

static bool read_maps(const char *directory, struct buffer *contents, struct error *error)
{
    AUTO_FREE char *path = path_join(directory, "maps");

    contents->size = 0;
    return file_read(path, LARGEST_MAPS, contents, error);
}

struct text live_status_field(struct text status, const char *label)
{
    for (struct text rest = status; rest.size;) {
        struct text line = text_take_field(&rest, '\n');

        if (text_take_prefix(&line, label))
            return text_trim(line);
    }
    return (struct text){0};
}

uint64_t live_status_number(struct text status, const char *label)
{
    uint64_t number = 0;

    for (struct text words = live_status_field(status, label); words.size;)
        text_parse_decimal(text_take_word(&words), &number);
    return number;
}

/* 0 when it cannot be read. */
static uint64_t stat_field(const struct live_process *process, unsigned number)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    uint64_t value = 0;

    /* The command's name, in parentheses, may hold anything. */
    const char *name_end = strrchr(proc_read(process->directory, "stat", &contents).data, ')');
    struct text rest = text_skip(text_of(name_end), 1);

    for (unsigned field = STAT_STATE; field < number; field++)
        text_take_word(&rest);
    text_parse_decimal(text_take_word(&rest), &value);
    return value;
}

/* Every child makes a page fault, and the kernel adds those up as the children are reaped. */
bool live_has_reaped_children(const struct live_process *process)
{
    return stat_field(process, STAT_CHILD_FAULTS) > 0;
}

bool live_is_still_there(const struct live_process *process)
{
    struct stat status;

    return fstatat(process->descriptor, "maps", &status, 0) == 0;
}

/* Once the first thread has ended, its files in /proc are empty, and another thread's serve. */
static bool move_to_running_thread(struct live_process *process, struct buffer *text)
{
    AUTO_FREE char *proc = path_directory(process->directory);
    CLEANUP(string_list_deinit) struct string_list ids = {0};
    struct error ignored;

    path_list(process->tasks, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        AUTO_FREE char *directory = path_join(proc, ids.items[i]);

        if (read_maps(directory, text, &ignored) && text->size) {
            free(process->directory);
            process->directory = take_pointer(&directory);
            return true;
        }
    }
    return false;
}

bool live_read_maps_text(struct live_process *process, struct buffer *text, struct error *error)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    bool was_read = read_maps(process->directory, text, error);

    if (!was_read && (error->code == EACCES || error->code == EPERM))
        return FAIL_AS(error, ERROR_DENIED,
                       "process %u: permission denied; run this as its user, or as root",
                       process->pid);
    if (!was_read && error->code != ENOENT && error->code != ESRCH)
        return false;

    if (((was_read && text->size) || move_to_running_thread(process, text)) &&
        live_is_still_there(process)) {
        process->seen_ns = now_ns;
        return true;
    }

    if (live_is_still_there(process) && stat_field(process, STAT_FLAGS) & KERNEL_THREAD_FLAG)
        return FAIL(error, "process %u: a kernel thread, which has no mappings; see kaddr",
                    process->pid);

    process->exited = true;
    return FAIL_AS(error, ERROR_NOT_FOUND, "process %u: has exited", process->pid);
}

static bool same_inode(const char *a, const char *b)
{
    struct file_identity first = file_identity_at(a);
    struct file_identity second = file_identity_at(b);

    return first.device == second.device && first.inode == second.inode;
}

void live_find_root(struct live_process *process)
{
    AUTO_FREE char *root = path_join(process->directory, "root");
    AUTO_FREE char *mounts = path_join(process->directory, "ns/mnt");
    char jail[PATH_MAX];
    ssize_t length = readlink(root, jail, sizeof jail);

    free(take_pointer(&process->root));
    free(take_pointer(&process->jail));

    if (length > 1)
        process->jail = text_copy((struct text){jail, (size_t)length});
    if (length > 0 && (!same_inode(root, "/") || !same_inode(mounts, "/proc/self/ns/mnt")))
        process->root = take_pointer(&root);
}

bool live_parse_mappings(struct live_process *process, const struct buffer *text,
                         struct mapping_table *mappings, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader = {0};

    if (text_equal(buffer_text(text), buffer_text(&process->maps_text)))
        return true;

    line_reader_init_memory(&reader, buffer_span(text), process->directory);
    if (!mapping_table_read(mappings, &reader, error)) {
        mapping_table_deinit(mappings);
        return false;
    }

    process->maps_text.size = 0;
    buffer_add_text(&process->maps_text, buffer_text(text));
    live_find_root(process);
    return true;
}

bool live_read_mappings(struct live_process *process, struct mapping_table *mappings,
                        struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    /* The file is no snapshot: mappings that change while it is read may seem to overlap. */
    for (unsigned tries = 0; tries < MOST_READS_OF_MAPS; tries++) {
        if (!live_read_maps_text(process, &text, error))
            return false;
        if (live_parse_mappings(process, &text, mappings, error))
            return true;
    }
    return false;
}

bool live_read_memory(const struct live_process *process, uint64_t address, void *bytes,
                      size_t size)
{
    AUTO_FREE char *path = path_join(process->directory, "mem");
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    return descriptor >= 0 && live_is_still_there(process) &&
           pread(descriptor, bytes, size, (off_t)address) == (ssize_t)size;
}

char *live_path_inside(const struct live_process *process, const char *path)
{
    struct text inside = text_of(path);

    /* The paths in its maps are from our root, or from its mount namespace's: not from its own. */
    if (process->jail && text_take_prefix(&inside, process->jail) && inside.data[0] == '/')
        path = inside.data;
    return path_in_root(process->root, path);
}

bool live_is_mapped_file(const struct live_process *process, const struct mapping *mapping,
                         const char *path)
{
    struct file_identity file = file_identity_at(path);

    /* Nothing holds the inode of a process that has gone, so a new file may have its number. */
    return file.inode && file.device == mapping->device && file.inode == mapping->inode &&
           ((live_is_still_there(process) && !process->exited) ||
            file.changed_ns <= process->seen_ns);
}

char *live_find_handle(const struct live_process *process, const struct mapping *mapping)
{
    AUTO_FREE char *exact = must_format("%s/map_files/%" PRIx64 "-%" PRIx64, process->directory,
                                        mapping->start, mapping->limit);
    AUTO_FREE char *program = path_join(process->directory, "exe");
    AUTO_FREE char *descriptors = path_join(process->directory, "fd");

    if (!live_is_still_there(process))
        return NULL;

    /* Only root may follow map_files. The others serve the process's own user. */
    if (file_identity_at(exact).inode)
        return take_pointer(&exact);
    if (live_is_mapped_file(process, mapping, program))
        return take_pointer(&program);

    CLEANUP(string_list_deinit) struct string_list numbers = {0};

    path_list(descriptors, &numbers);
    for (size_t i = 0; i < numbers.count; i++) {
        AUTO_FREE char *path = path_join(descriptors, numbers.items[i]);

        if (live_is_mapped_file(process, mapping, path))
            return take_pointer(&path);
    }
    return NULL;
}

static uint64_t start_time_ns(const struct live_process *process)
{
    uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);

    return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
           stat_field(process, STAT_START_TIME) * tick_ns;
}

bool live_read_facts(const struct live_process *process, struct live_facts *facts)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = proc_read(process->directory, "status", &contents);
    struct text users = live_status_field(status, "Uid:");
    unsigned own_pid = (unsigned)live_status_number(status, "NStgid:");
    uint64_t real;
    uint64_t effective;

    if (!text_parse_decimal(text_take_word(&users), &real) ||
        !text_parse_decimal(text_take_word(&users), &effective))
        return false;

    *facts = (struct live_facts){own_pid ? own_pid : process->pid, (unsigned)real,
                                 (unsigned)effective, start_time_ns(process)};
    return live_is_still_there(process);
}
