#include "package/changes.h"

#include <strings.h>

#include "archive/rpm.h"
#include "base/line_reader.h"
#include "base/map.h"
#include "base/mapped_file.h"
#include "base/path.h"

struct listing {
    char *folder;
    struct string_list *packages;
    struct findings *findings;
    struct text_map seen;
    bool has_files;
};

bool has_changes_name(const char *path)
{
    return text_ends_with(text_of(path), ".changes") || text_ends_with(text_of(path), ".buildinfo");
}

/* A file that cannot be read is reported when it is opened as a package. */
static void check_digest(struct listing *listing, const char *path, struct text stated)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct error ignored;

    if (!mapped_file_open(&file, path, &ignored))
        return;

    AUTO_FREE char *actual = sha256_of(file.bytes);

    if (!text_is(stated, actual))
        findings_add(listing->findings, CHECK_CORRUPT, SEVERITY_ERROR,
                     "%s does not have the SHA-256 that is listed; build or download both again",
                     path_name(path));
}

/* A line is a digest, a size, perhaps a section and a priority, and a name. */
static void read_file_line(struct listing *listing, struct text line, bool has_sha256)
{
    struct text digest = text_take_word(&line);
    struct text name = digest;

    while (text_trim(line).size)
        name = text_take_word(&line);

    /* A .udeb is for the installer, and never has a debug package. */
    listing->has_files = true;
    if (!text_ends_with(name, ".deb") && !text_ends_with(name, ".ddeb"))
        return;

    AUTO_FREE char *copy = text_copy(name);
    AUTO_FREE char *path = path_join(listing->folder, copy);
    uint64_t *times_seen = text_map_insert(&listing->seen, name);

    if (strchr(copy, '/')) {
        if ((*times_seen)++ == 0)
            findings_add(listing->findings, CHECK_CORRUPT, SEVERITY_ERROR,
                         "it lists %.200s, which is not the name of a file beside it", copy);
        return;
    }

    if (*times_seen == 0)
        string_list_add(listing->packages, strcmp(listing->folder, ".") ? path : copy);
    if (has_sha256 && *times_seen < 2)
        check_digest(listing, path, digest);
    *times_seen = MAX_OF(*times_seen, has_sha256 ? 2 : 1);
}

static bool is_field(struct text line, const char *name)
{
    return line.size == strlen(name) && strncasecmp(line.data, name, line.size) == 0;
}

void changes_read(const char *path, struct string_list *packages, struct findings *findings)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    AUTO_FREE char *folder = path_directory(path);
    struct listing listing = {folder, packages, findings};
    bool in_sha256 = false;
    bool in_files = false;
    struct error error;
    struct line line;
    bool is_open = line_reader_open_regular(&reader, path, &error);

    while (is_open && line_reader_next(&reader, &line)) {
        struct text text = text_trim(line.text);

        if (text.size && text.data == line.text.data) {
            in_sha256 = is_field(text, "Checksums-Sha256:");
            in_files = is_field(text, "Files:");
        } else if (text.size && (in_sha256 || in_files)) {
            read_file_line(&listing, text, in_sha256);
        }
    }

    if (!is_open || !line_reader_check(&reader, &error))
        findings_add(findings, CHECK_UNREADABLE, SEVERITY_ERROR, "%s", strerror(error.code));
    else if (!listing.has_files)
        findings_add(findings, CHECK_CORRUPT, SEVERITY_ERROR,
                     "it has no field Files or Checksums-Sha256, so it lists no packages");
    text_map_deinit(&listing.seen);
}
