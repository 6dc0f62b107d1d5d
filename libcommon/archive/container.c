#include "archive/container.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "archive/rpm_cpio.h"
#include "archive/zip.h"
#include "base/mapped_file.h"
#include "base/report.h"
#include "base/setting.h"

#define READ_SIZE ((size_t)256 << 10)
#define TAR_BLOCK_SIZE 512

bool container_fail_over_limit(const struct container *container, struct error *error)
{
    error_set(error, EFBIG,
              "unpacks to more than the limit of %ju bytes; raise %s if that is to be expected",
              (uintmax_t)container->options->max_unpacked, setting_name(SETTING_MAX_UNPACKED));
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

static struct archive *current(const struct container *container)
{
    return container->inner ? container->inner : container->outer;
}

static bool fail(const struct container *container, struct error *error)
{
    const char *cause = archive_error_string(current(container));

    if (container->stream.over_limit)
        return container_fail_over_limit(container, error);
    if (container->stream.failure)
        return fail_because(container->stream.failure, error);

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

static bool fail_to_enter(const struct container *container, struct error *error)
{
    if (container->stream.unsupported)
        return fail_unsupported(container->outer || container->rpm ? "its data is" : "it is",
                                text_of(container->stream.unsupported), error);
    if (container->format != FORMAT_UNKNOWN || container->stream.failure)
        return fail(container, error);

    error_set(error, ENOEXEC, "neither an ELF file nor a package of a known format");
    return false;
}

static bool enter(struct container *container, struct error *error)
{
    struct archive *inner = container->inner = new_archive();
    bool is_stripped = container->rpm && rpm_has_stripped_cpio(container->rpm);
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

    package_stream_begin(&container->stream);
    if (archive_read_open(inner, &container->stream, NULL, package_stream_read, NULL) != ARCHIVE_OK)
        return fail_to_enter(container, error);
    if (!is_stripped)
        return true;

    container->rpm_cpio = rpm_cpio_open(container->rpm, inner);
    return archive_read_next_header(inner, &whole) == ARCHIVE_OK || fail(container, error);
}

/* Without compression, only the zeros at its end show that a tar was not cut between two files. */
static bool lacks_end_mark(const struct container *container)
{
    struct archive *inner = container->inner;

    return container->is_plain &&
           (archive_format(inner) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
           archive_filter_bytes(inner, 0) - archive_read_header_position(inner) < TAR_BLOCK_SIZE;
}

/* A checksum comes after the last entry, and cpio stops short of it. */
static bool leave(struct container *container, struct error *error)
{
    const void *ignored;

    if (lacks_end_mark(container))
        return fail_because("it has no end mark", error);

    while (package_stream_read(container->inner, &container->stream, &ignored) > 0)
        continue;
    if (container->stream.failure)
        return fail(container, error);

    rpm_cpio_close(take_pointer(&container->rpm_cpio));
    archive_read_free(take_pointer(&container->inner));
    container->is_metadata = false;
    return !container->rpm || rpm_check_payload(container->rpm, error);
}

/* The outer archive */

static bool check_deb_version(struct container *container, struct error *error)
{
    char version[16] = "";

    if (container_read(container, version, sizeof version - 1, error) < 0)
        return false;
    if (version[0] == '2' && version[1] == '.' && isdigit((unsigned char)version[2]) &&
        strchr(version, '\n'))
        return true;

    version[strcspn(version, "\n")] = '\0';
    if (version[0] > '2' && version[0] <= '9' && version[1] == '.')
        return fail_unsupported("it is a .deb", text_of(version), error);
    return fail_because("its debian-binary is damaged", error);
}

static const char *missing_deb_member(const struct container *container)
{
    return container->deb_stage == DEB_DATA ? "it has no data.tar" : "it has no control.tar";
}

static bool take_deb_member(struct container *container, struct text name, struct error *error)
{
    static const char *const compressions[] = {"",     ".gz",   ".xz",  ".zst",
                                               ".bz2", ".lzma", ".lz4", NULL};

    if (container->deb_stage == DEB_VERSION) {
        container->deb_stage++;
        return check_deb_version(container, error);
    }

    /* dpkg passes over these. */
    if (container->deb_stage == DEB_DONE || text_starts_with(name, "_"))
        return true;

    struct text ending = name;

    container->is_metadata = container->deb_stage == DEB_CONTROL;
    if (!text_take_prefix(&ending, container->is_metadata ? "control.tar" : "data.tar"))
        return fail_because(missing_deb_member(container), error);
    if (!text_is_any(ending, compressions))
        return fail_unsupported("it has a member", name, error);

    container->deb_stage++;
    return enter(container, error);
}

/* A .conda file is a zip of two compressed tars. */
static bool is_conda_part(struct text name)
{
    return (text_starts_with(name, "pkg-") || text_starts_with(name, "info-")) &&
           text_ends_with(name, ".tar.zst") && !text_contains(name, "/");
}

static bool check_zip(int descriptor, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return FAIL_ERRNO(error, "cannot be read");
    return mapped_file_init(&file, descriptor, &status, "cannot be mapped", error) &&
           zip_check_headers(file.bytes, error);
}

static bool open_outer(struct container *container, int descriptor, struct error *error)
{
    if (container->format == FORMAT_ZIP && !check_zip(descriptor, error))
        return false;

    container->stream.outer = container->outer = new_archive();

    /* Read from its directory, a zip shows its links, and that it was not cut. */
    if (container->format == FORMAT_ZIP)
        archive_read_support_format_zip_seekable(container->outer);
    else
        archive_read_support_format_ar(container->outer);

    return archive_read_open_fd(container->outer, descriptor, READ_SIZE) == ARCHIVE_OK ||
           fail_because("its directory is missing", error);
}

bool container_open(struct container *container, int descriptor,
                    const struct package_options *options, struct error *error)
{
    uint8_t bytes[FORMAT_START_SIZE];
    ssize_t got = pread(descriptor, bytes, sizeof bytes, 0);
    struct span start = {bytes, (size_t)MAX_OF(got, 0)};

    *container =
        (struct container){options, package_format_of(start), .stream = {options, descriptor}};

    if (container->format == FORMAT_DEB || container->format == FORMAT_ZIP)
        return open_outer(container, descriptor, error);

    if (container->format == FORMAT_RPM) {
        container->stream.rpm = container->rpm = rpm_open(descriptor, error);
        return container->rpm && enter(container, error);
    }

    container->is_plain = compression_detect(start) == COMPRESSION_NONE;
    return enter(container, error);
}

void container_close(struct container *container)
{
    rpm_cpio_close(container->rpm_cpio);
    archive_read_free(container->inner);
    package_stream_deinit(&container->stream);
    archive_read_free(container->outer);
    rpm_close(container->rpm);
    *container = (struct container){0};
}

/* Entries */

ssize_t container_read(struct container *container, void *out, size_t size, struct error *error)
{
    la_ssize_t got = container->rpm_cpio ? rpm_cpio_read(container->rpm_cpio, out, size)
                                         : archive_read_data(current(container), out, size);

    return got >= 0 || fail(container, error) ? got : -1;
}

/* libarchive checks a zip member's CRC, and an ar member's size, only if all of it is read. */
static bool finish_entry(struct container *container, struct error *error)
{
    struct archive *archive = current(container);
    bool is_zip = (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
    char ignored[32 << 10];
    ssize_t got = 0;

    while (container->has_entry && (is_zip || archive == container->outer) &&
           (got = container_read(container, ignored, sizeof ignored, error)) > 0) {
        container->zip_bytes += (uint64_t)got;
        if (container->zip_bytes > container->options->max_unpacked)
            return container_fail_over_limit(container, error);
    }

    container->has_entry = false;
    return got == 0;
}

/* Sets *header to NULL at the end. A warning is about a name's encoding, or an odd attribute. */
static bool next_header(struct container *container, struct archive_entry **header,
                        struct error *error)
{
    if (!finish_entry(container, error))
        return false;

    int result = container->rpm_cpio ? rpm_cpio_next_header(container->rpm_cpio, header)
                                     : archive_read_next_header(current(container), header);

    if (result == ARCHIVE_EOF)
        *header = NULL;
    if (!container->inner)
        package_stream_report(&container->stream,
                              (uint64_t)archive_filter_bytes(container->outer, -1));

    container->has_entry = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    return container->has_entry || result == ARCHIVE_EOF || fail(container, error);
}

bool container_next(struct container *container, struct archive_entry **header, struct error *error)
{
    for (*header = NULL; current(container);) {
        bool is_inner = container->inner != NULL;
        bool went_on = true;

        if (!next_header(container, header, error))
            return false;

        struct text name = text_of(*header ? entry_name_of(*header) : NULL);

        if (is_inner && !*header) {
            went_on = leave(container, error);
        } else if (!*header) {
            return container->format != FORMAT_DEB || container->deb_stage == DEB_DONE ||
                   fail_because(missing_deb_member(container), error);
        } else if (!is_inner && container->format == FORMAT_DEB) {
            went_on = take_deb_member(container, name, error);
        } else if (!is_inner && is_conda_part(name)) {
            container->is_metadata = text_starts_with(name, "info-");
            went_on = enter(container, error);
        } else if (!container->is_metadata) {
            return true;
        }

        if (!went_on)
            return false;
        if (!is_inner && container->inner)
            container->has_entry = false;
    }
    return true;
}
