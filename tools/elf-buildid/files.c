/* elf-buildid FILE... and -r DIR...: files are read side by side, and printed in order. */
#include <errno.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"

#define BATCH_SIZE 4096
#define WORTH_THREADS 16

struct job {
    struct identity identity;
    bool in_tree; /* so it is passed over if it is no ELF file */
    bool passed_over;
};

struct batch {
    struct table table;
    size_t files_seen;
    struct {
        struct job *items;
        size_t count, capacity;
    } jobs;
};

static void explain_missing_id(struct identity *identity, const struct elf_file *elf)
{
    struct error error;

    if (elf->truncated)
        error_set(&error, 0, "%s: truncated, and has no build ID in what is left", elf->path);
    else if (elf->layout.type == ET_CORE)
        error_set(&error, 0, "%s: a core dump; --core lists the objects in it", elf->path);
    else
        error_set(&error, 0, "%s: has no build ID; link with -Wl,--build-id", elf->path);
    identity_set_error(identity, &error);
}

static void read_job(void *context, size_t number, unsigned worker)
{
    struct job *job = &((struct batch *)context)->jobs.items[number];
    struct identity *identity = &job->identity;
    struct error error;

    (void)worker;
    if (identity->error)
        return;

    AUTO_ELF struct elf_file *elf = elf_file_open(identity->path, &error);

    if (!elf) {
        job->passed_over = job->in_tree && error.code == ENOEXEC;
        identity_set_error(identity, &error);
        return;
    }

    identity_read(identity, elf);

    /* Object files seldom have an ID, and a tree is not at fault for holding them. */
    if (!identity->error && !identity->build_id && !identity->go_build_id &&
        (!job->in_tree || elf->truncated))
        explain_missing_id(identity, elf);
}

static void run_batch(void *context)
{
    struct batch *batch = context;

    parallel_for_if(batch->jobs.count >= WORTH_THREADS, batch->jobs.count, read_job, batch);

    for (size_t i = 0; i < batch->jobs.count; i++) {
        struct job *job = &batch->jobs.items[i];

        if (!job->passed_over)
            identity_print(&batch->table, &job->identity);
        identity_deinit(&job->identity);
    }

    batch->files_seen += batch->jobs.count;
    batch->jobs.count = 0;
}

static struct job *add_job(struct batch *batch, const char *path, bool in_tree)
{
    if (batch->jobs.count == BATCH_SIZE) {
        run_batch(batch);
        report_progress("files read:", batch->files_seen, 0);
    }

    struct job *job = ARRAY_PUSH(&batch->jobs);

    *job = (struct job){.identity.path = path ? must_strdup(path) : NULL, .in_tree = in_tree};
    return job;
}

static void add_tree_file(void *batch, const char *path)
{
    add_job(batch, path, true);
}

static void report_unreadable(void *context, const struct error *error)
{
    (void)context;
    cli_fail(error);
}

void identify_files(struct operands operands, bool recursive)
{
    CLEANUP(input_deinit) struct input input;
    struct batch batch = {0};
    struct tree_visitor visitor = {&batch, add_tree_file, NULL, report_unreadable, elf_file_may_be};
    struct input_item item;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    input.drain = run_batch;
    input.context = &batch;
    table_init(&batch.table, identity_columns, "build_id,path", IDENTITY_KEYS);

    while (input_next(&input, &item)) {
        AUTO_FREE char *path = input_copy_path(&item, &error);

        if (!path)
            identity_set_error(&add_job(&batch, NULL, false)->identity, &error);
        else if (recursive && path_is_directory(path))
            tree_walk(path, &visitor);
        else
            add_job(&batch, path, false);
    }

    run_batch(&batch);
    report_progress_end();
    free(batch.jobs.items);
}
