#include "index/site_builder.h"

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

struct site_build {
    struct builder *builder;
    bool is_go;

    /* Under the writer's lock. */
    struct writer writer;
    struct buffer files, entries, statements, scopes; /* the rows of each table */
    struct number_map listed_files;
};

static void site_build_deinit(struct site_build *build)
{
    writer_deinit(&build->writer);
    buffer_deinit(&build->entries);
    buffer_deinit(&build->statements);
    buffer_deinit(&build->scopes);
    buffer_deinit(&build->files);
    number_map_deinit(&build->listed_files);
}

static void add_entry(struct site_build *build, struct stored_site site)
{
    if (site.key && site.kind != SITE_IS_NONE)
        buffer_add(&build->entries, &site, sizeof site);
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
            add_entry(build, (struct stored_site){
                                 writer_add_string(&build->writer, function), symbol->vaddr,
                                 symbol->type == SYMBOL_IFUNC ? SITE_IS_RESOLVER : kind});
    }
}

/* Debug information gives a clone the name of its original: only the symbol tells them apart. */
static struct stored_site function_site(const struct site_build *build, uint32_t key,
                                        struct text name, uint64_t vaddr)
{
    const struct symbol *symbol = symbol_set_at(&build->builder->symbols, vaddr);
    struct text function;

    if (!symbol || vaddr - symbol->vaddr >= LONGEST_PATCH_SITE ||
        (vaddr != symbol->vaddr && symbol->size == 0))
        return (struct stored_site){key, vaddr, SITE_IS_ENTRY};

    enum site_kind kind = site_kind_of_symbol(symbol->name, build->is_go, &function);
    bool is_variant = !build->is_go && function.size > name.size &&
                      function.data[name.size] == '.' &&
                      text_equal(text_head(function, name.size), name);

    return (struct stored_site){key, symbol->vaddr,
                                is_variant ? MAX_OF(kind, SITE_IS_CLONE) : kind};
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

static struct stored_site written_site(uint64_t key, enum site_kind kind,
                                       const struct unit_site *site, uint32_t first_scope,
                                       const uint32_t *files)
{
    return (struct stored_site){
        key,        site->vaddr, kind, first_scope + site->scope, files[site->file],
        site->line, site->column};
}

static void add_unit(struct site_build *build, const struct unit *unit)
{
    AUTO_FREE uint32_t *names = add_strings(build, &unit->names);
    AUTO_FREE uint32_t *files = add_strings(build, &unit->files);
    uint32_t first_scope = (uint32_t)(build->scopes.size / sizeof(struct unit_scope));

    for (size_t i = 0; i < unit->files.count; i++) {
        struct hashed_row file = {site_file_key(unit->files.items[i]), files[i + 1]};

        if (file.value && !number_map_get(&build->listed_files, file.value)) {
            number_map_put(&build->listed_files, file.value, 1);
            buffer_add(&build->files, &file, sizeof file);
        }
    }

    for (uint32_t i = 0; i < unit->scopes.count; i++) {
        struct unit_scope scope = unit->scopes.items[i];

        scope.name = names[scope.name];
        scope.parent = scope.parent ? i + 1 - scope.parent : 0;
        scope.call_file = files[scope.call_file];
        buffer_add(&build->scopes, &scope, sizeof scope);
    }

    for (size_t i = 0; i < unit->entries.count; i++) {
        const struct unit_site *site = &unit->entries.items[i];
        uint32_t name = names[site->name];

        if (unit->scopes.items[site->scope - 1].parent)
            add_entry(build, written_site(name, SITE_IS_INLINED, site, first_scope, files));
        else if (name)
            add_entry(build,
                      function_site(build, name, unit->names.items[site->name - 1], site->vaddr));
    }

    for (size_t i = 0; i < unit->statements.count; i++) {
        const struct unit_site *site = &unit->statements.items[i];
        uint64_t key = (uint64_t)files[site->file] << 32 | site->line;
        struct stored_site row = written_site(key, SITE_IS_LINE, site, first_scope, files);

        buffer_add(&build->statements, &row, sizeof row);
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

/* Lists each name that the sorted entries have. */
static void list_names(struct site_build *build, struct buffer *names)
{
    const struct stored_site *entries = (const void *)build->entries.data;
    CLEANUP(buffer_deinit) struct buffer stored = {0};
    CLEANUP(buffer_deinit) struct buffer scratch = {0};

    for (size_t i = 0; i < build->entries.size / sizeof *entries; i++) {
        if (i && entries[i].key == entries[i - 1].key)
            continue;

        /* Adding a string may move the image. */
        stored.size = 0;
        buffer_add_text(&stored, writer_string(&build->writer, (uint32_t)entries[i].key));

        struct text brief = shorten(buffer_text(&stored), &scratch);
        struct stored_name name = {site_name_key(brief), (uint32_t)entries[i].key,
                                   writer_add_string(&build->writer, brief)};

        buffer_add(names, &name, sizeof name);
    }
}

static struct table_place add_table(struct site_build *build, struct buffer *rows,
                                    struct row_shape shape)
{
    if (shape.keyed)
        sort_by_key(rows->data, rows->size / shape.size, shape.size);
    return packed_write(&build->writer.image, rows->data, rows->size / shape.size, shape);
}

static void add_tables(struct site_build *build)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    struct site_header header;

    header.entries = add_table(build, &build->entries, SITE_SHAPE);
    list_names(build, &names);
    header.names = add_table(build, &names, NAME_SHAPE);
    header.files = add_table(build, &build->files, HASHED_SHAPE);
    header.statements = add_table(build, &build->statements, SITE_SHAPE);
    header.scopes = add_table(build, &build->scopes, SCOPE_SHAPE);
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

    writer_init_bare(&build.writer);
    buffer_add(&build.writer.image, &(struct site_header){0}, sizeof(struct site_header));

    add_symbols(&build);
    if (!builder_read_units(&pass, error))
        return NULL;

    build.writer.header.flags = builder->writer.header.flags;
    add_tables(&build);

    if (!writer_fits(&build.writer)) {
        error_set(error, 0, "%s: its site index would pass the limit of 4 GiB", path);
        return NULL;
    }
    if (!builder_open_units(builder, error))
        return NULL;

    return writer_seal(&build.writer, key, NULL, builder->damage.message);
}
