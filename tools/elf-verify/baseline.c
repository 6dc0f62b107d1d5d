#include "elf-verify/baseline.h"

#include <jansson.h>

#include "base/escape.h"
#include "base/line_reader.h"
#include "base/path.h"
#include "cli/messages.h"
#include "cli/output_file.h"

/* A run of this many hex digits in a name is taken for a build ID. */
#define SHORTEST_ID 16

/* From a severity, a check and a file to the number of such findings that are not yet used. */
static struct text_map earlier;

/* The same for one file in every build, and whether or not its name has been through JSON. */
static void add_file_name(struct buffer *key, const char *path)
{
    AUTO_FREE char *location = path_normalize(path);
    struct text rest = text_of(location);

    for (rest.size = text_find(rest, "/.build-id/"); rest.size;) {
        size_t digits = strspn(rest.data, "0123456789abcdef");
        size_t size = digits ? digits : utf8_character_size(rest);

        if (digits >= SHORTEST_ID)
            buffer_add_string(key, "ID");
        else
            buffer_add_text(key, size ? text_head(rest, size) : text_of("\xef\xbf\xbd"));
        rest = text_skip(rest, MAX_OF(size, 1));
    }
}

static uint64_t *count_of(const char *severity, const char *check, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};

    buffer_format(&key, "%s %s ", severity, check);
    if (path)
        add_file_name(&key, path);
    return text_map_insert(&earlier, buffer_text(&key));
}

/* Reading */

static const char *string_at(const json_t *finding, const char *key)
{
    return json_string_value(json_object_get(finding, key));
}

static bool add_finding(const json_t *finding)
{
    const char *check = string_at(finding, "check");
    const char *severity = string_at(finding, "severity");
    const char *binary = string_at(finding, "binary");

    if (!check || !severity || !json_object_get(finding, "path") ||
        !json_object_get(finding, "binary"))
        return false;

    ++*count_of(severity, check, binary ? binary : string_at(finding, "path"));
    return true;
}

/* jq may have made an array of them. */
static bool add_findings(const json_t *value)
{
    bool sound = json_is_array(value) || add_finding(value);

    for (size_t i = 0; sound && i < json_array_size(value); i++)
        sound = add_finding(json_array_get(value, i));
    return sound;
}

/* Without the summary, which 2>&1 puts among the findings. */
static void read_text(const char *path, struct buffer *text)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;
    struct line line;

    if (!line_reader_open(&reader, path, &error))
        cli_fatal(&error);

    while (line_reader_next(&reader, &line)) {
        if (!text_starts_with(text_trim(line.text), "elf-verify: "))
            buffer_add_text(text, line.overlong ? line.text : text_trim(line.text));
        if (!line.overlong)
            buffer_add_char(text, '\n');
    }

    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}

static size_t line_at(struct text text, const char *place)
{
    size_t line = 1;

    for (const char *at = text.data; at < place; at++)
        line += *at == '\n';
    return line;
}

void baseline_read(const char *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    output_files_add_input(path);
    read_text(path, &text);

    for (struct text rest = text_trim(buffer_text(&text)); rest.size;) {
        json_error_t end;
        json_t *value = json_loadb(rest.data, rest.size, JSON_DISABLE_EOF_CHECK, &end);
        bool sound = value && add_findings(value);

        json_decref(value);
        if (!sound)
            cli_usage_error("--baseline: %s:%zu: %s; give the output of `elf-verify --json`", path,
                            line_at(buffer_text(&text), rest.data),
                            value ? "a finding needs check, severity, path and binary" : end.text);
        rest = text_trim(text_skip(rest, (size_t)end.position));
    }
}

/* Matching */

static bool take_one(enum severity severity, enum check check, const char *path)
{
    uint64_t *count = count_of(severity_name(severity), check_specs[check].name, path);

    return *count && (*count)--;
}

/* A debug file goes by any of its binaries, since their order may change. */
static bool take_like(enum severity severity, const struct member *member, enum check check)
{
    for (size_t i = 0; i < member->owners.count; i++) {
        if (take_one(severity, check, member->owners.items[i]->path))
            return true;
    }
    return !member->owner &&
           take_one(severity, check, member->made_from ? member->made_from : member->path);
}

static void excuse(struct package_set *set, enum severity now, enum severity before)
{
    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];

        for (size_t j = 0; j < member->findings.count; j++) {
            struct finding *finding = &member->findings.items[j];

            if (finding->severity == now && finding->excuse == EXCUSE_NONE &&
                take_like(before, member, finding->check))
                finding->excuse = EXCUSE_IN_BASELINE;
        }
    }
}

void baseline_apply(struct package_set *set)
{
    if (earlier.count == 0)
        return;

    excuse(set, SEVERITY_ERROR, SEVERITY_ERROR);
    excuse(set, SEVERITY_WARNING, SEVERITY_WARNING);
    excuse(set, SEVERITY_WARNING, SEVERITY_ERROR);
}
