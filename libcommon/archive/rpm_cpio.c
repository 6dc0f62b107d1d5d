#include "archive/rpm_cpio.h"

#include <archive_entry.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"

#define MAGIC_SIZE 6
#define NUMBER_SIZE 8
#define HEADER_SIZE 16 /* those two, and padding */

#define FLAG_GHOST (1 << 6)

enum {
    TAG_MODES = 1030,
    TAG_LINK_TARGETS = 1036,
    TAG_FLAGS = 1037,
    TAG_DEVICES = 1095,
    TAG_INODES = 1096,
    TAG_DIRECTORY_NUMBERS = 1116,
    TAG_BASE_NAMES = 1117,
    TAG_DIRECTORIES = 1118,
    TAG_LONG_SIZES = 5008,
};

struct rpm_file {
    struct text directory, name, target;
    uint64_t size;
    uint64_t inode; /* with its device; 0 for what can be no hard link */
    uint16_t mode;
};

struct rpm_cpio {
    struct archive *payload;
    struct archive_entry *header;
    uint64_t left, padding; /* of the entry's data */

    struct {
        struct rpm_file *items;
        size_t count, capacity;
    } files;
    struct number_map data_holders; /* from an inode to the last file that has it, plus one */
};

bool rpm_has_stripped_cpio(const struct rpm *rpm)
{
    return rpm_find(rpm->header, TAG_LONG_SIZES, RPM_INT64).count > 0;
}

/* It stops at the first file that the header does not wholly describe. */
static void list_files(struct rpm_cpio *cpio, const struct rpm *rpm)
{
    struct rpm_values directory_names = rpm_find(rpm->header, TAG_DIRECTORIES, RPM_STRINGS);
    struct rpm_values sizes = rpm_find(rpm->header, TAG_LONG_SIZES, RPM_INT64);
    struct cursor names = rpm_find(rpm->header, TAG_BASE_NAMES, RPM_STRINGS).cursor;
    struct cursor targets = rpm_find(rpm->header, TAG_LINK_TARGETS, RPM_STRINGS).cursor;
    struct cursor numbers = rpm_find(rpm->header, TAG_DIRECTORY_NUMBERS, RPM_INT32).cursor;
    struct cursor modes = rpm_find(rpm->header, TAG_MODES, RPM_INT16).cursor;
    struct cursor flags = rpm_find(rpm->header, TAG_FLAGS, RPM_INT32).cursor;
    struct cursor devices = rpm_find(rpm->header, TAG_DEVICES, RPM_INT32).cursor;
    struct cursor inodes = rpm_find(rpm->header, TAG_INODES, RPM_INT32).cursor;
    uint32_t directory_count = MIN_OF(directory_names.count, sizes.count);
    AUTO_FREE struct text *directories = must_calloc(directory_count + 1, sizeof *directories);

    for (uint32_t i = 0; i < directory_count; i++)
        directories[i] = cursor_string(&directory_names.cursor);

    while (cpio->files.count < sizes.count) {
        uint32_t directory = cursor_u32(&numbers);
        uint64_t device = cursor_u32(&devices);
        uint32_t inode = cursor_u32(&inodes);
        bool is_ghost = cursor_u32(&flags) & FLAG_GHOST;
        struct rpm_file file = {
            .directory = directories[MIN_OF(directory, directory_count)],
            .name = cursor_string(&names),
            .target = cursor_string(&targets),
            .size = cursor_u64(&sizes.cursor),
            .mode = cursor_u16(&modes),
        };

        if (!file.directory.data || !file.name.data || sizes.cursor.failed || modes.failed ||
            file.size > INT64_MAX)
            return;

        file.inode = S_ISREG(file.mode) && !is_ghost && inode ? device << 32 | inode : 0;
        *ARRAY_PUSH(&cpio->files) = file;
        if (file.inode)
            number_map_put(&cpio->data_holders, file.inode, cpio->files.count);
    }
}

struct rpm_cpio *rpm_cpio_open(const struct rpm *rpm, struct archive *payload)
{
    struct rpm_cpio *cpio = must_calloc(1, sizeof *cpio);

    cpio->payload = payload;
    cpio->header = archive_entry_new();
    if (!cpio->header)
        report_out_of_memory();

    list_files(cpio, rpm);
    return cpio;
}

void rpm_cpio_close(struct rpm_cpio *cpio)
{
    if (!cpio)
        return;

    archive_entry_free(cpio->header);
    number_map_deinit(&cpio->data_holders);
    free(cpio->files.items);
    free(cpio);
}

static bool read_exactly(struct rpm_cpio *cpio, void *out, size_t size)
{
    return archive_read_data(cpio->payload, out, size) == (la_ssize_t)size;
}

la_ssize_t rpm_cpio_read(struct rpm_cpio *cpio, void *out, size_t size)
{
    size = (size_t)MIN_OF(size, cpio->left);
    cpio->left -= size;
    return read_exactly(cpio, out, size) ? (la_ssize_t)size : ARCHIVE_FATAL;
}

static char *path_of(const struct rpm_file *file)
{
    return must_format("%.*s%.*s", TEXT_ARGS(file->directory), TEXT_ARGS(file->name));
}

static void describe(struct rpm_cpio *cpio, const struct rpm_file *file)
{
    uint64_t holder = file->inode ? number_map_get(&cpio->data_holders, file->inode) : 0;
    AUTO_FREE char *path = path_of(file);

    archive_entry_clear(cpio->header);
    archive_entry_copy_pathname(cpio->header, path);
    archive_entry_set_mode(cpio->header, file->mode);
    cpio->left = S_ISREG(file->mode) || S_ISLNK(file->mode) ? file->size : 0;

    if (S_ISLNK(file->mode))
        archive_entry_copy_symlink(cpio->header, file->target.data);

    if (holder && file != &cpio->files.items[holder - 1]) {
        AUTO_FREE char *target = path_of(&cpio->files.items[holder - 1]);

        archive_entry_copy_hardlink(cpio->header, target);
        cpio->left = 0;
    }

    archive_entry_set_size(cpio->header, (la_int64_t)cpio->left);
    cpio->padding = -cpio->left % 4;
}

int rpm_cpio_next_header(struct rpm_cpio *cpio, struct archive_entry **header)
{
    char bytes[HEADER_SIZE];
    uint64_t number;

    if (!read_exactly(cpio, bytes, cpio->padding) || !read_exactly(cpio, bytes, sizeof bytes))
        return ARCHIVE_FATAL;

    /* Only the trailer has a whole header. */
    if (memcmp(bytes, "070701", MAGIC_SIZE) == 0)
        return ARCHIVE_EOF;

    if (memcmp(bytes, "07070X", MAGIC_SIZE) != 0 ||
        !text_parse_hex((struct text){bytes + MAGIC_SIZE, NUMBER_SIZE}, &number) ||
        number >= cpio->files.count) {
        archive_set_error(cpio->payload, 0, "its payload does not fit its header");
        return ARCHIVE_FATAL;
    }

    describe(cpio, &cpio->files.items[number]);
    *header = cpio->header;
    return ARCHIVE_OK;
}
