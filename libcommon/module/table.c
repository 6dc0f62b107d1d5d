/*
 * The context's open modules, each under the keys that it was asked for by. A failure is kept too.
 * When there are too many, the least recently used of those that nobody holds are closed.
 */
#include <errno.h>
#include <stdlib.h>

#include "archive/zip.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/sort.h"
#include "elf/build_id.h"
#include "locate/judge.h"
#include "module/state.h"

/* A module holds a mapping or two and no descriptor; the kernel allows 65,530 mappings. */
#define MOST_OPEN 4096
#define MOST_FOOTPRINT ((size_t)512 << 20)
#define MOST_ENTRIES 50000

/* A co-process looks again for what it did not find, but not for each line. */
#define FAILURE_SECONDS 2.0

struct table_entry {
    struct module *module;
    char *failure; /* when there is no module */
    int failure_code;
    enum error_kind failure_kind;
    double failed_at;

    char *path; /* the file to watch, or NULL */
    struct file_identity identity;
    unsigned epoch;

    uint64_t last_use;
    size_t key_size;
    char key[];
};

struct load {
    size_t open, footprint, entries;
};

struct table {
    struct text_map positions;
    struct {
        struct table_entry **items;
        size_t count, capacity;
    } entries;
    uint64_t uses;
    struct buffer key;

    size_t most_open; /* before one more is opened */
    struct load load;
    struct load held; /* what the last eviction could not free, beyond its goal */
};

static void empty_entry(struct table *table, struct table_entry *entry)
{
    struct module *module = take_pointer(&entry->module);

    if (module && --module->holders_in_table == 0) {
        table->load.open--;
        table->load.footprint -= module->footprint_in_table;
    }
    if (entry->failure)
        table->load.footprint -= strlen(entry->failure);

    module_release(module);
    free(take_pointer(&entry->failure));
    free(take_pointer(&entry->path));
}

static void table_deinit(void *state)
{
    struct table *table = state;

    for (size_t i = 0; i < table->entries.count; i++) {
        empty_entry(table, table->entries.items[i]);
        free(table->entries.items[i]);
    }
    free(table->entries.items);
    text_map_deinit(&table->positions);
    buffer_deinit(&table->key);
}

static struct table *table_of(struct context *context)
{
    struct table *table = context_part(context, PART_MODULES, sizeof *table, table_deinit);
    unsigned chosen = context->settings.most_modules;

    table->most_open = chosen ? chosen - 1 : MOST_OPEN;
    return table;
}

void module_table_visit(struct context *context, void (*visit)(struct module *module))
{
    const struct table *table = table_of(context);

    for (size_t i = 0; i < table->entries.count; i++) {
        if (table->entries.items[i]->module)
            visit(table->entries.items[i]->module);
    }
}

/* Eviction */

/* How far the load is above so many quarters of its bounds. */
static struct load excess(const struct table *table, size_t quarters)
{
    struct load load = table->load;

    return (struct load){
        load.open - MIN_OF(load.open, table->most_open * quarters / 4),
        load.footprint - MIN_OF(load.footprint, MOST_FOOTPRINT / 4 * quarters),
        load.entries - MIN_OF(load.entries, MOST_ENTRIES / 4 * quarters),
    };
}

static bool exceeds(struct load load, struct load allowed)
{
    return load.open > allowed.open || load.footprint > allowed.footprint ||
           load.entries > allowed.entries;
}

static void evict(struct table *table)
{
    size_t count = table->entries.count;
    AUTO_FREE struct table_entry **entries = take_pointer(&table->entries.items);
    AUTO_FREE struct keyed *order = must_calloc(count, sizeof *order);

    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){entries[i]->last_use, i};
    sort_by_key(order, count, sizeof *order);

    table->entries.count = table->entries.capacity = 0;
    text_map_deinit(&table->positions);

    for (size_t i = 0; i < count; i++) {
        struct table_entry *entry = entries[order[i].position];
        const struct module *module = entry->module;

        if (exceeds(excess(table, 3), (struct load){0}) &&
            (!module || module->holders == module->holders_in_table)) {
            empty_entry(table, entry);
            table->load.entries--;
            table->load.footprint -= entry->key_size;
            free(entry);
        } else {
            *text_map_insert(&table->positions, (struct text){entry->key, entry->key_size}) =
                table->entries.count;
            *ARRAY_PUSH(&table->entries) = entry;
        }
    }
    table->held = excess(table, 3);
}

static void make_room(struct table *table)
{
    if (exceeds(excess(table, 4), table->held))
        evict(table);
}

bool module_too_many_are_held(struct context *context)
{
    struct table *table = table_of(context);
    bool too_many = exceeds(table->held, (struct load){0});

    /* The caller lets go, so the next eviction need not wait. */
    table->held = (struct load){0};
    return too_many;
}

/* Entries */

/* What to open, in one of three ways. */
struct opening {
    struct context *context;
    const struct module_origin *origin;
    const char *path, *build_id;
    unsigned flags;

    /* For the opener to fill in. */
    char *watched;
    struct file_identity identity;
};

typedef struct module *opener(struct opening *opening, struct error *error);

static bool is_out_of_date(const struct context *context, struct table_entry *entry)
{
    if (entry->epoch == context->epoch)
        return false;
    entry->epoch = context->epoch;

    if (!entry->path)
        return entry->failure && clock_seconds() > entry->failed_at + FAILURE_SECONDS;

    struct file_identity now = file_identity_at(entry->path);

    return now.inode && !file_identity_equal(&now, &entry->identity);
}

static struct table_entry *find_entry(const struct table *table, struct text key)
{
    const uint64_t *position = text_map_find(&table->positions, key);

    return position ? table->entries.items[*position] : NULL;
}

static struct table_entry *empty_entry_for(struct table *table, struct text key)
{
    struct table_entry *entry = find_entry(table, key);

    if (entry) {
        empty_entry(table, entry);
        return entry;
    }

    make_room(table);
    entry = must_calloc(1, sizeof *entry + key.size);
    entry->key_size = key.size;
    memcpy(entry->key, key.data, key.size);

    *text_map_insert(&table->positions, key) = table->entries.count;
    *ARRAY_PUSH(&table->entries) = entry;
    table->load.entries++;
    table->load.footprint += key.size;
    return entry;
}

/* NULL when a download was put off or the work was cancelled: there is nothing to remember. */
static struct table_entry *fill_entry(struct table *table, opener *open, struct opening *opening,
                                      struct error *error)
{
    /* The opener may use the table too. */
    AUTO_FREE char *key = text_copy(buffer_text(&table->key));
    size_t key_size = table->key.size;
    AUTO_MODULE struct module *module = open(opening, error);
    AUTO_FREE char *watched = opening->watched;

    if ((!module && error->kind == ERROR_PENDING) || !runtime_check_cancelled(error))
        return NULL;

    struct table_entry *entry = empty_entry_for(table, (struct text){key, key_size});

    entry->epoch = opening->context->epoch;
    entry->path = take_pointer(&watched);
    entry->identity = opening->identity;

    if (!module) {
        entry->failure = must_strdup(error->message);
        entry->failure_code = error->code;
        entry->failure_kind = error->kind;
        entry->failed_at = clock_seconds();
        table->load.footprint += strlen(entry->failure);
    } else if (module->holders_in_table++ == 0) {
        module->footprint_in_table = module_footprint(module);
        table->load.open++;
        table->load.footprint += module->footprint_in_table;
    }
    entry->module = take_pointer(&module);
    return entry;
}

/* The module for table->key. */
static struct module *share(struct table *table, opener *open, struct opening *opening,
                            struct error *error)
{
    struct table_entry *entry = find_entry(table, buffer_text(&table->key));

    if (!entry || is_out_of_date(opening->context, entry))
        entry = fill_entry(table, open, opening, error);
    if (!entry)
        return NULL;

    entry->last_use = ++table->uses;
    if (!entry->module) {
        error_set(error, entry->failure_code, "%s", entry->failure);
        error->kind = entry->failure_kind;
        return NULL;
    }

    if (!(opening->flags & OPEN_NEEDS_OFFSETS) ||
        layout_check_offsets(module_layout(entry->module), error))
        return module_hold(entry->module);

    error_prefix(error, module_path(entry->module));
    return NULL;
}

static struct table *start_key(struct context *context, char kind, const char *build_id,
                               const char *path)
{
    struct table *table = table_of(context);

    table->key.size = 0;
    buffer_add_char(&table->key, kind);
    buffer_add_text(&table->key, build_id_unpadded(build_id));
    buffer_add_char(&table->key, ' ');
    buffer_add_text(&table->key, text_of(path));
    buffer_add_char(&table->key, '\0');
    return table;
}

static void watch(struct opening *opening, const char *path)
{
    opening->watched = must_strdup(path);
    opening->identity = file_identity_at(path);
}

/* By origin */

static struct module *open_origin(struct opening *opening, struct error *error)
{
    const struct module_origin *origin = opening->origin;

    if (!origin->bytes.data)
        watch(opening, origin->path);
    return module_load(opening->context, origin, error);
}

/* Each process has its own way to a file, and to its root: what they lead to is the same. */
static void add_mapped_file(struct buffer *key, const struct module_origin *origin)
{
    struct file_identity file = file_identity_at(origin->path);
    struct file_identity root = {0};

    if (origin->object_root)
        root = file_identity_at(origin->object_root);

    buffer_add(key, &file, sizeof file);
    buffer_add(key, &root.device, sizeof root.device);
    buffer_add(key, &root.inode, sizeof root.inode);
}

struct module *module_open(struct context *context, const struct module_origin *origin,
                           struct error *error)
{
    bool is_mapped = origin->location && !origin->bytes.data;
    struct table *table =
        start_key(context, 'o', origin->build_id, is_mapped ? NULL : origin->path);
    uint64_t contents = origin->bytes.data ? hash64(origin->bytes.data, origin->bytes.size, 0) : 0;

    buffer_add(&table->key, &origin->offset, sizeof origin->offset);
    buffer_add(&table->key, &contents, sizeof contents);
    if (is_mapped)
        add_mapped_file(&table->key, origin);
    return share(table, open_origin, &(struct opening){context, origin}, error);
}

/* By build ID */

static struct module *open_build_id(struct opening *opening, struct error *error)
{
    return module_load_build_id(opening->context, opening->build_id, opening->flags, error);
}

struct module *module_open_build_id(struct context *context, const char *build_id, unsigned flags,
                                    struct error *error)
{
    struct opening opening = {context, .build_id = build_id, .flags = flags};
    char kind = (char)(flags & OPEN_IS_KERNEL ? 'k' : flags & OPEN_NEEDS_OFFSETS ? 'I' : 'i');

    return share(start_key(context, kind, build_id, NULL), open_build_id, &opening, error);
}

struct module *module_open_instead(struct context *context, const char *build_id, unsigned flags,
                                   struct error *error)
{
    struct error by_path = *error;
    struct error by_id = {0};
    struct module *module = module_open_build_id(context, build_id, flags, &by_id);

    if (module)
        return module;

    error_set(error, by_id.code, "%s; %s", by_path.message, by_id.message);
    if (by_path.kind == ERROR_MISMATCH && by_id.kind == ERROR_NOT_FOUND)
        error->kind = ERROR_MISMATCH;
    return NULL;
}

/* By the name in a log or a profile */

static struct module *open_named(struct opening *opening, struct error *error)
{
    const char *root = opening->context->settings.root;
    struct text name = text_of(opening->path);
    struct text outer = text_head(name, text_find(name, ZIP_SEPARATOR));
    AUTO_FREE char *path = path_in_root(root, opening->path);
    bool in_zip = outer.size < name.size && !file_identity_at(path).inode;

    if (in_zip) {
        AUTO_FREE char *archive = text_copy(outer);

        free(path);
        path = path_in_root(root, archive);
    }

    struct module_origin origin = {.path = path,
                                   .build_id = opening->build_id,
                                   .must_not_wait = opening->flags & OPEN_NO_WAIT};
    struct zip_member member = {.name = text_skip(name, outer.size + strlen(ZIP_SEPARATOR))};

    watch(opening, path);
    if (in_zip && !zip_find_elf(path, &member, error))
        return NULL;

    origin.offset = member.offset;
    origin.size = member.size;

    struct module *module = module_open(opening->context, &origin, error);

    if (module || opening->build_id || error->code != ENOENT)
        return module;

    CLEANUP(judgement_deinit) struct judgement added;

    if (judge_added_file(opening->context, opening->path, &added))
        return module_open(
            opening->context,
            &(struct module_origin){added.file, .must_not_wait = origin.must_not_wait}, error);
    if (added.verdict == FILE_REFUSED)
        *error = added.reason;
    return NULL;
}

struct module *module_open_named(struct context *context, const char *path, const char *build_id,
                                 unsigned flags, struct error *error)
{
    struct opening opening = {context, NULL, path, build_id, flags};

    if (!path)
        return module_open_build_id(context, build_id, flags, error);

    struct module *module =
        share(start_key(context, 'p', build_id, path), open_named, &opening, error);

    if (module || !build_id || error->kind == ERROR_PENDING)
        return module;
    return module_open_instead(context, build_id, flags, error);
}
