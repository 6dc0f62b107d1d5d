#include "archive/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/stream.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/report.h"

#define READ_SIZE ((size_t)256 << 10)
#define LARGEST_IN_MEMORY ((size_t)8 << 20)

/* What an entry counts for, beyond its data, so that empty ones reach the limit too. */
#define ENTRY_COST 4096

struct package_reader {
    const struct package_options *options;
    uint64_t unpacked;

    struct archive *outer; /* the file itself, without an rpm's headers */
    struct archive *files; /* the archive in that, or for a static library, `outer` */
    struct package_stream stream;

    struct archive_entry *first; /* read to learn the format, and not yet handed out */
    bool ended;
    char *link;
    uint8_t start[64];
    size_t start_size;
    uint64_t declared_size;
};

static bool fail_over_limit(const struct package_reader *reader, struct error *error)
{
    error_set(error, EFBIG,
              "unpacks to more than the limit of %ju bytes; raise --max-unpacked if "
              "that is to be expected",
              (uintmax_t)reader->options->max_unpacked);
    return false;
}

static bool fail_unknown(struct error *error)
{
    error_set(error, ENOEXEC, "neither an ELF file nor a package of a known format");
    return false;
}

static bool fail(const struct package_reader *reader, struct error *error)
{
    const char *cause =
        reader->stream.failure ? reader->stream.failure : archive_error_string(reader->files);

    if (reader->stream.over_limit)
        return fail_over_limit(reader, error);
    return FAIL(error, "truncated or malformed package (%s)", cause ? cause : "it ends early");
}

static struct archive *new_archive(void)
{
    struct archive *archive = archive_read_new();

    if (!archive)
        report_out_of_memory();
    return archive;
}

static struct archive *new_outer_archive(void)
{
    struct archive *archive = new_archive();

    archive_read_support_filter_rpm(archive);
    archive_read_support_format_ar(archive);
    archive_read_support_format_raw(archive);
    return archive;
}

/* For a filter that it was built without, libarchive would start a program. */
static bool has_built_in(int (*support)(struct archive *))
{
    struct archive *trial = new_archive();
    bool built_in = support(trial) == ARCHIVE_OK;

    archive_read_free(trial);
    return built_in;
}

static struct archive *new_inner_archive(void)
{
    static int (*const filters[])(struct archive *) = {
        archive_read_support_filter_gzip, archive_read_support_filter_xz,
        archive_read_support_filter_lzma, archive_read_support_filter_bzip2,
        archive_read_support_filter_zstd, archive_read_support_filter_lz4,
    };
    struct archive *archive = new_archive();

    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (has_built_in(filters[i]))
            filters[i](archive);
    }

    archive_read_support_format_tar(archive);
    archive_read_support_format_cpio(archive);
    archive_read_support_format_zip_streamable(archive);

    /* An .apk is several archives. This also reads on to the compressed stream's checksum. */
    archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
    return archive;
}

/* Sets *header to NULL at the end. A warning is about a name's encoding, or an odd attribute. */
static bool next_header(struct package_reader *reader, struct archive_entry **header,
                        struct error *error)
{
    int result = archive_read_next_header(reader->files, header);

    if (result == ARCHIVE_EOF)
        *header = NULL;
    return result == ARCHIVE_OK || result == ARCHIVE_WARN || result == ARCHIVE_EOF ||
           fail(reader, error);
}

static const char *name_of(struct archive_entry *header)
{
    const char *name = archive_entry_pathname(header);

    if (!name)
        name = archive_entry_pathname_utf8(header);
    return name ? name : "";
}

static bool enter_member(struct package_reader *reader, struct error *error)
{
    reader->files = new_inner_archive();
    package_stream_init(&reader->stream, reader->outer, reader->options);

    if (archive_read_open(reader->files, &reader->stream, NULL, package_stream_read, NULL) !=
        ARCHIVE_OK)
        return fail(reader, error);
    return next_header(reader, &reader->first, error);
}

static bool enter_deb(struct package_reader *reader, struct error *error)
{
    struct archive_entry *header;

    do {
        if (!next_header(reader, &header, error))
            return false;
        if (!header)
            return FAIL(error, "truncated or malformed package (it has no data.tar)");
    } while (!text_starts_with(text_of(name_of(header)), "data.tar"));

    return enter_member(reader, error);
}

static bool begin(struct package_reader *reader, int descriptor, struct error *error)
{
    if (archive_read_open_fd(reader->outer, descriptor, READ_SIZE) != ARCHIVE_OK)
        return fail_unknown(error);
    if (!next_header(reader, &reader->first, error))
        return false;
    if (!reader->first)
        return FAIL(error, "truncated or malformed package (it is empty)");

    if (archive_format(reader->outer) != ARCHIVE_FORMAT_RAW)
        return strcmp(name_of(reader->first), "debian-binary") != 0 || enter_deb(reader, error);
    if (enter_member(reader, error))
        return true;

    /* The file itself counts as a filter, so an rpm has two. */
    if (!reader->stream.failure && !archive_format(reader->files) &&
        archive_filter_count(reader->outer) == 1)
        fail_unknown(error);
    return false;
}

struct package_reader *package_open(int descriptor, const struct package_options *options,
                                    struct error *error)
{
    struct package_reader *reader = must_calloc(1, sizeof *reader);

    reader->options = options;
    reader->files = reader->outer = new_outer_archive();

    if (!begin(reader, descriptor, error)) {
        package_close(reader);
        return NULL;
    }

    reader->ended = !reader->first;
    return reader;
}

void package_close(struct package_reader *reader)
{
    if (!reader)
        return;

    if (reader->files != reader->outer)
        archive_read_free(reader->files);
    package_stream_deinit(&reader->stream);
    archive_read_free(reader->outer);
    free(reader->link);
    free(reader);
}

static bool charge(struct package_reader *reader, uint64_t size, struct error *error)
{
    if (size > reader->options->max_unpacked - reader->unpacked)
        return fail_over_limit(reader, error);

    reader->unpacked += size;
    return true;
}

static bool read_start(struct package_reader *reader, struct error *error)
{
    la_ssize_t got = archive_read_data(reader->files, reader->start, sizeof reader->start);

    reader->start_size = got > 0 ? (size_t)got : 0;
    return got >= 0 || fail(reader, error);
}

/* Leaves the kind as ENTRY_END for an entry of no interest. */
static bool describe(struct package_reader *reader, struct archive_entry *header,
                     struct package_entry *entry, struct error *error)
{
    const char *hard_link = archive_entry_hardlink(header);
    const char *target = archive_entry_symlink(header);
    const char *name = name_of(header);
    size_t names_size = strlen(name) + text_of(hard_link).size + text_of(target).size;

    *entry = (struct package_entry){.name = name};
    reader->declared_size = (uint64_t)MAX_OF(archive_entry_size(header), 0);

    if (names_size > LIMIT_NAME_LENGTH)
        return FAIL(error, "malformed package (a name is over %zu bytes)", LIMIT_NAME_LENGTH);

    /* Names stay in memory, so they count for more than data does. */
    if (!charge(reader, ENTRY_COST + 32 * names_size, error) ||
        !charge(reader, reader->declared_size, error))
        return false;

    free(reader->link);
    reader->link = hard_link ? path_join("/", hard_link) : NULL;

    /* cpio keeps the data of hard links under the last of their names. */
    if (!hard_link && archive_entry_nlink(header) > 1 && reader->declared_size == 0 && !target)
        return true;

    if (archive_entry_filetype(header) == AE_IFLNK || (hard_link && reader->declared_size == 0)) {
        entry->kind = ENTRY_LINK;
        entry->target = target ? target : hard_link ? reader->link : "";
    } else if (archive_entry_filetype(header) == AE_IFREG || hard_link) {
        if (!read_start(reader, error))
            return false;

        entry->kind = ENTRY_FILE;
        entry->other_name = reader->link;
        entry->start = (struct span){reader->start, reader->start_size};
    }
    return true;
}

/* A checksum comes after the last entry, and cpio stops short of it. */
static bool read_to_end(struct package_reader *reader, struct error *error)
{
    const void *ignored;

    if (reader->files == reader->outer)
        return true;

    while (package_stream_read(reader->files, &reader->stream, &ignored) > 0)
        continue;
    return !reader->stream.failure || fail(reader, error);
}

bool package_next(struct package_reader *reader, struct package_entry *entry, struct error *error)
{
    for (entry->kind = ENTRY_END; entry->kind == ENTRY_END && !reader->ended;) {
        struct archive_entry *header = take_pointer(&reader->first);

        if (!header && !next_header(reader, &header, error))
            return false;

        reader->ended = !header;
        if (header && !describe(reader, header, entry, error))
            return false;
    }
    return !reader->ended || read_to_end(reader, error);
}

/* Having no name, it goes away however the process ends. */
static int open_nameless_file(void)
{
    int descriptor =
        open(path_temporary_directory(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

    if (descriptor >= 0)
        return descriptor;

    AUTO_FREE char *path = path_join(path_temporary_directory(), FILE_TEMPORARY_PREFIX "XXXXXX");

    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static bool spill(struct extracted *file, struct error *error)
{
    if (file->descriptor < 0)
        file->descriptor = open_nameless_file();

    if (file->descriptor < 0 ||
        !file_write_all(file->descriptor, file->bytes.data, file->bytes.size)) {
        error_set(error, errno,
                  "cannot write a temporary file in %s: %m; set TMPDIR to a folder "
                  "with room for the package's largest file",
                  path_temporary_directory());
        return false;
    }

    file->bytes.size = 0;
    return true;
}

bool package_extract(struct package_reader *reader, struct extracted *file, struct error *error)
{
    uint64_t size = reader->start_size;
    bool is_large = reader->declared_size > LARGEST_IN_MEMORY;

    *file = (struct extracted){.descriptor = -1};
    buffer_room(&file->bytes, (is_large ? 0 : reader->declared_size) + READ_SIZE);
    buffer_add(&file->bytes, reader->start, reader->start_size);

    for (;;) {
        la_ssize_t got =
            archive_read_data(reader->files, buffer_room(&file->bytes, READ_SIZE), READ_SIZE);

        if (got < 0)
            return fail(reader, error);

        file->bytes.size += (size_t)got;
        size += (size_t)got;
        is_large |= size > LARGEST_IN_MEMORY;

        /* A zip need not declare a size, or the true one. */
        if (size > reader->declared_size && !charge(reader, (size_t)got, error))
            return false;
        if (is_large && !spill(file, error))
            return false;
        if (got == 0)
            return true;
    }
}

void extracted_deinit(struct extracted *file)
{
    buffer_deinit(&file->bytes);
    close_descriptor(&file->descriptor);
    file->descriptor = -1;
}
