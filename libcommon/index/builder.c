#include "index/builder.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/notes.h"

#define HASH_RESIDENT_SIZE ((uint64_t)48 << 20)
#define HASH_PIECE_SIZE ((size_t)4 << 20)
#define WORTH_THREADS ((uint64_t)128 << 10)

struct builder *builder_create(struct search search, struct elf_file *binary, const char *location,
                               struct error *error)
{
    struct context *context = search.context;
    struct builder *builder = must_calloc(1, sizeof *builder);
    struct object_files *files = &builder->files;
    bool symbols_only = context->settings.symbols_only;

    builder->search = search;
    files->binary = binary;
    place_list_add_file(&files->places, context, search.object_root, location);
    object_files_find(files, &builder->search, symbols_only);

    if (builder->search.is_pending) {
        error_set(error, EINPROGRESS, "%s: waits for a download", binary->path);
        builder_destroy(builder);
        return NULL;
    }

    if (binary->truncated && !files->debug) {
        error_set(error, 0, "%s: truncated: its headers describe more than is there", binary->path);
        builder_destroy(builder);
        return NULL;
    }
    if (binary->truncated)
        search_warn(&builder->search, "%s: truncated; answering from its debug file", binary->path);

    if (!symbols_only)
        builder->survey = source_survey(files);

    object_files_symbols(files, &builder->symbols);
    if (builder->symbols.has_cut_names)
        search_warn(&builder->search,
                    "%s: a symbol's name is longer than the limit of %zu MiB, and is cut short",
                    binary->path, LIMIT_NAME_LENGTH >> 20);

    writer_init(&builder->writer, binary, &builder->symbols);
    builder->writer.header.variant = context->settings.variant;
    builder->first_header = builder->writer.header;
    builder->first_size = builder->writer.image.size;

    builder->worker_count = source_worker_count();
    builder->workers = must_calloc(builder->worker_count, sizeof *builder->workers);
    return builder;
}

void builder_destroy(struct builder *builder)
{
    if (!builder)
        return;

    for (unsigned i = 0; i < builder->worker_count; i++) {
        unit_deinit(&builder->workers[i].unit);
        buffer_deinit(&builder->workers[i].block);
    }

    free(builder->is_due);
    free(builder->workers);
    writer_deinit(&builder->writer);
    source_close(builder->source);
    symbol_set_deinit(&builder->symbols);
    object_files_deinit(&builder->files);
    search_deinit(&builder->search);
    free(builder);
}

/* What was read can be trusted only if the files stayed as they were. */
static bool check_inputs(const struct builder *builder, const struct writer *writer,
                         struct error *error)
{
    if (!object_files_check_unchanged(&builder->files, error))
        return false;

    for (size_t i = 0; builder->source && i < builder->source->split.opened.count; i++) {
        if (!elf_file_check_unchanged(builder->source->split.opened.items[i], error))
            return false;
    }

    return writer_fits(writer) ||
           FAIL_AS(error, ERROR_LIMIT, "%s: its index would pass the limit of 4 GiB",
                   builder->files.binary->path);
}

static bool lacks_alt_file(const struct object_files *files)
{
    const struct elf_file *dwarf = object_files_dwarf(files);

    return dwarf && !files->alt && elf_altlink(dwarf).name.data;
}

bool builder_open_units(struct builder *builder, struct error *error)
{
    if (builder->source_tried || !builder->survey.present)
        return check_inputs(builder, &builder->writer, error);

    builder->source = source_open(&builder->files, &builder->symbols, &builder->search, error);

    /* A lack of memory is no fact about the file, and must not go into the cache as one. */
    if (!builder->source && error->code && error->code != ENOTSUP) {
        error_prefix(error, builder->files.binary->path);
        return false;
    }

    builder->source_tried = true;
    builder->damage = builder->source ? builder->source->damage : *error;
    builder->damaged_unit = builder->damage.message[0] ? 0 : SIZE_MAX;

    if (builder->source) {
        bool complete = !builder->source->incomplete && !lacks_alt_file(&builder->files);

        builder->writer.header.flags |= INDEX_HAS_LINES | (complete ? INDEX_COMPLETE : 0);
        writer_add_owners(&builder->writer, &builder->source->owners, builder->source->unit_count);
    }
    return check_inputs(builder, &builder->writer, error);
}

/* The message of `damage` is empty for a unit that is sound. */
static struct builder_worker *read_unit(struct builder *builder, size_t number,
                                        unsigned worker_number, bool wants_sites,
                                        struct error *damage)
{
    struct builder_worker *worker = &builder->workers[worker_number];

    unit_clear(&worker->unit);
    worker->unit.wants_sites = wants_sites;

    if (source_read(builder->source, number, worker_number, &worker->unit, damage))
        damage->message[0] = '\0';
    return worker;
}

static void add_unit(void *writer, size_t number, struct builder_worker *worker)
{
    writer_add_unit(writer, number, &worker->unit, &worker->block);
}

struct index *builder_index_outline(struct builder *builder, struct error *error)
{
    return builder_open_units(builder, error) ? writer_snapshot(&builder->writer) : NULL;
}

struct index *builder_index_unit(struct builder *builder, size_t number, struct error *damage,
                                 struct error *error)
{
    CLEANUP(writer_deinit) struct writer writer;
    struct step everywhere = {0, (uint32_t)number + 1};

    writer_init_bare(&writer);
    writer_add_owners(&writer, &(struct step_list){&everywhere, 1}, number + 1);
    add_unit(&writer, number, read_unit(builder, number, 0, false, damage));
    return check_inputs(builder, &writer, error) ? writer_snapshot(&writer) : NULL;
}

/* Keeps the lowest unit's, so that the message does not depend on how the threads ran. */
static void note_damage(struct builder *builder, size_t number, const struct error *damage)
{
    pthread_mutex_lock(&builder->writer.lock);
    if (number < builder->damaged_unit) {
        builder->damaged_unit = number;
        builder->damage = *damage;
    }
    pthread_mutex_unlock(&builder->writer.lock);
}

static void unit_task(void *context, size_t number, unsigned worker)
{
    const struct unit_pass *pass = context;
    struct builder *builder = pass->builder;
    bool *is_due = *pass->is_due + number + 1;
    struct error damage;

    if (*is_due && !runtime_is_cancelled()) {
        /* In a shared builder, worker 0 is kept for single units. */
        pass->use(
            pass->context, number,
            read_unit(builder, number, worker + builder->is_shared, pass->wants_sites, &damage));
        *is_due = false;
        if (damage.message[0])
            note_damage(builder, number, &damage);
    }
    if (!builder->is_shared)
        report_progress(pass->activity, number + 1, builder->source->unit_count);
}

static bool read_due_units(struct unit_pass *pass, struct error *error)
{
    const struct unit_source *source = pass->builder->source;

    if (!*pass->is_due) {
        *pass->is_due = must_calloc(source->unit_count + 1, sizeof **pass->is_due);
        for (size_t i = 0; i < source->owners.count; i++)
            (*pass->is_due)[source->owners.items[i].value] = true;
    }

    parallel_for_if(pass->builder->survey.size >= WORTH_THREADS, source->unit_count, unit_task,
                    pass);
    if (!memchr(*pass->is_due + 1, true, source->unit_count))
        return true;

    error_set(error, ECANCELED, "cancelled");
    return false;
}

bool builder_read_units(struct unit_pass *pass, struct error *error)
{
    struct builder *builder = pass->builder;

    if (!builder->is_shared)
        report_progress(pass->activity, 0, 0);

    bool is_read =
        builder_open_units(builder, error) && (!builder->source || read_due_units(pass, error));

    if (!builder->is_shared)
        report_progress_end();
    return is_read && check_inputs(builder, &builder->writer, error);
}

struct index *builder_index_whole(struct builder *builder, struct hash128 key, struct error *error)
{
    const struct place *place = builder->files.places.items;
    AUTO_FREE char *path = path_in_root(place->root, place->path);
    AUTO_FREE char *activity = must_format("indexing %s", path_name(builder->files.binary->path));
    struct unit_pass pass = {builder,          activity, false,
                             &builder->is_due, add_unit, &builder->writer};

    if (!builder_read_units(&pass, error))
        return NULL;

    return writer_seal(&builder->writer, key, path, builder->damage.message);
}

struct hashing {
    struct span_list pieces;
    struct hash128 *hashes;
    const struct elf_file *dwarf; /* or NULL */
};

static void hash_task(void *context, size_t number, unsigned worker)
{
    const struct hashing *hashing = context;
    struct span piece = hashing->pieces.items[number];

    (void)worker;
    hashing->hashes[number] = hash128(piece.data, piece.size);
    if (hashing->dwarf && piece.size == HASH_PIECE_SIZE)
        mapped_file_drop_pages(&hashing->dwarf->mapping, piece);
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
    struct hashing hashing = {.dwarf = object_files_dwarf(&builder->files)};

    /* The merged symbols stand for all that they were made from: tables, PLT and relocations. */
    *ARRAY_PUSH(&inputs) = (struct span){(const uint8_t *)&builder->first_header, header_size};
    *ARRAY_PUSH(&inputs) = span_part(image, header_size, builder->first_size - header_size);
    *ARRAY_PUSH(&inputs) = (struct span){(const uint8_t *)&builder->files.debug_shift,
                                         sizeof builder->files.debug_shift};
    if (builder->survey.present)
        source_list_inputs(&builder->files, builder->source, &inputs);

    uint64_t total = cut_into_pieces(&inputs, &hashing.pieces);

    /* A small file is cheaper to keep resident than to map again. */
    if (total < HASH_RESIDENT_SIZE)
        hashing.dwarf = NULL;

    hashing.hashes = must_calloc(hashing.pieces.count, sizeof *hashing.hashes);
    parallel_for_if(total >= HASH_PIECE_SIZE, hashing.pieces.count, hash_task, &hashing);
    *key = hash128(hashing.hashes, hashing.pieces.count * sizeof *hashing.hashes);

    free(hashing.hashes);
    free(hashing.pieces.items);
    free(inputs.items);
    return check_inputs(builder, &builder->writer, error);
}
