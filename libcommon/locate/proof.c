#include "locate/proof.h"

#include "elf/build_id.h"
#include "elf/notes.h"

bool proof_check_build_id(const char *wanted, const char *found, struct error *error)
{
    return !wanted || build_id_matches(wanted, found) ||
           FAIL_AS(error, ERROR_MISMATCH, "has build ID %s, not %s", found ? found : "(none)",
                   wanted);
}

static bool same_headers(const struct elf_file *a, const struct elf_file *b)
{
    size_t size = a->is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

    return span_starts_with(b->bytes, a->bytes.data, size) &&
           a->layout.segment_count == b->layout.segment_count &&
           memcmp(a->layout.segments, b->layout.segments,
                  a->layout.segment_count * sizeof *a->layout.segments) == 0;
}

static bool check_headers(const struct elf_file *headers, const struct elf_file *candidate,
                          struct error *error)
{
    if (headers->build_id)
        return build_id_matches(headers->build_id, candidate->build_id) ||
               FAIL_AS(error, ERROR_MISMATCH, "has build ID %s, but the process had %s",
                       candidate->build_id ? candidate->build_id : "(none)", headers->build_id);

    if (elf_go_build_id(headers).size)
        return text_equal(elf_go_build_id(headers), elf_go_build_id(candidate)) ||
               FAIL_AS(error, ERROR_MISMATCH, "has another Go build ID than the process had");

    return same_headers(headers, candidate) ||
           FAIL_AS(error, ERROR_MISMATCH, "its headers are not those that the process had");
}

/* Working out a CRC reads the whole file, so it is used only when no build ID can tell. */
static bool needs_crc(const struct request *request, const char *build_id)
{
    return request->has_crc && !(request->build_id && build_id);
}

bool proof_check_identity(const struct request *request, const char *build_id, uint32_t crc,
                          struct error *error)
{
    if (!needs_crc(request, build_id))
        return proof_check_build_id(request->build_id, build_id, error);

    return crc == request->crc ||
           FAIL_AS(error, ERROR_MISMATCH, "its CRC is not the one in the debuglink");
}

static bool check_identity(const struct request *request, const struct elf_file *candidate,
                           struct error *error)
{
    if (request->headers)
        return check_headers(request->headers, candidate, error);

    /* These have no ID of their own: only the units in them tell. */
    if (request->wanted & (WANT_DWO | WANT_DWP))
        return true;

    AUTO_FREE char *alt_id =
        request->wanted == WANT_ALT_FILE ? build_id_of_bytes(elf_alt_identity(candidate)) : NULL;
    const char *build_id = alt_id ? alt_id : candidate->build_id;
    uint32_t crc = needs_crc(request, build_id) ? elf_debuglink_crc(candidate) : 0;

    return proof_check_identity(request, build_id, crc, error);
}

bool proof_check(const struct request *request, const struct elf_file *candidate,
                 struct error *error)
{
    return check_identity(request, candidate, error) &&
           (!request->accepts || request->accepts(request->argument, candidate, error));
}
