#include "elf-buildid/identity.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/report.h"
#include "cli/messages.h"
#include "elf/notes.h"

enum {
    PATH,
    BUILD_ID,
    GO_BUILD_ID,
    DEBUGLINK,
    ALTLINK,
    PACKAGE,
    DEBUG_PATH,
    EXECUTABLE_PATH,
    SOURCE_PATH,
    ERROR,
    COLUMN_COUNT
};

const struct column identity_columns[] = {
    [PATH] = {"path", "the file", 0},
    [BUILD_ID] = {"build_id", "the GNU build ID, in lower-case hex", 0},
    [GO_BUILD_ID] = {"go_build_id", "the ID that Go's linker writes", 0},
    [DEBUGLINK] = {"debuglink", "the debug file's name, from .gnu_debuglink", 0},
    [ALTLINK] = {"altlink", "the dwz file's name, from .gnu_debugaltlink", 0},
    [PACKAGE] = {"package", "the JSON object in .note.package", 0},
    [DEBUG_PATH] = {"debug_path", "with --find-debug: the verified debug file", COLUMN_OF_MODE},
    [EXECUTABLE_PATH] = {"executable_path", "with --find-executable: the verified binary",
                         COLUMN_OF_MODE},
    [SOURCE_PATH] = {"source_path", "with --find-source: the source file", COLUMN_OF_MODE},
    [ERROR] = {"error", "why there is no answer", COLUMN_OPTIONAL},
    {0},
};

void identity_deinit(struct identity *identity)
{
    free(identity->path);
    free(identity->build_id);
    free(identity->go_build_id);
    free(identity->debuglink);
    free(identity->altlink);
    free(identity->package);
    free(identity->debug_path);
    free(identity->executable_path);
    free(identity->source_path);
    free(identity->error);
    *identity = (struct identity){0};
}

static char *copy_known(struct text text)
{
    return text.size ? text_copy(text) : NULL;
}

void identity_read(struct identity *identity, const struct elf_file *elf)
{
    CLEANUP(buffer_deinit) struct buffer package = {0};
    struct text note = elf_package_note(elf);
    struct error error;

    if (note.size && !json_add_object(&package, note))
        report_warning("%s: .note.package is not a JSON object; ignored", elf->path);

    identity->build_id = copy_known(text_of(elf->build_id));
    identity->go_build_id = copy_known(elf_go_build_id(elf));
    identity->debuglink = copy_known(elf_debuglink(elf).name);
    identity->altlink = copy_known(elf_altlink(elf).name);
    identity->package = copy_known(buffer_text(&package));
    identity->truncated = elf->truncated;

    if (!elf_file_check_unchanged(elf, &error)) {
        free(take_pointer(&identity->build_id));
        identity_set_error(identity, &error);
    }
}

void identity_set_error(struct identity *identity, const struct error *error)
{
    free(identity->error);
    identity->error = must_strdup(error->message);
}

void identity_print(const struct table *table, const struct identity *identity)
{
    struct error error;
    struct cell cells[COLUMN_COUNT] = {
        [PATH] = cell_string(identity->path),
        [BUILD_ID] = cell_string(identity->build_id),
        [GO_BUILD_ID] = cell_string(identity->go_build_id),
        [DEBUGLINK] = cell_string(identity->debuglink),
        [ALTLINK] = cell_string(identity->altlink),
        [PACKAGE] = cell_json(text_of(identity->package)),
        [DEBUG_PATH] = cell_string(identity->debug_path),
        [EXECUTABLE_PATH] = cell_string(identity->executable_path),
        [SOURCE_PATH] = cell_string(identity->source_path),
        [ERROR] = cell_string(identity->error),
    };

    if (identity->error) {
        error_set(&error, 0, "%s", identity->error);
        cli_fail(&error);
    } else if (identity->truncated) {
        cli_say("%s: truncated, though its ID is there", identity->path);
    }
    table_print(table, cells);
}
