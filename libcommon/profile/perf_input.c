#include "profile/perf_input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/extended_status.h"
#include "base/path.h"
#include "base/report.h"

#define COPY_SIZE ((size_t)1 << 20)
#define MOST_PARTS 8192

/* Pages this far behind are given back, so that a long recording does not stay resident. */
#define RESIDENT_SIZE ((size_t)32 << 20)
#define DROPPED_AT_ONCE ((size_t)4 << 20)

void perf_input_note_damage(struct perf_input *input, const char *name, const char *cause)
{
    if (cause[0] && !input->damage.message[0])
        error_set(&input->damage, 0, "%s: %s", name, cause);
}

static struct perf_part *add_part(struct perf_input *input, const char *name)
{
    struct perf_part *part = ARRAY_PUSH(&input->parts);

    *part = (struct perf_part){must_strdup(name)};
    return part;
}

static void read_in_place(struct perf_input *input, struct perf_part *part, struct span records)
{
    part->stream = (struct perf_stream){input->header.big_endian, {records}};
    part->stream.position = records.size ? (uint64_t)(records.data - part->file.bytes.data) : 0;
    input->size += part->file.bytes.size;
}

/* Errors in this file give only a cause, until perf_input_open() names the input. */
static bool map_whole(struct perf_input *input, int descriptor, struct error *error)
{
    struct perf_part *part = add_part(input, input->name);
    struct error damage = {0};

    if (!mapped_file_init(&part->file, descriptor, "cannot be mapped", error))
        return false;

    struct span records = span_from(part->file.bytes, PERF_PIPE_HEADER_SIZE);

    if (!input->header.is_pipe &&
        !perf_header_read_file(&input->header, part->file.bytes, &records, &damage, error))
        return false;

    perf_input_note_damage(input, input->name, damage.message);
    read_in_place(input, part, records);
    return true;
}

/* A file has its build IDs at its end, so one that comes through a pipe must first be saved. */
static bool save_and_map(struct perf_input *input, struct span start, struct error *error)
{
    AUTO_CLOSE int scratch = file_open_nameless(file_scratch_directory());
    AUTO_FREE uint8_t *bytes = must_alloc(COPY_SIZE);
    struct error damage = {0};
    uint64_t total = 0;

    for (struct span piece = start; piece.size;) {
        if (scratch < 0 || !file_write_all(scratch, piece.data, piece.size))
            return FAIL(error, "cannot be saved in %s: %m; TMPDIR names another folder",
                        file_scratch_directory());

        ssize_t got = decompressor_read(input->source, bytes, COPY_SIZE, &damage);

        report_progress("reading the recording", total += piece.size, 0);
        piece = (struct span){bytes, got > 0 ? (size_t)got : 0};
    }

    perf_input_note_damage(input, input->name, damage.message);
    return map_whole(input, scratch, error);
}

static bool open_stream(struct perf_input *input, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer start = {0};

    fcntl(input->descriptor, F_SETPIPE_SZ, (int)COPY_SIZE);
    input->source = decompressor_open_descriptor(input->descriptor, NULL);

    if (!decompressor_append(input->source, PERF_PIPE_HEADER_SIZE, &start, error) ||
        !perf_header_start(&input->header, buffer_span(&start), error))
        return false;
    if (!input->header.is_pipe)
        return save_and_map(input, buffer_span(&start), error);

    add_part(input, input->name)->stream = (struct perf_stream){
        input->header.big_endian, .source = input->source, .position = start.size};
    return true;
}

/* They are data.0, data.1 and so on, and some are empty. */
static void add_other_parts(struct perf_input *input, const char *path)
{
    size_t missing = SIZE_MAX;
    struct error error;

    for (size_t number = 0; number < MOST_PARTS && number / 2 <= missing; number++) {
        AUTO_FREE char *name = must_format("%s.%zu", path, number);
        struct mapped_file file;

        if (!mapped_file_open(&file, name, &error)) {
            missing = MIN_OF(missing, number);
            if (error.code != ENOENT || number == 0)
                perf_input_note_damage(input, "a part of the recording is lost", error.message);
            continue;
        }

        struct perf_part *part = add_part(input, name);

        part->file = file;
        read_in_place(input, part, file.bytes);
        if (missing < number)
            perf_input_note_damage(input, name, "a part before this one is missing");
    }
}

static bool open_descriptor(struct perf_input *input, struct error *error)
{
    uint8_t start[PERF_PIPE_HEADER_SIZE];
    struct stat status;

    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) {
        error_set(error, errno, "%m");
        return false;
    }

    if (isatty(input->descriptor))
        return FAIL(error, "is a terminal, not a recording");
    if (!S_ISREG(status.st_mode))
        return open_stream(input, error);

    ssize_t got = pread(input->descriptor, start, sizeof start, 0);
    struct span bytes = {start, got > 0 ? (size_t)got : 0};

    input->saved_ns = file_identity_of(&status).modified_ns;
    input->begun_ns = MIN_OF(input->saved_ns, file_birth_time_ns(input->descriptor));
    if (!perf_has_magic(bytes))
        return open_stream(input, error);
    return perf_header_start(&input->header, bytes, error) &&
           map_whole(input, input->descriptor, error);
}

bool perf_input_open(struct perf_input *input, const char *path, struct error *error)
{
    bool is_standard = strcmp(path, "-") == 0;

    *input = (struct perf_input){.begun_ns = clock_ns(CLOCK_REALTIME)};
    if (is_standard)
        input->name = must_strdup("standard input");
    else
        input->name = path_is_directory(path) ? path_join(path, "data") : must_strdup(path);

    input->descriptor = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(input->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!open_descriptor(input, error)) {
        error_prefix(error, input->name);
        return false;
    }

    if (input->header.is_folder && is_standard)
        return FAIL(error, "%s: only the first file of a --threads recording; name its folder",
                    input->name);
    if (input->header.is_folder)
        add_other_parts(input, input->name);
    return true;
}

void perf_input_deinit(struct perf_input *input)
{
    for (size_t i = 0; i < input->parts.count; i++) {
        perf_stream_deinit(&input->parts.items[i].stream);
        mapped_file_deinit(&input->parts.items[i].file);
        free(input->parts.items[i].name);
    }

    free(input->parts.items);
    perf_header_deinit(&input->header);
    decompressor_close(input->source);
    close_descriptor(&input->descriptor);
    free(input->name);
}

static void drop_pages_behind(struct perf_part *part)
{
    if (part->file.bytes.data && part->stream.position - part->dropped > RESIDENT_SIZE) {
        madvise((void *)(part->file.bytes.data + part->dropped), DROPPED_AT_ONCE, MADV_DONTNEED);
        part->dropped += DROPPED_AT_ONCE;
    }
}

bool perf_input_next(struct perf_input *input, struct perf_part *part, struct perf_record *record)
{
    struct error error;

    error.message[0] = '\0';
    drop_pages_behind(part);
    if (perf_stream_next(&part->stream, record, &error))
        return true;

    if (part->file.bytes.data && mapped_file_torn(&part->file))
        perf_input_note_damage(input, part->name, "changed while it was being read");
    perf_input_note_damage(input, part->name, error.message);
    part->has_ended = true;
    return false;
}
