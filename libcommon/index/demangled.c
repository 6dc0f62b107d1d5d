#include "index/demangled.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "index/reader.h"
#include "index/writer.h"

#define BUCKET_SHIFT 9
#define SLICE_LENGTH 512
#define LARGEST_NAMES (UINT64_C(1) << 30)

struct row {
    uint32_t mangled, demangled; /* the offsets of their characters, each in its own image */
};

struct hash128 demangled_key(const struct index *index)
{
    const struct index_header *header = &index->image.header;
    uint64_t parts[] = {header->key.low, header->key.high, header->salt};

    return hash128(parts, sizeof parts);
}

static uint64_t offset_in(const struct index *index, struct text name)
{
    return (uintptr_t)name.data - (uintptr_t)index->image.bytes.data;
}

static uint64_t bucket_place(uint64_t bucket)
{
    return sizeof(struct index_header) + bucket * sizeof(uint32_t);
}

bool demangled_find(const struct index *demangled, const struct index *index, struct text name,
                    struct text *found)
{
    const struct image *image = &demangled->image;
    uint64_t wanted = offset_in(index, name);
    uint32_t bounds[2];
    struct row rows[2];

    *found = (struct text){0};
    if (wanted >= index->image.bytes.size)
        return true;
    if (!image_copy(image, bucket_place(wanted >> BUCKET_SHIFT), bounds, sizeof bounds) ||
        bounds[1] < bounds[0] ||
        !image_read(image, bounds[0], (uint64_t)bounds[1] - bounds[0] + sizeof rows))
        return false;

    for (uint64_t at = bounds[0]; at < bounds[1]; at += sizeof *rows) {
        memcpy(rows, image->bytes.data + at, sizeof rows);
        if (rows[0].mangled != wanted)
            continue;

        uint32_t size = rows[1].demangled - rows[0].demangled;
        const uint8_t *characters = image_read(image, rows[0].demangled, size);

        if (!characters)
            return false;
        if (size)
            *found = (struct text){(const char *)characters, size};
        break;
    }
    return index_is_intact(demangled);
}

/* Building */

struct name {
    uint64_t offset;
    uint32_t size, demangled_size;
};

struct build {
    const struct index *index;
    struct {
        struct name *items;
        size_t count, capacity;
    } names;
    struct buffer *slices; /* the demangled names of each */
    uint64_t most_bytes;
    _Atomic uint64_t spent;
};

static void note_name(void *context, struct text name)
{
    struct build *build = context;

    if (starts_as_mangled(name))
        *ARRAY_PUSH(&build->names) =
            (struct name){offset_in(build->index, name), (uint32_t)name.size, 0};
}

static void sort_without_repeats(struct build *build)
{
    struct name *names = build->names.items;
    size_t kept = 0;

    sort_by_key(names, build->names.count, sizeof *names);
    for (size_t i = 0; i < build->names.count; i++) {
        if (kept == 0 || names[kept - 1].offset != names[i].offset)
            names[kept++] = names[i];
    }
    build->names.count = kept;
}

static void demangle_slice(void *context, size_t slice, unsigned worker)
{
    struct build *build = context;
    const char *image = (const char *)build->index->image.bytes.data;
    size_t end = MIN_OF((slice + 1) * SLICE_LENGTH, build->names.count);
    CLEANUP(buffer_deinit) struct buffer one = {0};
    struct buffer all = {0};

    (void)worker;
    for (size_t i = slice * SLICE_LENGTH; i < end && build->spent < build->most_bytes; i++) {
        struct name *name = &build->names.items[i];
        bool is_demangled = demangle_ahead((struct text){image + name->offset, name->size}, &one);

        build->spent += one.size;
        if (is_demangled && build->spent <= build->most_bytes) {
            name->demangled_size = (uint32_t)one.size;
            buffer_add_text(&all, buffer_text(&one));
        }
    }
    build->slices[slice] = all;
}

static void write_tables(const struct build *build, struct buffer *out)
{
    const struct name *names = build->names.items;
    size_t count = build->names.count;
    uint64_t bucket_count = (build->index->image.bytes.size >> BUCKET_SHIFT) + 2;
    uint64_t rows = bucket_place(bucket_count);

    /* Two more rows end the last name, and let a reader take rows in pairs. */
    uint64_t place = rows + (count + 2) * sizeof(struct row);
    uint64_t size = place + MIN_OF(build->spent, build->most_bytes);
    struct buffer roomy = {0};

    buffer_room(&roomy, size + size / 256);
    buffer_add_text(&roomy, buffer_text(out));
    buffer_deinit(out);
    *out = roomy;

    for (uint64_t bucket = 0, i = 0; bucket < bucket_count; bucket++) {
        while (i < count && names[i].offset >> BUCKET_SHIFT < bucket)
            i++;
        buffer_add(out, &(uint32_t){(uint32_t)(rows + i * sizeof(struct row))}, sizeof(uint32_t));
    }

    for (size_t i = 0; i < count + 2; i++) {
        struct name name = i < count ? names[i] : (struct name){0};
        struct row row = {(uint32_t)name.offset, (uint32_t)place};

        buffer_add(out, &row, sizeof row);
        place += name.demangled_size;
    }
}

static struct index *write_image(struct build *build)
{
    size_t slice_count = (build->names.count + SLICE_LENGTH - 1) / SLICE_LENGTH;
    AUTO_FREE struct buffer *slices = must_calloc(slice_count, sizeof *slices);
    CLEANUP(writer_deinit) struct writer writer;

    build->slices = slices;
    parallel_for(slice_count, demangle_slice, build);

    writer_init_bare(&writer);
    write_tables(build, &writer.image);

    for (size_t i = 0; i < slice_count; i++) {
        buffer_add_text(&writer.image, buffer_text(&slices[i]));
        buffer_deinit(&slices[i]);
    }

    if (!writer_fits(&writer))
        return NULL;

    return writer_seal(&writer, demangled_key(build->index), NULL, NULL);
}

struct index *demangled_build(const struct index *index, uint64_t most_bytes)
{
    struct build build = {index, .most_bytes = MIN_OF(most_bytes, LARGEST_NAMES)};
    struct index *demangled = NULL;

    if (reader_visit_names(&index->image, note_name, &build)) {
        sort_without_repeats(&build);
        demangled = write_image(&build);
    }
    free(build.names.items);

    if (index_is_intact(index))
        return demangled;
    index_close(demangled);
    return NULL;
}
