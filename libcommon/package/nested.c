#include "package/nested.h"

#include "base/path.h"

#define DIGEST_DIGITS 64

/* docker calls a layer layer.tar. The other tools name it by its digest. */
static bool is_layer(const struct member *member)
{
    const char *name = path_name(member->path);

    return strspn(name, "0123456789abcdef") == DIGEST_DIGITS ||
           (member->is_package && strcmp(name, "layer.tar") == 0);
}

static bool is_manifest(const struct member *member)
{
    const char *name = path_name(member->path);

    return strcmp(name, "manifest.json") == 0 || strcmp(name, "repositories") == 0 ||
           strcmp(name, "oci-layout") == 0;
}

/* What a build leaves beside its packages: sources, and the installer's own packages. */
static bool is_beside_packages(const struct member *member)
{
    static const char *const marks[] = {".orig.tar", ".orig-", ".debian.tar", "src.rpm",
                                        ".udeb",     ".jar",   NULL};

    return text_contains_any(text_of(path_name(member->path)), marks);
}

/* In a folder that has nothing else to check, an archive must not pass. */
static void check_archives_in_folder(struct operand *operand)
{
    bool has_binary = operand->package_count > 0;

    for (size_t i = 0; i < operand->members.count; i++)
        has_binary |= member_counts_as_binary(operand->members.items[i]);

    for (size_t i = 0; i < operand->members.count; i++) {
        struct member *member = operand->members.items[i];

        if (member->is_package && !is_beside_packages(member))
            findings_add(&member->findings, CHECK_UNOPENED_ARCHIVE,
                         has_binary ? SEVERITY_WARNING : SEVERITY_ERROR,
                         "is an archive in a folder, so it was not checked; give it as an operand");
    }
}

void check_nested_archives(struct operand *operand, bool is_loose)
{
    bool has_manifest = false;
    bool has_layer = false;

    for (size_t i = 0; is_loose && i < operand->members.count; i++) {
        struct member *member = operand->members.items[i];

        if (!member->package || !member->path || member->target)
            continue;

        has_manifest |= is_manifest(member);
        has_layer |= is_layer(member);

        if (member->is_package && member_has_package_name(member))
            findings_add(&member->findings, CHECK_UNOPENED_ARCHIVE, SEVERITY_ERROR,
                         "is a package inside an archive, so it was not checked; unpack the "
                         "archive, and give its folder");
    }

    if (has_manifest && has_layer) {
        struct member *image = member_create(operand->name, NULL, NULL);

        findings_add(
            &image->findings, CHECK_UNOPENED_ARCHIVE, SEVERITY_ERROR,
            "is a container image, whose layers are not opened; give its files as one tar, "
            "from `docker export $(docker create IMAGE) >root.tar` or `podman export`");
        *ARRAY_PUSH(&operand->members) = image;
    } else if (is_loose && operand->is_tree) {
        check_archives_in_folder(operand);
    }
}
