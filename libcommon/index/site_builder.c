#include "index/site_builder.h"

#include <stdlib.h>

#include "base/brackets.h"
#include "base/demangle.h"
#include "base/map.h"
#include "base/path.h"
#include "base/short_name.h"
#include "base/sort.h"
#include "index/packed.h"
#include "index/site_format.h"

/* gcc starts a function's debug information after the room that it leaves for patching. */
#define LONGEST_PATCH_SITE 32

struct row {
    uint64_t key;
    uint32_t columns[PACKED_MOST_COLUMNS];
};

struct row_list {
    struct row *items;
    size_t count, capacity;
};

struct site_build {
    struct builder *builder;
    bool is_go;

    /* Under the writer's lock. */
    struct writer writer;
    struct row_list names, files, entries, statements, scopes;
    struct number_map listed_names, listed_files;
};

static void site_build_deinit(struct site_build *build)
{
    writer_deinit(&build->writer);
    free(build->names.items);
    free(build->files.items);
    free(build->entries.items);
    free(build->statements.items);
    free(build->scopes.items);
    number_map_deinit(&build->listed_names);
    number_map_deinit(&build->listed_files);
}

static bool is_new(struct number_map *listed, uint32_t string)
{
    if (!string || number_map_get(listed, string))
        return false;

    number_map_put(listed, string, 1);
    return true;
}

static struct row site_row(uint64_t key, uint64_t vaddr, enum site_kind kind)
{
    return (struct row){key,
                        {[SITE_VADDR_LOW] = (uint32_t)vaddr,
                         [SITE_VADDR_HIGH] = (uint32_t)(vaddr >> 32),
                         [SITE_KIND] = kind}};
}

static void add_entry(struct site_build *build, struct row row)
{
    if (!row.key || row.columns[SITE_KIND] == SITE_IS_NONE)
        return;

    *ARRAY_PUSH(&build->entries) = row;
    if (is_new(&build->listed_names, (uint32_t)row.key))
        *ARRAY_PUSH(&build->names) = (struct row){0, {[NAME_STORED] = (uint32_t)row.key}};
}

/* Symbols */

/* Assembly often leaves a function's type out. */
static bool may_be_function(const struct elf_layout *layout, const struct symbol *symbol)
{
    if (symbol->type != SYMBOL_LABEL)
        return symbol->type == SYMBOL_FUNCTION || symbol->type == SYMBOL_IFUNC;

    const struct elf_section *section = layout_section_at(layout, symbol->vaddr);

    return section && section->flags & SHF_EXECINSTR;
}

static void add_symbols(struct site_build *build)
{
    const struct builder *builder = build->builder;

    for (size_t i = 0; i < builder->symbols.count; i++) {
        const struct symbol *symbol = &builder->symbols.items[i];
        struct text function;
        enum site_kind kind = site_kind_of_symbol(symbol->name, build->is_go, &function);

        if (may_be_function(&builder->files.binary->layout, symbol))
            add_entry(build, site_row(writer_add_string(&build->writer, function), symbol->vaddr,
                                      symbol->type == SYMBOL_IFUNC ? SITE_IS_RESOLVER : kind));
    }
}

/* Debug information gives a clone the name of its original: only the symbol tells them apart. */
static struct row function_row(const struct site_build *build, uint32_t key, struct text name,
                               uint64_t vaddr)
{
    const struct symbol *symbol = symbol_set_at(&build->builder->symbols, vaddr);
    struct text function;

    if (!symbol || vaddr - symbol->vaddr >= LONGEST_PATCH_SITE ||
        (vaddr != symbol->vaddr && symbol->size == 0))
        return site_row(key, vaddr, SITE_IS_ENTRY);

    enum site_kind kind = site_kind_of_symbol(symbol->name, build->is_go, &function);
    bool is_variant = !build->is_go && function.size > name.size &&
                      function.data[name.size] == '.' &&
                      text_equal(text_head(function, name.size), name);

    return site_row(key, symbol->vaddr, is_variant ? MAX_OF(kind, SITE_IS_CLONE) : kind);
}

/* Units */

/* The offset of each string, by its number. The caller frees them. */
static uint32_t *add_strings(struct site_build *build, const struct text_list *list)
{
    uint32_t *offsets = must_calloc(list->count + 1, sizeof *offsets);

    for (size_t i = 0; i < list->count; i++)
        offsets[i + 1] = writer_add_string(&build->writer, list->items[i]);
    return offsets;
}

static struct row with_source(struct row row, const struct unit_site *site, uint32_t first_scope,
                              const uint32_t *files)
{
    row.columns[SITE_SCOPE] = first_scope + site->scope;
    row.columns[SITE_FILE] = files[site->file];
    row.columns[SITE_LINE] = site->line;
    row.columns[SITE_COLUMN] = site->column;
    return row;
}

static void add_unit(struct site_build *build, const struct unit *unit)
{
    AUTO_FREE uint32_t *names = add_strings(build, &unit->names);
    AUTO_FREE uint32_t *files = add_strings(build, &unit->files);
    uint32_t first_scope = (uint32_t)build->scopes.count;

    for (size_t i = 0; i < unit->files.count; i++)
        if (is_new(&build->listed_files, files[i + 1]))
            *ARRAY_PUSH(&build->files) =
                (struct row){site_file_key(unit->files.items[i]), {files[i + 1]}};

    for (uint32_t i = 0; i < unit->scopes.count; i++) {
        const struct unit_scope *scope = &unit->scopes.items[i];

        *ARRAY_PUSH(&build->scopes) =
            (struct row){0,
                         {names[scope->name], scope->parent ? i + 1 - scope->parent : 0,
                          files[scope->call_file], scope->call_line, scope->call_column}};
    }

    for (size_t i = 0; i < unit->entries.count; i++) {
        const struct unit_site *site = &unit->entries.items[i];
        uint32_t name = names[site->name];

        if (unit->scopes.items[site->scope - 1].parent)
            add_entry(build, with_source(site_row(name, site->vaddr, SITE_IS_INLINED), site,
                                         first_scope, files));
        else if (name)
            add_entry(build,
                      function_row(build, name, unit->names.items[site->name - 1], site->vaddr));
    }

    for (size_t i = 0; i < unit->statements.count; i++) {
        const struct unit_site *site = &unit->statements.items[i];
        uint64_t key = (uint64_t)files[site->file] << 32 | site->line;

        *ARRAY_PUSH(&build->statements) =
            with_source(site_row(key, site->vaddr, SITE_IS_LINE), site, first_scope, files);
    }
}

static void use_unit(void *context, size_t number, struct builder_worker *worker)
{
    struct site_build *build = context;

    (void)number;
    pthread_mutex_lock(&build->writer.lock);
    add_unit(build, &worker->unit);
    pthread_mutex_unlock(&build->writer.lock);
}

/* Tables */

static struct text shorten(struct text name, struct buffer *scratch)
{
    /* A function without a linkage name comes with its scopes, as "ns::box<int>::get". */
    scratch->size = 0;
    if (!is_mangled(name) && text_contains(name, "::") && drop_cxx_brackets(name, scratch))
        return buffer_text(scratch);
    return demangle_short_into(name, scratch);
}

static void add_short_names(struct site_build *build)
{
    CLEANUP(buffer_deinit) struct buffer stored = {0};
    CLEANUP(buffer_deinit) struct buffer scratch = {0};

    for (size_t i = 0; i < build->names.count; i++) {
        struct row *row = &build->names.items[i];
        struct span bytes = buffer_span(&build->writer.image);
        struct image image = {.bytes = bytes, .checked_size = bytes.size};
        struct text name;

        if (!image_string(&image, row->columns[NAME_STORED], &name))
            continue;

        /* Adding a string may move the image. */
        stored.size = 0;
        buffer_add_text(&stored, name);

        name = shorten(buffer_text(&stored), &scratch);
        row->key = site_name_key(name);
        row->columns[NAME_SHORT] = writer_add_string(&build->writer, name);
    }
}

struct table_source {
    const struct row *rows;
    unsigned column_count;
};

static uint64_t get_row(const void *context, size_t number, uint32_t *columns)
{
    const struct table_source *source = context;

    memcpy(columns, source->rows[number].columns, source->column_count * sizeof *columns);
    return source->rows[number].key;
}

static struct table_place add_table(struct site_build *build, struct row_list *list,
                                    unsigned column_count, bool keyed)
{
    struct table_source source = {list->items, column_count};

    if (keyed)
        sort_by_key(list->items, list->count, sizeof *list->items);
    return packed_write(&build->writer.image, list->count, column_count, keyed, get_row, &source);
}

static void add_tables(struct site_build *build)
{
    struct site_header header;

    header.names = add_table(build, &build->names, NAME_COLUMNS, true);
    header.files = add_table(build, &build->files, 1, true);
    header.entries = add_table(build, &build->entries, SITE_COLUMNS, true);
    header.statements = add_table(build, &build->statements, SITE_COLUMNS, true);
    header.scopes = add_table(build, &build->scopes, SCOPE_COLUMNS, false);
    memcpy(build->writer.image.data + SITE_HEADER_OFFSET, &header, sizeof header);
}

static bool is_go_program(const struct object_files *files)
{
    return files->go || layout_find_section(&files->binary->layout, ".go.buildinfo") ||
           layout_find_section(&files->binary->layout, ".gopclntab");
}

struct index *builder_index_sites(struct builder *builder, struct hash128 key, struct error *error)
{
    const char *path = builder->files.binary->path;
    AUTO_FREE char *activity = must_format("indexing the sites of %s", path_name(path));
    CLEANUP(site_build_deinit)
    struct site_build build = {builder, is_go_program(&builder->files)};
    AUTO_FREE bool *is_due = NULL;
    struct unit_pass pass = {builder, activity, true, &is_due, use_unit, &build};
    struct buffer image;

    writer_init_bare(&build.writer);
    buffer_add(&build.writer.image, &(struct site_header){0}, sizeof(struct site_header));

    add_symbols(&build);
    if (!builder_read_units(&pass, error))
        return NULL;

    build.writer.header.flags = builder->writer.header.flags;
    add_short_names(&build);
    add_tables(&build);

    if (!writer_fits(&build.writer)) {
        error_set(error, 0, "%s: its site index would pass the limit of 4 GiB", path);
        return NULL;
    }
    if (!builder_open_units(builder, error))
        return NULL;

    writer_seal(&build.writer, key, NULL, builder->damage.message, &image);
    return index_adopt(&image);
}
