#include "locate/search_log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/path.h"
#include "base/report.h"
#include "locate/folders.h"

/* A file written again within one tick of its file system's clock keeps its times. */
#define FINE_TICK_NS UINT64_C(20000000)
#define COARSE_TICK_NS UINT64_C(2000000000)

/* A step is its kind, two strings and a number. */
enum step_kind { STEP_PATH = 1, STEP_LISTING, STEP_MISSING_DOWNLOAD, STEP_WARNING };

void search_deinit(struct search *search)
{
    buffer_deinit(&search->log.steps);
    string_list_deinit(&search->log.warnings);
}

static void add_step(struct search_log *log, enum step_kind kind, const char *first,
                     const char *second, uint64_t number)
{
    number = htole64(number);
    buffer_add_char(&log->steps, (char)kind);
    buffer_add_text(&log->steps, text_of(first));
    buffer_add_char(&log->steps, '\0');
    buffer_add_text(&log->steps, text_of(second));
    buffer_add_char(&log->steps, '\0');
    buffer_add(&log->steps, &number, sizeof number);
}

void search_warn(struct search *search, const char *format, ...)
{
    struct string_list *warnings = &search->log.warnings;
    char message[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    for (size_t i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->items[i], message) == 0)
            return;
    }

    string_list_add(warnings, message);
    add_step(&search->log, STEP_WARNING, message, NULL, 0);
    if (!search->is_repeat && !search->is_pending)
        report_warning("%s", message);
}

/* libdebuginfod remembers a miss as an empty file, and writes that again from time to time. */
static uint64_t digest_of(struct file_identity file)
{
    return file.size ? hash64(&file, sizeof file, 0) : 0;
}

void search_log_depend_on(struct search_log *log, const struct file_identity *file)
{
    uint64_t tick = file->changed_ns % 1000000000 ? FINE_TICK_NS : COARSE_TICK_NS;

    if (file->size)
        log->settled_ns = MAX_OF(log->settled_ns, file->changed_ns + tick);
}

void search_log_path(struct search_log *log, const struct place *place, struct file_identity found)
{
    add_step(log, STEP_PATH, place->root, place->path, digest_of(found));
    search_log_depend_on(log, &found);
}

uint64_t search_find_listed(struct search *search, const char *build_id, const char *name,
                            struct listing_matches *files)
{
    uint64_t digest = 0;

    folders_find_searched(search->context, build_id, name, files);
    for (size_t i = 0; i < files->count; i++)
        digest = hash64(&files->items[i]->identity, sizeof(struct file_identity), digest);

    add_step(&search->log, STEP_LISTING, build_id, name, digest);
    return digest;
}

bool search_fetch(struct search *search, const char *build_id, enum fetch_kind kind)
{
    if (search->is_pending)
        return false;

    enum fetch_result result = fetch_file(search->context, build_id, kind, !search->must_not_wait);

    search->is_pending = result == FETCH_QUEUED;
    if (result != FETCH_PRESENT)
        add_step(&search->log, STEP_MISSING_DOWNLOAD, build_id, NULL, kind);
    return result == FETCH_PRESENT;
}

static const char *take_string(struct cursor *cursor)
{
    struct text string = cursor_string(cursor);

    return string.size ? string.data : NULL;
}

static bool path_holds(const char *root, const char *name, uint64_t digest)
{
    AUTO_FREE char *path = path_in_root(root, name);

    return digest_of(file_identity_at(path)) == digest;
}

static bool step_holds(struct search *search, struct cursor *cursor)
{
    CLEANUP(listing_matches_deinit) struct listing_matches files = {0};
    enum step_kind kind = cursor_u8(cursor);
    const char *first = take_string(cursor);
    const char *second = take_string(cursor);
    uint64_t number = cursor_u64(cursor);

    if (cursor->failed)
        return false;

    switch (kind) {
    case STEP_PATH:
        return second && path_holds(first, second, number);
    case STEP_LISTING:
        return search_find_listed(search, first, second, &files) == number;
    case STEP_MISSING_DOWNLOAD:
        return first &&
               !search_fetch(search, first, number ? FETCH_EXECUTABLE : FETCH_DEBUG_FILE) &&
               !search->is_pending;
    case STEP_WARNING:
        if (first)
            string_list_add(&search->log.warnings, first);
        return true;
    }
    return false;
}

bool search_log_still_holds(struct search *search, struct span saved)
{
    for (struct cursor cursor = cursor_over(saved, false); cursor_left(&cursor);) {
        if (!step_holds(search, &cursor))
            return false;
    }
    return true;
}
