/*
 * Feeds libarchive, and unpacks on the way. libarchive would unpack xz on one thread, which is most
 * of the work on a large .deb, and it never checks gzip's CRC.
 */
#include <unistd.h>

#include "archive/state.h"
#include "base/report.h"

void package_stream_report(struct package_reader *reader)
{
    struct package_stream *stream = &reader->stream;
    int64_t position = reader->outer ? archive_filter_bytes(reader->outer, -1)
                                     : lseek(reader->descriptor, 0, SEEK_CUR);

    if (reader->options->progress && position > stream->position)
        reader->options->progress(reader->options->context,
                                  (uint64_t)(position - stream->position));
    stream->position = MAX_OF(stream->position, position);
}

static bool next_piece(void *context, struct span *piece, struct error *error)
{
    struct package_reader *reader = context;
    struct package_stream *stream = &reader->stream;
    ssize_t got = reader->outer ? archive_read_data(reader->outer, stream->input, READ_SIZE)
                                : file_read_some(reader->descriptor, stream->input, READ_SIZE);

    if (got < 0) {
        stream->failure = "it ends early, or a member's checksum is wrong";
        return FAIL(error, "%s", stream->failure);
    }

    *piece = (struct span){stream->input, (size_t)got};
    if (stream->at_start)
        stream->unsupported = unsupported_format_name(*piece);
    if (reader->format == FORMAT_RPM)
        rpm_digest_payload(&reader->rpm, *piece);

    stream->at_start = false;
    package_stream_report(reader);
    return true;
}

void package_stream_begin(struct package_reader *reader)
{
    decompressor_close(reader->stream.decompressor);
    reader->stream.decompressor =
        decompressor_open(next_piece, reader, &reader->options->unpacking);
    reader->stream.at_start = true;
}

la_ssize_t package_stream_read(struct archive *inner, void *context, const void **bytes)
{
    struct package_reader *reader = context;
    struct package_stream *stream = &reader->stream;
    struct error error;

    if (stream->failure)
        return ARCHIVE_FATAL;

    ssize_t got = decompressor_read(stream->decompressor, stream->output, READ_SIZE, &error);

    if (got < 0 && error.code == ENOMEM)
        report_out_of_memory();
    if (got < 0 && !stream->failure)
        stream->failure = "its compressed data is damaged, or ends early";

    /* Padding belongs to no entry, so only here can an endless run of it be stopped. */
    uint64_t consumed = (uint64_t)MAX_OF(archive_filter_bytes(inner, 0), 0);

    stream->unpacked += (uint64_t)MAX_OF(got, 0);
    stream->over_limit = MAX_OF(stream->unpacked, consumed) > reader->options->max_unpacked;
    if (stream->over_limit)
        stream->failure = "it is too large";

    *bytes = stream->output;
    return stream->failure ? ARCHIVE_FATAL : got;
}
