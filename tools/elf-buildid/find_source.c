/* elf-buildid --find-source FILE|ID PATH... */
#include <stdlib.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "debuginfo/object_files.h"
#include "debuginfo/source_files.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"
#include "elf/build_id.h"
#include "locate/fetch.h"
#include "locate/locate.h"

struct job {
    const char *subject;
    char *build_id; /* or NULL, for a file that has none */
    struct object_files files;

    /* The DWARF is read on first need. */
    bool is_read;
    struct error failure; /* its message is empty when there is none */
    struct text_map sources;
    uint64_t built_ns;
};

static void job_deinit(struct job *job)
{
    free(job->build_id);
    object_files_deinit(&job->files);
    text_map_deinit(&job->sources);
}

static void read_dwarf(struct job *job)
{
    CLEANUP(search_deinit) struct search search = {&command_context};
    struct object_files *files = &job->files;

    job->is_read = true;
    if (files->binary) {
        place_list_add_file(&files->places, &command_context, NULL, files->binary->path);
        object_files_find_debug_file(files, &search, true);
    } else {
        files->binary =
            locate_file(&search, &(struct request){WANT_DEBUG_FILE, REACH_SERVERS, job->build_id});
    }

    const struct elf_file *dwarf = files->binary ? object_files_dwarf(files) : NULL;

    if (!dwarf)
        locate_explain_miss(&command_context, job->subject, "debug file", &job->failure);
    else if (!source_files_read(&job->sources, dwarf, &job->failure))
        error_prefix(&job->failure, dwarf->path);
    else
        job->built_ns = file_identity_at(dwarf->path).modified_ns;
}

/* A source file has no ID. It must be one that the DWARF names, and no newer than the DWARF. */
static char *find_local(struct job *job, const char *path, struct error *error)
{
    AUTO_FREE char *local = path_in_root(command_context.settings.root, path);
    struct file_identity identity = file_identity_at(local);

    if (!identity.inode || path_is_directory(local)) {
        locate_explain_miss(&command_context, path, "source file", error);
        return NULL;
    }

    if (!job->is_read)
        read_dwarf(job);

    if (job->failure.message[0])
        *error = job->failure;
    else if (!source_files_have(&job->sources, text_of(path)))
        error_set(error, 0, "%s: %s was not built from this path", path, job->subject);
    else if (identity.modified_ns > job->built_ns)
        error_set(error, 0, "%s: has changed since %s was built", local, job->subject);
    else
        return take_pointer(&local);
    return NULL;
}

static void job_init(struct job *job, const char *subject)
{
    struct error error;

    *job = (struct job){subject, access(subject, F_OK) ? build_id_parse(text_of(subject)) : NULL};
    if (job->build_id)
        return;

    job->files.binary = elf_file_open(subject, &error);
    if (!job->files.binary)
        cli_fatal(&error);
    if (job->files.binary->build_id)
        job->build_id = must_strdup(job->files.binary->build_id);
}

void find_source_files(struct operands operands)
{
    CLEANUP(job_deinit) struct job job;
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct table table;
    struct error error;

    if (operands.count == 0)
        cli_usage_error("--find-source: needs a build ID or a file, and then source paths");

    job_init(&job, operands.items[0]);
    input_init(&input, (struct operands){operands.items + 1, operands.count - 1}, INPUT_PATHS);
    table_init(&table, identity_columns, "source_path", "path,build_id,source_path");

    while (input_next(&input, &item)) {
        CLEANUP(identity_deinit) struct identity identity = {input_copy_path(&item, &error)};

        /* A server's copy belongs to the build ID, so it comes first. */
        if (identity.path && job.build_id)
            identity.source_path = fetch_source(&command_context, job.build_id, identity.path);
        if (identity.path && !identity.source_path)
            identity.source_path = find_local(&job, identity.path, &error);
        if (!identity.source_path)
            identity_set_error(&identity, &error);

        identity.build_id = job.build_id ? must_strdup(job.build_id) : NULL;
        identity_print(&table, &identity);
    }
}
