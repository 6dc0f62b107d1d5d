#include "index/builder.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/notes.h"

#define HASH_PIECE_SIZE ((size_t)4 << 20)
#define WORTH_THREADS ((uint64_t)128 << 10)

struct builder_worker {
    struct unit unit;
    struct writer_scratch scratch;

    size_t first_faulty_unit;
    struct error fault;
};

struct builder *builder_create(struct elf_file *binary, const char *location,
                               const struct search_settings *settings, const char *object_root,
                               bool symbols_only, struct error *error)
{
    struct builder *builder = must_calloc(1, sizeof *builder);
    struct object_files *files = &builder->files;

    builder->finder = (struct finder){.settings = settings, .object_root = object_root};
    files->binary = binary;
    files->location = finder_locate(&builder->finder, location);
    object_files_find(files, &builder->finder, symbols_only);

    if (binary->truncated && !files->debug) {
        error_set(error, 0, "%s: truncated: its headers describe more than is there", binary->path);
        builder_destroy(builder);
        return NULL;
    }
    if (binary->truncated)
        finder_warn(&builder->finder, "%s: truncated; answering from its debug file", binary->path);

    if (!symbols_only)
        builder->survey = source_survey(files);

    object_files_symbols(files, &builder->symbols);
    writer_init(&builder->writer, binary, &builder->symbols);
    builder->first_header = builder->writer.header;
    builder->first_size = builder->writer.image.size;

    builder->worker_count = parallel_jobs();
    builder->workers = must_calloc(builder->worker_count, sizeof *builder->workers);
    return builder;
}

void builder_destroy(struct builder *builder)
{
    if (!builder)
        return;

    for (unsigned i = 0; i < builder->worker_count; i++) {
        unit_deinit(&builder->workers[i].unit);
        writer_scratch_deinit(&builder->workers[i].scratch);
    }

    free(builder->workers);
    writer_deinit(&builder->writer);
    source_close(builder->source);
    symbol_set_deinit(&builder->symbols);
    object_files_deinit(&builder->files);
    finder_deinit(&builder->finder);
    free(builder);
}

/* What was read can be trusted only if the files stayed as they were. */
static bool check_inputs(const struct builder *builder, struct error *error)
{
    if (!object_files_check_unchanged(&builder->files, error))
        return false;

    for (size_t i = 0; builder->source && i < builder->source->extra_files.count; i++) {
        if (!elf_file_check_unchanged(builder->source->extra_files.items[i], error))
            return false;
    }

    return writer_fits(&builder->writer) ||
           FAIL(error, "%s: its index would pass the limit of 4 GiB", builder->files.binary->path);
}

static bool lacks_alt_file(const struct object_files *files)
{
    const struct elf_file *dwarf = object_files_dwarf(files);

    return dwarf && !files->alt && elf_altlink(dwarf).name.data;
}

bool builder_open_units(struct builder *builder, struct error *error)
{
    if (builder->source_tried || !builder->survey.present)
        return check_inputs(builder, error);

    builder->source = source_open(&builder->files, &builder->symbols, &builder->finder, error);

    /* A lack of memory is no fact about the file, and must not go into the cache as one. */
    if (!builder->source && error->code) {
        error_prefix(error, builder->files.binary->path);
        return false;
    }

    builder->source_tried = true;
    builder->damage = builder->source ? builder->source->damage : *error;

    if (builder->source) {
        bool complete = !builder->source->incomplete && !lacks_alt_file(&builder->files);

        builder->writer.header.flags |= INDEX_HAS_LINES | (complete ? INDEX_COMPLETE : 0);
        writer_add_owners(&builder->writer, &builder->source->owners, builder->source->unit_count);
    }
    return check_inputs(builder, error);
}

static void build_unit(struct builder *builder, size_t number, unsigned worker_number)
{
    struct builder_worker *worker = &builder->workers[worker_number];
    struct error error;

    unit_clear(&worker->unit);

    if (!builder->source->read(builder->source, number, worker_number, &worker->unit, &error) &&
        !worker->fault.message[0]) {
        worker->first_faulty_unit = number;
        worker->fault = error;
    }

    writer_add_unit(&builder->writer, number, &worker->unit, &worker->scratch);
}

/* Keeps the lowest unit's, so that the message does not depend on how the threads ran. */
static void collect_faults(struct builder *builder)
{
    const struct builder_worker *first = NULL;

    for (unsigned i = 0; i < builder->worker_count; i++) {
        const struct builder_worker *worker = &builder->workers[i];

        if (worker->fault.message[0] &&
            (!first || worker->first_faulty_unit < first->first_faulty_unit))
            first = worker;
    }

    if (first && !builder->damage.message[0])
        builder->damage = first->fault;
}

bool builder_add_unit(struct builder *builder, size_t number, struct error *error)
{
    build_unit(builder, number, 0);
    builder->units_built++;
    collect_faults(builder);
    return check_inputs(builder, error);
}

struct whole_build {
    struct builder *builder;
    const char *activity;
    const bool *owns_code;
};

static void build_task(void *context, size_t number, unsigned worker)
{
    const struct whole_build *build = context;
    struct builder *builder = build->builder;

    if (build->owns_code[number] && !writer_has_unit(&builder->writer, number))
        build_unit(builder, number, worker);
    report_progress(build->activity, number + 1, builder->source->unit_count);
}

bool builder_add_all_units(struct builder *builder, struct error *error)
{
    AUTO_FREE char *activity = must_format("indexing %s", path_name(builder->files.binary->path));

    report_progress(activity, 0, 0);

    bool opened = builder_open_units(builder, error);

    if (opened && builder->source) {
        const struct unit_source *source = builder->source;
        AUTO_FREE bool *owns_code = must_calloc(source->unit_count + 1, sizeof *owns_code);
        struct whole_build build = {builder, activity, owns_code + 1};

        for (size_t i = 0; i < source->owners.count; i++)
            owns_code[source->owners.items[i].value] = true;

        parallel_for_if(builder->survey.size >= WORTH_THREADS, source->unit_count, build_task,
                        &build);
        collect_faults(builder);
    }

    report_progress_end();
    return opened && check_inputs(builder, error);
}

struct hashing {
    struct span_list pieces;
    struct hash128 *hashes;
};

static void hash_task(void *context, size_t number, unsigned worker)
{
    const struct hashing *hashing = context;
    struct span piece = hashing->pieces.items[number];

    (void)worker;
    hashing->hashes[number] = hash128(piece.data, piece.size);
}

/* Each input ends with a piece that is not full, so that none can run into the next. */
static uint64_t cut_into_pieces(const struct span_list *inputs, struct span_list *pieces)
{
    uint64_t total = 0;

    for (size_t i = 0; i < inputs->count; i++) {
        struct span rest = inputs->items[i];

        total += rest.size;
        for (; rest.size >= HASH_PIECE_SIZE; rest = span_from(rest, HASH_PIECE_SIZE))
            *ARRAY_PUSH(pieces) = span_part(rest, 0, HASH_PIECE_SIZE);
        *ARRAY_PUSH(pieces) = rest;
    }
    return total;
}

bool builder_key(struct builder *builder, struct hash128 *key, struct error *error)
{
    if (builder->survey.may_have_extra_files && !builder_open_units(builder, error))
        return false;

    struct span image = buffer_span(&builder->writer.image);
    size_t header_size = sizeof builder->first_header;
    struct span_list inputs = {0};
    struct hashing hashing = {0};

    /* The merged symbols stand for all that they were made from: tables, PLT and relocations. */
    *ARRAY_PUSH(&inputs) = (struct span){(const uint8_t *)&builder->first_header, header_size};
    *ARRAY_PUSH(&inputs) = span_part(image, header_size, builder->first_size - header_size);
    *ARRAY_PUSH(&inputs) = (struct span){(const uint8_t *)&builder->files.debug_shift,
                                         sizeof builder->files.debug_shift};
    if (builder->survey.present)
        source_list_inputs(&builder->files, builder->source, &inputs);

    uint64_t total = cut_into_pieces(&inputs, &hashing.pieces);

    hashing.hashes = must_calloc(hashing.pieces.count, sizeof *hashing.hashes);
    parallel_for_if(total >= HASH_PIECE_SIZE, hashing.pieces.count, hash_task, &hashing);
    *key = hash128(hashing.hashes, hashing.pieces.count * sizeof *hashing.hashes);

    free(hashing.hashes);
    free(hashing.pieces.items);
    free(inputs.items);
    return check_inputs(builder, error);
}
