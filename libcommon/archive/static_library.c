#include "archive/static_library.h"

#include "archive/container.h"

static bool is_index(struct text name)
{
    return text_is(name, "/") || text_is(name, "//") || text_is(name, "/SYM64/") ||
           text_starts_with(name, "__.SYMDEF");
}

static bool visit_members(struct archive *archive, struct span library, library_visitor *visit,
                          void *context)
{
    struct archive_entry *header;
    int result;

    while ((result = archive_read_next_header(archive, &header)) == ARCHIVE_OK) {
        struct span bytes = span_part(library, (uint64_t)archive_filter_bytes(archive, 0),
                                      (uint64_t)archive_entry_size(header));

        if (!bytes.data)
            return false;
        if (!is_index(text_of(entry_name_of(header))))
            visit(context, entry_name_of(header), bytes);
    }

    /* libarchive takes a header that is cut short for the end. */
    return result == ARCHIVE_EOF && (uint64_t)archive_filter_bytes(archive, 0) == library.size;
}

bool static_library_visit(struct span library, library_visitor *visit, void *context,
                          struct error *error)
{
    struct archive *archive = new_archive();

    archive_read_support_format_ar(archive);

    bool whole = archive_read_open_memory(archive, library.data, library.size) == ARCHIVE_OK &&
                 visit_members(archive, library, visit, context);

    archive_read_free(archive);
    return whole || FAIL(error, "truncated or malformed ar archive");
}
