#include "archive/rpm.h"

#include <errno.h>
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/sha3.h>
#include <nettle/version.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "elf/build_id.h"

#define LEAD_SIZE 96
#define LEAD_VERSION 4 /* where it is, and its highest value: version 6 keeps it at 4 */

#define HEADER_MAGIC "\x8e\xad\xe8\x01\0\0\0\0"
#define INTRO_SIZE 16
#define INDEX_ENTRY_SIZE 16

/* rpm's own limits. */
#define MOST_TAGS 0xffff
#define LARGEST_STORE 0x0fffffff

#define READ_SIZE ((size_t)256 << 10)

enum {
    SIGNATURE_SHA1 = 269,
    SIGNATURE_SHA256 = 273,
    SIGNATURE_SHA3_256 = 279,
    SIGNATURE_MD5 = 1004, /* of the header and the payload */

    TAG_PAYLOAD_FORMAT = 1124,
    TAG_PAYLOAD_COMPRESSOR = 1125,
    TAG_PAYLOAD_SHA256 = 5092,
    TAG_UNPACKED_PAYLOAD_SHA256 = 5097,
};

union hash_state {
    struct md5_ctx md5;
    struct sha1_ctx sha1;
    struct sha256_ctx sha256;
    struct sha3_256_ctx sha3;
};

struct rpm {
    struct buffer signature, header;
    union hash_state md5, sha256;
};

static bool read_more(int descriptor, struct buffer *out, size_t size, struct error *error)
{
    while (size) {
        size_t wanted = MIN_OF(size, READ_SIZE);
        ssize_t got = file_read_some(descriptor, buffer_room(out, wanted), wanted);

        if (got < 0) {
            error_set(error, errno, "%m");
            return false;
        }
        if (got == 0)
            return FAIL(error, "truncated or malformed package (it ends in its headers)");

        out->size += (size_t)got;
        size -= (size_t)got;
    }
    return true;
}

static bool read_header(int descriptor, struct buffer *header, struct error *error)
{
    if (!read_more(descriptor, header, INTRO_SIZE, error))
        return false;

    struct cursor cursor = cursor_over(span_from(buffer_span(header), 8), true);
    uint32_t tags = cursor_u32(&cursor);
    uint32_t store_size = cursor_u32(&cursor);

    if (memcmp(header->data, HEADER_MAGIC, 8) != 0 || tags > MOST_TAGS ||
        store_size > LARGEST_STORE)
        return FAIL(error, "malformed package (a header is damaged)");
    return read_more(descriptor, header, (size_t)tags * INDEX_ENTRY_SIZE + store_size, error);
}

static struct rpm_values find(const struct buffer *header, uint32_t tag, enum rpm_type type)
{
    struct span bytes = buffer_span(header);
    struct cursor index = cursor_over(span_from(bytes, 8), true);
    uint32_t tags = cursor_u32(&index);
    struct span store = span_from(bytes, INTRO_SIZE + (uint64_t)tags * INDEX_ENTRY_SIZE);

    cursor_skip(&index, 4);

    for (; tags; tags--) {
        uint32_t found_tag = cursor_u32(&index);
        uint32_t found_type = cursor_u32(&index);
        struct span values = span_from(store, cursor_u32(&index));
        uint32_t count = cursor_u32(&index);

        if (found_tag == tag && found_type == type && count <= values.size)
            return (struct rpm_values){cursor_over(values, true), count};
    }
    return (struct rpm_values){0};
}

struct rpm_values rpm_find(const struct rpm *rpm, uint32_t tag, enum rpm_type type)
{
    return find(&rpm->header, tag, type);
}

static struct text first_string(struct rpm_values values)
{
    return cursor_string(&values.cursor);
}

/* In hex, for the caller to free. */
static char *finish_digest(const struct nettle_hash *hash, union hash_state *state)
{
    uint8_t digest[SHA256_DIGEST_SIZE];

#if NETTLE_VERSION_MAJOR >= 4
    hash->digest(state, digest);
#else
    hash->digest(state, hash->digest_size, digest);
#endif
    return build_id_of_bytes((struct span){digest, hash->digest_size});
}

char *sha256_of(struct span bytes)
{
    union hash_state state;

    sha256_init(&state.sha256);
    if (bytes.size)
        sha256_update(&state.sha256, bytes.size, bytes.data);
    return finish_digest(&nettle_sha256, &state);
}

static bool check_header(const struct rpm *rpm, struct error *error)
{
    static const struct {
        uint32_t tag;
        const struct nettle_hash *hash;
    } digests[] = {
        {SIGNATURE_SHA256, &nettle_sha256},
        {SIGNATURE_SHA3_256, &nettle_sha3_256},
        {SIGNATURE_SHA1, &nettle_sha1},
    };

    for (size_t i = 0; i < COUNT_OF(digests); i++) {
        struct text stated = first_string(find(&rpm->signature, digests[i].tag, RPM_STRING));
        const struct nettle_hash *hash = digests[i].hash;
        union hash_state state;

        if (!stated.data)
            continue;

        hash->init(&state);
        hash->update(&state, rpm->header.size, buffer_span(&rpm->header).data);

        AUTO_FREE char *actual = finish_digest(hash, &state);

        if (!text_is(stated, actual))
            return FAIL(error, "damaged package (its header's %s digest is wrong)", hash->name);
    }
    return true;
}

/* rpm checks the index before it trusts the digests in it. */
static bool check_signature_index(const struct buffer *signature, struct error *error)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 1, 1}; /* by type */
    struct cursor index = cursor_over(span_from(buffer_span(signature), 8), true);
    uint32_t tags = cursor_u32(&index);
    uint32_t store_size = cursor_u32(&index);

    for (; tags; tags--) {
        cursor_skip(&index, 4);

        uint32_t type = cursor_u32(&index);
        uint64_t offset = cursor_u32(&index);
        uint64_t count = cursor_u32(&index);

        if (type == 0 || type >= COUNT_OF(sizes) || offset + count * sizes[type] > store_size)
            return FAIL(error, "malformed package (its signature header is damaged)");
    }
    return true;
}

static bool check_payload_kind(const struct rpm *rpm, struct error *error)
{
    static const char *const compressors[] = {"gzip", "bzip2",    "xz", "lzma",
                                              "zstd", "identity", NULL};
    struct text format = first_string(rpm_find(rpm, TAG_PAYLOAD_FORMAT, RPM_STRING));
    struct text compressor = first_string(rpm_find(rpm, TAG_PAYLOAD_COMPRESSOR, RPM_STRING));
    bool is_known = compressor.size == 0 || text_is_any(compressor, compressors);

    if (is_known && (format.size == 0 || text_is(format, "cpio")))
        return true;

    return FAIL_UNSUPPORTED(error, "its payload is in the format %.*s",
                            TEXT_ARGS(text_head(is_known ? format : compressor, 40)));
}

static bool read_headers(struct rpm *rpm, int descriptor, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer skipped = {0};

    if (!read_more(descriptor, &skipped, LEAD_SIZE, error))
        return false;
    if ((uint8_t)skipped.data[LEAD_VERSION] > LEAD_VERSION)
        return FAIL_UNSUPPORTED(error, "its lead has version %u",
                                (uint8_t)skipped.data[LEAD_VERSION]);

    return read_header(descriptor, &rpm->signature, error) &&
           check_signature_index(&rpm->signature, error) &&
           read_more(descriptor, &skipped, -rpm->signature.size % 8, error) &&
           read_header(descriptor, &rpm->header, error) && check_header(rpm, error) &&
           check_payload_kind(rpm, error);
}

struct rpm *rpm_open(int descriptor, struct error *error)
{
    struct rpm *rpm = must_calloc(1, sizeof *rpm);

    if (!read_headers(rpm, descriptor, error)) {
        rpm_close(rpm);
        return NULL;
    }

    sha256_init(&rpm->sha256.sha256);
    md5_init(&rpm->md5.md5);
    md5_update(&rpm->md5.md5, rpm->header.size, buffer_span(&rpm->header).data);
    return rpm;
}

void rpm_close(struct rpm *rpm)
{
    if (!rpm)
        return;

    buffer_deinit(&rpm->signature);
    buffer_deinit(&rpm->header);
    free(rpm);
}

void rpm_digest_payload(struct rpm *rpm, struct span piece)
{
    sha256_update(&rpm->sha256.sha256, piece.size, piece.data);
    if (find(&rpm->signature, SIGNATURE_MD5, RPM_BINARY).count)
        md5_update(&rpm->md5.md5, piece.size, piece.data);
}

bool rpm_check_payload(struct rpm *rpm, struct error *error)
{
    struct rpm_values md5 = find(&rpm->signature, SIGNATURE_MD5, RPM_BINARY);
    struct text packed = first_string(rpm_find(rpm, TAG_PAYLOAD_SHA256, RPM_STRINGS));
    struct text unpacked = first_string(rpm_find(rpm, TAG_UNPACKED_PAYLOAD_SHA256, RPM_STRINGS));
    AUTO_FREE char *stated_md5 = build_id_of_bytes(cursor_span(&md5.cursor, md5.count));
    AUTO_FREE char *actual_md5 = finish_digest(&nettle_md5, &rpm->md5);
    AUTO_FREE char *actual = finish_digest(&nettle_sha256, &rpm->sha256);

    /* A payload may be unpacked after signing. A digest of another length is of another kind. */
    if (packed.size == strlen(actual) && !text_is(packed, actual) && !text_is(unpacked, actual))
        return FAIL(error, "damaged package (its payload's sha256 digest is wrong)");

    return !stated_md5 || strcmp(stated_md5, actual_md5) == 0 ||
           FAIL(error, "damaged package (its md5 digest is wrong)");
}
