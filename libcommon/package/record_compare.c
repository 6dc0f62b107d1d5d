#include "base/map.h"
#include "base/setting.h"
#include "package/record.h"

#define REMEDY "use the recorded build, or if the change is meant, run %s again"

static void add_difference(struct buffer *out, const char *field, uint64_t actual, uint64_t known)
{
    if (actual == known)
        return;

    buffer_format(out, "%s%s ", out->size ? ", and " : "", field);
    record_add_offset(out, actual);
    buffer_add_string(out, ", not ");
    record_add_offset(out, known);
}

static void blame(const struct record_entry *known, const struct record_entry *actual,
                  struct findings *findings)
{
    CLEANUP(buffer_deinit) struct buffer differences = {0};
    struct text name = text_of(known->key);
    const char *kind = text_is(text_take_field(&name, '\t'), "plt") ? "stub" : "symbol";

    if (actual) {
        add_difference(&differences, "vaddr", actual->vaddr, known->vaddr);
        add_difference(&differences, "offset", actual->offset, known->offset);
        add_difference(&differences, "size", actual->size, known->size);
    }

    findings_add(findings, CHECK_OFFSET_MISMATCH, SEVERITY_ERROR, "%s %s %s%s; " REMEDY, kind,
                 name.data, actual ? "has " : "is gone", buffer_string(&differences),
                 setting_name(SETTING_RECORD));
}

static void add_lines(struct text_map *lines, const struct record *record)
{
    for (size_t i = 0; i < record->count; i++) {
        AUTO_FREE char *line = record_line_of(&record->items[i]);

        text_map_insert(lines, text_of(line));
    }
}

static bool has_line(const struct text_map *lines, const struct record_entry *entry)
{
    AUTO_FREE char *line = record_line_of(entry);

    return text_map_find(lines, text_of(line));
}

/* With the recorded build ID nothing can have moved, unless the record was edited. */
static bool have_one_id(const struct record *known, const struct record *actual)
{
    return known->build_id && text_is(text_of(actual->build_id), known->build_id);
}

static void blame_stripping(const struct record *known, const struct record *actual,
                            const struct examples *unseen, struct findings *findings)
{
    bool is_same_build = have_one_id(known, actual);

    if (unseen->count) {
        findings_add(findings, is_same_build ? CHECK_NO_SYMBOL_TABLE : CHECK_OFFSET_MISMATCH,
                     is_same_build ? SEVERITY_WARNING : SEVERITY_ERROR,
                     "is stripped, so %zu recorded symbols (%s) could not be checked%s; give its "
                     "debug file with %s or %s",
                     unseen->count, unseen->list,
                     is_same_build ? ", but its build ID is right" : "",
                     setting_name(SETTING_DEBUG_DIR), setting_name(SETTING_FETCH));
        return;
    }

    CLEANUP(text_map_deinit) struct text_map keys = {0};

    for (size_t i = 0; i < known->count; i++)
        text_map_insert(&keys, text_of(known->items[i].key));
    for (size_t i = 0; i < actual->count; i++) {
        if (actual->items[i].is_function && text_map_find(&keys, text_of(actual->items[i].key)))
            return;
    }

    if (!known->build_id)
        findings_add(findings, CHECK_NO_SYMBOL_TABLE, SEVERITY_WARNING,
                     "is stripped, and the record has neither a build ID nor a function, so every "
                     "function may have moved; record it with its symbols");
}

void record_compare(const struct record *known, const struct record *actual,
                    struct findings *findings)
{
    CLEANUP(text_map_deinit) struct text_map known_lines = {0};
    CLEANUP(text_map_deinit) struct text_map actual_lines = {0};
    const char *known_id = known->build_id ? known->build_id : "(none)";
    const char *actual_id = actual->build_id ? actual->build_id : "(none)";

    if (known->has_build_id_line && strcmp(known_id, actual_id) != 0)
        findings_add(findings, CHECK_OFFSET_MISMATCH, SEVERITY_ERROR,
                     "has build ID %s, not %s; " REMEDY, actual_id, known_id,
                     setting_name(SETTING_RECORD));

    add_lines(&known_lines, known);
    add_lines(&actual_lines, actual);

    /* Static names repeat. Chain those that are not as recorded, by positions plus one. */
    CLEANUP(text_map_deinit) struct text_map first_changed = {0};
    AUTO_FREE uint64_t *next_changed = must_calloc(actual->count, sizeof *next_changed);

    for (size_t i = actual->count; i-- > 0;) {
        if (has_line(&known_lines, &actual->items[i]))
            continue;

        uint64_t *first = text_map_insert(&first_changed, text_of(actual->items[i].key));

        next_changed[i] = *first;
        *first = i + 1;
    }

    bool may_be_stripped = actual->is_stripped || have_one_id(known, actual);
    struct examples unseen = {0};

    for (size_t i = 0; i < known->count; i++) {
        if (has_line(&actual_lines, &known->items[i]))
            continue;

        uint64_t *first = text_map_insert(&first_changed, text_of(known->items[i].key));
        struct text name = text_of(known->items[i].key);

        if (!*first && may_be_stripped && text_take_prefix(&name, "symbol\t"))
            examples_add(&unseen, "%s", name.data);
        else
            blame(&known->items[i], *first ? &actual->items[*first - 1] : NULL, findings);
        if (*first)
            *first = next_changed[*first - 1];
    }

    if (may_be_stripped)
        blame_stripping(known, actual, &unseen, findings);
}
