#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/rpm_cpio.h"
#include "archive/state.h"
#include "archive/zip.h"
#include "base/report.h"
#include "base/setting.h"

#define TAR_BLOCK_SIZE 512

bool container_fail_over_limit(const struct package_reader *reader, struct error *error)
{
    error_set(error, EFBIG,
              "unpacks to more than the limit of %ju bytes; raise %s if that is to be expected",
              (uintmax_t)reader->options->max_unpacked, setting_name(SETTING_MAX_UNPACKED));
    return false;
}

static bool fail_because(const char *cause, struct error *error)
{
    return FAIL(error, "truncated or malformed package (%s)", cause ? cause : "it ends early");
}

static bool fail_unsupported(const char *subject, struct text format, struct error *error)
{
    return FAIL_UNSUPPORTED(error, "%s in the format %.*s", subject,
                            TEXT_ARGS(text_head(format, 80)));
}

static struct archive *current(const struct package_reader *reader)
{
    return reader->inner ? reader->inner : reader->outer;
}

static bool fail(const struct package_reader *reader, struct error *error)
{
    const char *cause = archive_error_string(current(reader));

    if (reader->stream.over_limit)
        return container_fail_over_limit(reader, error);
    if (reader->stream.failure)
        return fail_because(reader->stream.failure, error);

    /* libarchive gives these the same code as damage. */
    if (cause && (strstr(cause, "Unsupported ZIP") || strcasestr(cause, "encrypt") ||
                  strstr(cause, "Passphrase")))
        return FAIL_UNSUPPORTED(error, "%s", cause);
    return fail_because(cause, error);
}

static struct archive *new_archive(void)
{
    struct archive *archive = archive_read_new();

    if (!archive)
        report_out_of_memory();
    return archive;
}

const char *entry_name_of(struct archive_entry *header)
{
    const char *name = archive_entry_pathname(header);

    if (!name)
        name = archive_entry_pathname_utf8(header);
    return name ? name : "";
}

/* The inner archive */

/* For a filter that it was built without, libarchive would start a program. */
static void support_lzma(struct archive *archive)
{
    struct archive *trial = new_archive();

    if (archive_read_support_filter_lzma(trial) == ARCHIVE_OK)
        archive_read_support_filter_lzma(archive);
    archive_read_free(trial);
}

static bool fail_to_enter(const struct package_reader *reader, struct error *error)
{
    if (reader->stream.unsupported)
        return fail_unsupported(reader->outer || reader->format == FORMAT_RPM ? "its data is"
                                                                              : "it is",
                                text_of(reader->stream.unsupported), error);
    if (reader->format != FORMAT_UNKNOWN || reader->stream.failure)
        return fail(reader, error);

    error_set(error, ENOEXEC, "neither an ELF file nor a package of a known format");
    return false;
}

static bool enter(struct package_reader *reader, struct error *error)
{
    struct archive *inner = reader->inner = new_archive();
    bool is_stripped = reader->format == FORMAT_RPM && rpm_has_stripped_cpio(&reader->rpm);
    struct archive_entry *whole;

    support_lzma(inner);

    if (is_stripped) {
        archive_read_support_format_raw(inner);
    } else {
        archive_read_support_format_tar(inner);
        archive_read_support_format_cpio(inner);
        archive_read_support_format_zip_streamable(inner);

        /* An .apk is several archives. */
        archive_read_set_format_option(inner, "tar", "read_concatenated_archives", "1");
    }

    package_stream_begin(reader);
    if (archive_read_open(inner, reader, NULL, package_stream_read, NULL) != ARCHIVE_OK)
        return fail_to_enter(reader, error);
    if (!is_stripped)
        return true;

    reader->rpm_cpio = rpm_cpio_open(&reader->rpm, inner);
    return archive_read_next_header(inner, &whole) == ARCHIVE_OK || fail(reader, error);
}

/* Without compression, only the zeros at its end show that a tar was not cut between two files. */
static bool lacks_end_mark(const struct package_reader *reader)
{
    struct archive *inner = reader->inner;

    return reader->is_plain &&
           (archive_format(inner) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
           archive_filter_bytes(inner, 0) - archive_read_header_position(inner) < TAR_BLOCK_SIZE;
}

/* A checksum comes after the last entry, and cpio stops short of it. */
static bool leave(struct package_reader *reader, struct error *error)
{
    const void *ignored;

    if (lacks_end_mark(reader))
        return fail_because("it has no end mark", error);

    while (package_stream_read(reader->inner, reader, &ignored) > 0)
        continue;
    if (reader->stream.failure)
        return fail(reader, error);

    rpm_cpio_close(take_pointer(&reader->rpm_cpio));
    archive_read_free(take_pointer(&reader->inner));
    reader->is_metadata = false;
    return reader->format != FORMAT_RPM || rpm_check_payload(&reader->rpm, error);
}

/* The outer archive */

static bool check_deb_version(struct package_reader *reader, struct error *error)
{
    char version[16] = "";

    if (container_read(reader, version, sizeof version - 1, error) < 0)
        return false;
    if (version[0] == '2' && version[1] == '.' && isdigit((unsigned char)version[2]) &&
        strchr(version, '\n'))
        return true;

    version[strcspn(version, "\n")] = '\0';
    if (version[0] > '2' && version[0] <= '9' && version[1] == '.')
        return fail_unsupported("it is a .deb", text_of(version), error);
    return fail_because("its debian-binary is damaged", error);
}

static const char *missing_deb_member(const struct package_reader *reader)
{
    return reader->deb_stage == DEB_DATA ? "it has no data.tar" : "it has no control.tar";
}

static bool take_deb_member(struct package_reader *reader, struct text name, struct error *error)
{
    static const char *const compressions[] = {"",     ".gz",   ".xz",  ".zst",
                                               ".bz2", ".lzma", ".lz4", NULL};

    if (reader->deb_stage == DEB_VERSION) {
        reader->deb_stage++;
        return check_deb_version(reader, error);
    }

    /* dpkg passes over these. */
    if (reader->deb_stage == DEB_DONE || text_starts_with(name, "_"))
        return true;

    struct text ending = name;

    reader->is_metadata = reader->deb_stage == DEB_CONTROL;
    if (!text_take_prefix(&ending, reader->is_metadata ? "control.tar" : "data.tar"))
        return fail_because(missing_deb_member(reader), error);
    if (!text_is_any(ending, compressions))
        return fail_unsupported("it has a member", name, error);

    reader->deb_stage++;
    return enter(reader, error);
}

/* A .conda file is a zip of two compressed tars. */
static bool is_conda_part(struct text name)
{
    return (text_starts_with(name, "pkg-") || text_starts_with(name, "info-")) &&
           text_ends_with(name, ".tar.zst") && !text_contains(name, "/");
}

static bool open_outer(struct package_reader *reader, struct error *error)
{
    reader->outer = new_archive();

    /* Read from its directory, a zip shows its links, and that it was not cut. */
    if (reader->format == FORMAT_ZIP)
        archive_read_support_format_zip_seekable(reader->outer);
    else
        archive_read_support_format_ar(reader->outer);

    return archive_read_open_fd(reader->outer, reader->descriptor, READ_SIZE) == ARCHIVE_OK ||
           fail_because("its directory is missing", error);
}

static bool open_layers(struct package_reader *reader, struct error *error)
{
    struct span bytes = reader->file.bytes;

    reader->format = package_format_of(bytes);

    switch (reader->format) {
    case FORMAT_DEB:
        return open_outer(reader, error);
    case FORMAT_ZIP:
        return zip_check_headers(bytes, error) && open_outer(reader, error);
    case FORMAT_RPM:
        if (!rpm_init(&reader->rpm, bytes, error))
            return false;
        lseek(reader->descriptor, (off_t)reader->rpm.payload_offset, SEEK_SET);
        return enter(reader, error);
    default:
        reader->is_plain = compression_detect(bytes) == COMPRESSION_NONE;
        return enter(reader, error);
    }
}

struct package_reader *package_open(int descriptor, const struct package_options *options,
                                    struct error *error)
{
    struct package_reader *reader = must_calloc(1, sizeof *reader);

    reader->options = options;
    reader->descriptor = descriptor;
    if (mapped_file_init(&reader->file, descriptor, "cannot be mapped", error) &&
        open_layers(reader, error))
        return reader;

    package_close(reader);
    return NULL;
}

void package_close(struct package_reader *reader)
{
    if (!reader)
        return;

    rpm_cpio_close(reader->rpm_cpio);
    archive_read_free(reader->inner);
    decompressor_close(reader->stream.decompressor);
    archive_read_free(reader->outer);
    mapped_file_deinit(&reader->file);
    free(reader->link);
    free(reader);
}

/* Entries */

ssize_t container_read(struct package_reader *reader, void *out, size_t size, struct error *error)
{
    la_ssize_t got = reader->rpm_cpio ? rpm_cpio_read(reader->rpm_cpio, out, size)
                                      : archive_read_data(current(reader), out, size);

    return got >= 0 || fail(reader, error) ? got : -1;
}

/* libarchive checks a zip member's CRC, and an ar member's size, only if all of it is read. */
static bool finish_entry(struct package_reader *reader, struct error *error)
{
    struct archive *archive = current(reader);
    bool is_zip = (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
    char ignored[32 << 10];
    ssize_t got = 0;

    while (reader->has_entry && (is_zip || archive == reader->outer || reader->rpm_cpio) &&
           (got = container_read(reader, ignored, sizeof ignored, error)) > 0) {
        reader->skipped += (uint64_t)got;
        if (reader->skipped > reader->options->max_unpacked)
            return container_fail_over_limit(reader, error);
    }

    reader->has_entry = false;
    return got == 0;
}

/* Sets *header to NULL at the end. A warning is about a name's encoding, or an odd attribute. */
static bool next_header(struct package_reader *reader, struct archive_entry **header,
                        struct error *error)
{
    if (!finish_entry(reader, error))
        return false;

    int result = reader->rpm_cpio ? rpm_cpio_next_header(reader->rpm_cpio, header)
                                  : archive_read_next_header(current(reader), header);

    if (result == ARCHIVE_EOF)
        *header = NULL;
    if (!reader->inner)
        package_stream_report(reader);

    reader->has_entry = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    return reader->has_entry || result == ARCHIVE_EOF || fail(reader, error);
}

bool container_next(struct package_reader *reader, struct archive_entry **header,
                    struct error *error)
{
    for (*header = NULL; current(reader);) {
        bool is_inner = reader->inner != NULL;
        bool went_on = true;

        if (!next_header(reader, header, error))
            return false;

        struct text name = text_of(*header ? entry_name_of(*header) : NULL);

        if (is_inner && !*header) {
            went_on = leave(reader, error);
        } else if (!*header) {
            return reader->format != FORMAT_DEB || reader->deb_stage == DEB_DONE ||
                   fail_because(missing_deb_member(reader), error);
        } else if (!is_inner && reader->format == FORMAT_DEB) {
            went_on = take_deb_member(reader, name, error);
        } else if (!is_inner && is_conda_part(name)) {
            reader->is_metadata = text_starts_with(name, "info-");
            went_on = enter(reader, error);
        } else if (!reader->is_metadata) {
            return true;
        }

        if (!went_on)
            return false;
        if (!is_inner && reader->inner)
            reader->has_entry = false;
    }
    return true;
}
