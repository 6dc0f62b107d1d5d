#include "archive/reader.h"

#include <errno.h>
#include <stdlib.h>

#include "archive/state.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"

#define LARGEST_IN_MEMORY ((size_t)8 << 20)

/* What an entry counts for, beyond its data, so that empty ones reach the limit too. */
#define ENTRY_COST 4096

bool package_is_for_root(const struct package_reader *reader)
{
    return reader->format == FORMAT_DEB || reader->format == FORMAT_RPM;
}

static bool charge(struct package_reader *reader, uint64_t size, struct error *error)
{
    if (size > reader->options->max_unpacked - reader->charged)
        return container_fail_over_limit(reader, error);

    reader->charged += size;
    return true;
}

/* Leaves the kind as ENTRY_END for an entry of no interest. */
static bool describe(struct package_reader *reader, struct archive_entry *header,
                     struct package_entry *entry, struct error *error)
{
    const char *hard_link = archive_entry_hardlink(header);
    const char *target = archive_entry_symlink(header);
    const char *name = entry_name_of(header);
    size_t names_size = strlen(name) + text_of(hard_link).size + text_of(target).size;
    bool is_folder = archive_entry_filetype(header) == AE_IFDIR;

    *entry = (struct package_entry){.name = name};
    entry->is_private = !(archive_entry_perm(header) & (is_folder ? S_IXOTH : S_IROTH)) &&
                        (reader->format != FORMAT_ZIP || reader->inner);
    reader->declared_size = (uint64_t)MAX_OF(archive_entry_size(header), 0);

    if (names_size > LIMIT_NAME_LENGTH)
        return FAIL(error, "malformed package (a name is over %zu bytes)", LIMIT_NAME_LENGTH);

    /* Names stay in memory, so they count for more than data does. */
    if (!charge(reader, ENTRY_COST + 32 * names_size, error) ||
        !charge(reader, reader->declared_size, error))
        return false;

    free(reader->link);
    reader->link = hard_link ? path_join("/", hard_link) : NULL;

    if (is_folder) {
        entry->kind = ENTRY_FOLDER;
        return true;
    }

    /* cpio keeps the data of hard links under the last of their names. */
    if (!hard_link && archive_entry_nlink(header) > 1 && reader->declared_size == 0 && !target)
        return true;

    if (archive_entry_filetype(header) == AE_IFLNK || (hard_link && reader->declared_size == 0)) {
        entry->kind = ENTRY_LINK;
        entry->target = target ? target : hard_link ? reader->link : "";
    } else if (archive_entry_filetype(header) == AE_IFREG || hard_link) {
        ssize_t got = container_read(reader, reader->start, sizeof reader->start, error);

        if (got < 0)
            return false;

        reader->start_size = (size_t)got;
        entry->kind = ENTRY_FILE;
        entry->other_name = reader->link;
        entry->start = (struct span){reader->start, reader->start_size};
    }
    return true;
}

bool package_next(struct package_reader *reader, struct package_entry *entry, struct error *error)
{
    for (entry->kind = ENTRY_END; entry->kind == ENTRY_END;) {
        struct archive_entry *header;

        if (!container_next(reader, &header, error))
            return false;
        if (!header)
            break;
        if (!describe(reader, header, entry, error))
            return false;
    }
    return true;
}

/* Appends the next piece of a file of which `done` bytes have been read. */
static ssize_t read_piece(struct package_reader *reader, uint64_t done, struct buffer *out,
                          struct error *error)
{
    ssize_t got = container_read(reader, buffer_room(out, READ_SIZE), READ_SIZE, error);

    if (got < 0)
        return -1;
    out->size += (size_t)got;

    /* A zip need not declare a size, or the true one. */
    if (done + (size_t)got > reader->declared_size && !charge(reader, (size_t)got, error))
        return -1;
    return got;
}

/* Writes out what is in `bytes`, which is the start of the file, and then the rest of it. */
static bool spill(struct package_reader *reader, struct buffer *bytes, int descriptor,
                  const char *folder, const char *variable, struct error *error)
{
    ssize_t got = 1;

    for (uint64_t size = 0; got > 0; got = read_piece(reader, size, bytes, error)) {
        if (descriptor < 0 || !file_write_all(descriptor, bytes->data, bytes->size)) {
            error_set(error, errno,
                      "cannot write a temporary file in %s: %m; set %s to a folder with more room",
                      folder, variable);
            return false;
        }
        size += bytes->size;
        bytes->size = 0;
    }
    return got == 0;
}

bool package_extract(struct package_reader *reader, struct extracted *file, struct error *error)
{
    bool is_large = reader->declared_size > LARGEST_IN_MEMORY;

    *file = (struct extracted){.descriptor = -1};
    buffer_room(&file->bytes, (is_large ? 0 : reader->declared_size) + READ_SIZE);
    buffer_add(&file->bytes, reader->start, reader->start_size);

    while (!is_large && file->bytes.size <= LARGEST_IN_MEMORY) {
        ssize_t got = read_piece(reader, file->bytes.size, &file->bytes, error);

        if (got <= 0)
            return got == 0;
    }

    file->descriptor = file_open_nameless(file_scratch_directory());
    return spill(reader, &file->bytes, file->descriptor, file_scratch_directory(), "TMPDIR", error);
}

bool package_extract_into(struct package_reader *reader, int descriptor, const char *folder,
                          const char *variable, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    buffer_add(&bytes, reader->start, reader->start_size);
    return spill(reader, &bytes, descriptor, folder, variable, error);
}

void extracted_deinit(struct extracted *file)
{
    buffer_deinit(&file->bytes);
    close_descriptor(&file->descriptor);
    file->descriptor = -1;
}
