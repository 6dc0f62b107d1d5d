#include "archive/rpm.h"

#include <nettle/nettle-meta.h>
#include <nettle/version.h>

#include "elf/build_id.h"

#define LEAD_SIZE 96
#define LEAD_VERSION 4 /* where it is, and its highest value: version 6 keeps it at 4 */

#define HEADER_MAGIC "\x8e\xad\xe8\x01\0\0\0\0"
#define INTRO_SIZE 16
#define INDEX_ENTRY_SIZE 16

/* rpm's own limits. */
#define MOST_TAGS 0xffff
#define LARGEST_STORE 0x0fffffff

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

static bool take_header(struct cursor *file, struct span *header, struct error *error)
{
    struct cursor intro = *file;
    struct span magic = cursor_span(&intro, 8);
    uint32_t tags = cursor_u32(&intro);
    uint32_t store_size = cursor_u32(&intro);

    if (!intro.failed && (!span_starts_with(magic, HEADER_MAGIC, 8) || tags > MOST_TAGS ||
                          store_size > LARGEST_STORE))
        return FAIL(error, "malformed package (a header is damaged)");

    *header = cursor_span(file, INTRO_SIZE + (size_t)tags * INDEX_ENTRY_SIZE + store_size);
    return !file->failed || FAIL(error, "truncated or malformed package (it ends in its headers)");
}

struct rpm_values rpm_find(struct span header, uint32_t tag, enum rpm_type type)
{
    struct cursor index = cursor_over(span_from(header, 8), true);
    uint32_t tags = cursor_u32(&index);
    struct span store = span_from(header, INTRO_SIZE + (uint64_t)tags * INDEX_ENTRY_SIZE);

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

static struct text first_string(struct rpm_values values)
{
    return cursor_string(&values.cursor);
}

/* In hex, for the caller to free. */
static char *finish_digest(const struct nettle_hash *hash, void *state)
{
    uint8_t digest[SHA256_DIGEST_SIZE];

#if NETTLE_VERSION_MAJOR >= 4
    hash->digest(state, digest);
#else
    hash->digest(state, hash->digest_size, digest);
#endif
    return build_id_of_bytes((struct span){digest, hash->digest_size});
}

static char *digest_of(const struct nettle_hash *hash, struct span bytes)
{
    AUTO_FREE void *state = must_alloc(hash->context_size);

    hash->init(state);
    if (bytes.size)
        hash->update(state, bytes.size, bytes.data);
    return finish_digest(hash, state);
}

char *sha256_of(struct span bytes)
{
    return digest_of(&nettle_sha256, bytes);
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
        struct text stated = first_string(rpm_find(rpm->signature, digests[i].tag, RPM_STRING));
        const struct nettle_hash *hash = digests[i].hash;
        AUTO_FREE char *actual = stated.data ? digest_of(hash, rpm->header) : NULL;

        if (actual && !text_is(stated, actual))
            return FAIL(error, "damaged package (its header's %s digest is wrong)", hash->name);
    }
    return true;
}

/* rpm checks the index before it trusts the digests in it. */
static bool check_signature_index(struct span signature, struct error *error)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 1, 1}; /* by type */
    struct cursor index = cursor_over(span_from(signature, 8), true);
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
    struct text format = first_string(rpm_find(rpm->header, TAG_PAYLOAD_FORMAT, RPM_STRING));
    struct text compressor =
        first_string(rpm_find(rpm->header, TAG_PAYLOAD_COMPRESSOR, RPM_STRING));
    bool is_known = compressor.size == 0 || text_is_any(compressor, compressors);

    if (is_known && (format.size == 0 || text_is(format, "cpio")))
        return true;

    return FAIL_UNSUPPORTED(error, "its payload is in the format %.*s",
                            TEXT_ARGS(text_head(is_known ? format : compressor, 40)));
}

bool rpm_init(struct rpm *rpm, struct span bytes, struct error *error)
{
    struct cursor file = cursor_over(bytes, true);
    struct span lead = cursor_span(&file, LEAD_SIZE);

    if (lead.data && lead.data[LEAD_VERSION] > LEAD_VERSION)
        return FAIL_UNSUPPORTED(error, "its lead has version %u", lead.data[LEAD_VERSION]);
    if (!take_header(&file, &rpm->signature, error) ||
        !check_signature_index(rpm->signature, error))
        return false;

    cursor_align(&file, 8);
    if (!take_header(&file, &rpm->header, error))
        return false;

    rpm->payload_offset = file.position;
    sha256_init(&rpm->sha256);
    md5_init(&rpm->md5);
    md5_update(&rpm->md5, rpm->header.size, rpm->header.data);
    return check_header(rpm, error) && check_payload_kind(rpm, error);
}

void rpm_digest_payload(struct rpm *rpm, struct span piece)
{
    sha256_update(&rpm->sha256, piece.size, piece.data);
    if (rpm_find(rpm->signature, SIGNATURE_MD5, RPM_BINARY).count)
        md5_update(&rpm->md5, piece.size, piece.data);
}

bool rpm_check_payload(struct rpm *rpm, struct error *error)
{
    struct rpm_values md5 = rpm_find(rpm->signature, SIGNATURE_MD5, RPM_BINARY);
    struct text packed = first_string(rpm_find(rpm->header, TAG_PAYLOAD_SHA256, RPM_STRINGS));
    struct text unpacked =
        first_string(rpm_find(rpm->header, TAG_UNPACKED_PAYLOAD_SHA256, RPM_STRINGS));
    AUTO_FREE char *stated_md5 = build_id_of_bytes(cursor_span(&md5.cursor, md5.count));
    AUTO_FREE char *actual_md5 = finish_digest(&nettle_md5, &rpm->md5);
    AUTO_FREE char *actual = finish_digest(&nettle_sha256, &rpm->sha256);

    /* A payload may be unpacked after signing. A digest of another length is of another kind. */
    if (packed.size == strlen(actual) && !text_is(packed, actual) && !text_is(unpacked, actual))
        return FAIL(error, "damaged package (its payload's sha256 digest is wrong)");

    return !stated_md5 || strcmp(stated_md5, actual_md5) == 0 ||
           FAIL(error, "damaged package (its md5 digest is wrong)");
}
