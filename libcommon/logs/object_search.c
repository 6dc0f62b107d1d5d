/* The search for the files that a frame may be in, and the memo of such searches. */
#include <limits.h>

#include "base/path.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "logs/objects.h"
#include "logs/symbol_names.h"
#include "logs/words.h"
#include "space/symbolize.h"

/* The search for one frame's file. */
struct object_search {
    struct log_objects *objects;
    const struct log_frame *frame;
    const char *path, *build_id; /* either may be NULL */
    bool matches_given_file;
    struct log_candidates *found;
    struct error error;
};

static bool is_same_build(const struct module *one, const struct module *other)
{
    struct file_identity first = file_identity_at(module_path(one));
    struct file_identity second = file_identity_at(module_path(other));

    return one == other || build_id_matches(module_build_id(one), module_build_id(other)) ||
           file_identity_equal(&first, &second);
}

/* A NULL module is one that failed to open, and has set the error. */
static bool add(struct object_search *search, struct module *module)
{
    struct log_candidates *found = search->found;

    for (size_t i = 0; module && i < found->count; i++) {
        if (is_same_build(found->items[i]->module, module))
            return true;
    }

    if (module && found->count < LOG_MOST_CANDIDATES)
        found->items[found->count++] = log_object_of(search->objects, module);
    return module != NULL;
}

/* The same, and it takes over the caller's hold. */
static bool add_opened(struct object_search *search, struct module *module)
{
    AUTO_MODULE struct module *held = module;

    return add(search, held);
}

/* Files by path or name */

static void add_judged(struct object_search *search, const char *file,
                       const struct judgement *judgement)
{
    uint64_t start = judgement->member ? judgement->part_offset : search->frame->archive_offset;
    struct module_origin origin = {file, start, judgement->member ? judgement->part_size : 0,
                                   .build_id = search->build_id};
    struct module *module = module_open(search->objects->context, &origin, &search->error);

    if (module)
        log_object_of(search->objects, module)->offset_in_zip = start;
    add_opened(search, module);
}

static void add_by_path(struct object_search *search, struct text logged)
{
    const struct log_frame *frame = search->frame;
    struct context *context = search->objects->context;
    CLEANUP(judgement_deinit) struct judgement judgement;
    AUTO_FREE char *path =
        text_copy(text_head(logged, frame->archive_offset ? text_find(logged, "!") : logged.size));

    /* `is_deleted` is left out, or the newer file would be refused: its frames may yet match. */
    struct evidence evidence = {path, frame->archive_offset, .build_id = search->build_id,
                                .witness.saved_ns = search->objects->log_written_ns};

    judge_file(context, &evidence, &judgement);
    search->error = judgement.reason;
    search->found->is_zip = judgement.part_size;
    search->found->by_name_only = judgement.found_by == FOUND_BY_BARE_NAME;
    search->found->may_be_newer = frame->is_deleted && judgement.found_by != FOUND_UNDER_SEARCH;

    /* Files of one name are all kept, since the frames may tell them apart: see choose_among(). */
    if (judgement.elf || judgement.namesakes.count ||
        (frame->archive_offset && !judgement.part_size && judgement.verdict == FILE_NOT_ELF))
        add_judged(search, judgement.file, &judgement);
    for (size_t i = 0; i < judgement.namesakes.count; i++)
        add_judged(search, judgement.namesakes.items[i], &(struct judgement){0});

    if (judgement.verdict != FILE_MISSING || search->build_id)
        return;

    /* It may still be a member of a zip, or of a package that was added. */
    bool needs_offsets = frame->number_kinds == NUMBER_IS_FILE_OFFSET;

    if (strchr(path, '/')) {
        add_opened(search, module_open_named(context, path, NULL, needs_offsets, &search->error));
    } else {
        error_set(&search->error, 0, "%s: no file of this name was found; give it with %s or %s",
                  path, setting_name(SETTING_FILE), setting_name(SETTING_SEARCH));
    }
}

static void add_by_build_id(struct object_search *search)
{
    const struct log_frame *frame = search->frame;
    const char *path = search->path && strchr(search->path, '/') ? search->path : NULL;

    if (path && frame->archive_offset)
        add_by_path(search, frame->object);
    if (!search->found->count)
        add_opened(search,
                   module_open_named(search->objects->context, frame->archive_offset ? NULL : path,
                                     search->build_id, frame->number_kinds == NUMBER_IS_FILE_OFFSET,
                                     &search->error));
}

/* The file of -e */

/* "app.debug" stands for "app", and "libx.so.1.2" for "libx.so.1", but "app.so" is not "app". */
static bool names_file(struct text path, const struct module *file)
{
    struct text name = log_file_name(path);
    struct text ours = text_of(path_name(module_path(file)));

    return name.size && text_equal(text_head(ours, name.size), name) &&
           (ours.size == name.size ||
            (ours.data[name.size] == '.' && log_names_library(name) == log_names_library(ours)));
}

/* "redis-server" in "redis-server *:6379", and "postgres" in "postgres: alice shop idle". */
static struct text program_in_title(struct text title)
{
    struct text word = text_take_word(&title);

    log_drop_suffix(&word, ":");
    return word;
}

static bool matches_given_file(const struct object_search *search)
{
    struct module *file = search->objects->file;
    const struct log_frame *frame = search->frame;

    if (!file || search->build_id)
        return file && build_id_matches(search->build_id, module_build_id(file));
    if (names_file(frame->object, file))
        return true;
    if (!frame->title.size || !log_object_of(search->objects, file)->is_program)
        return false;

    /* Only the program itself has a title. A prefix may come first, and its name may be missing. */
    struct text rest = frame->title;
    bool is_plainly_title = text_ends_with(text_take_word(&rest), ":")
                                ? rest.size > 0
                                : text_ends_with(rest, ":") && !text_contains(rest, "#");

    for (rest = frame->title; rest.size; text_take_word(&rest)) {
        if (names_file(program_in_title(rest), file) && !text_starts_with(frame->object, "./"))
            return true;
    }
    return is_plainly_title && !text_contains(frame->object, "/");
}

/* A debug file has no code to check a frame against, but the logged file of the same build has. */
static void find_stripped_copy(struct object_search *search, struct log_object *object)
{
    const char *build_id = module_build_id(object->module);

    if (object->has_sought_stripped || !build_id || !search->path || !strchr(search->path, '/'))
        return;

    const struct elf_file *file = log_object_code(object);
    struct context *context = search->objects->context;
    AUTO_FREE char *path = path_in_root(context->settings.root, search->path);
    struct error ignored;

    object->has_sought_stripped = true;
    if (!file || object->layout->offsets_rewritten ||
        !elf_bytes_from(file, object->code_limit - 1).size)
        object->stripped = module_open(
            context, &(struct module_origin){.path = path, .build_id = build_id}, &ignored);
}

/* The object that the address space has at the frame's address, if it is the frame's. */
static struct mapped_object *object_in_space(const struct object_search *search)
{
    const struct log_frame *frame = search->frame;
    struct code_address code;
    struct error ignored;

    if (!search->objects->space || !frame->address ||
        !space_place(search->objects->space, frame->address, frame->pc_kind != PC_EXACT, &code,
                     &ignored) ||
        code.object->is_generated)
        return NULL;

    bool same = search->build_id ? build_id_matches(search->build_id, code.object->build_id)
                                 : text_equal(log_file_name(frame->object),
                                              log_file_name(text_of(code.object->path)));

    return same ? code.object : NULL;
}

/* What stands before a name may be the start of a title, or only a log's prefix. */
static void add_by_path_or_title(struct object_search *search)
{
    const struct log_frame *frame = search->frame;

    if (search->path)
        add_by_path(search, frame->object);
    if (!frame->title.size || (search->found->count && !search->found->by_name_only))
        return;

    struct error by_path = search->path ? search->error : (struct error){0};

    add_by_path(search, program_in_title(frame->title));
    if (search->path && strchr(search->path, '/'))
        search->error = by_path;
}

static void find_named(struct object_search *search, struct mapped_object *mapped)
{
    struct log_objects *objects = search->objects;
    const struct log_frame *frame = search->frame;

    search->found->is_proven = search->build_id != NULL;

    if (frame->build_id.size && !search->build_id) {
        error_set(&search->error, 0, "%.*s: not a build ID; is the line cut short?",
                  TEXT_ARGS(text_head(frame->build_id, 80)));
    } else if (search->matches_given_file) {
        add(search, objects->file);
        find_stripped_copy(search, search->found->items[0]);
    } else if (mapped) {
        search->found->is_proven = true;
        add(search, space_module(objects->space, mapped, &search->error));
    } else if (search->build_id) {
        add_by_build_id(search);
    } else if (search->path || frame->title.size) {
        add_by_path_or_title(search);
    } else {
        error_set(&search->error, 0, "a frame names no file");
    }
}

/* Looks `objects->key` up in the memo. False for a new key, which gets an empty list. */
static bool find_in_memo(struct object_search *search)
{
    struct log_objects *objects = search->objects;
    uint64_t *position = text_map_insert(&objects->by_name, buffer_text(&objects->key));

    if (*position) {
        search->found = objects->found.items[*position - 1];
        return true;
    }

    search->found = must_calloc(1, sizeof *search->found);
    *ARRAY_PUSH(&objects->found) = search->found;
    *position = objects->found.count;
    return false;
}

static void add_to_key(struct buffer *key, struct text text)
{
    buffer_add(key, &text.size, sizeof text.size);
    buffer_add_text(key, text);
}

static const struct log_candidates *find_memoized(struct log_objects *objects,
                                                  const struct log_frame *frame)
{
    AUTO_FREE char *build_id = frame->build_id.size ? build_id_parse(frame->build_id) : NULL;
    struct object_search search;

    search.objects = objects;
    search.frame = frame;
    search.build_id = build_id;
    search.matches_given_file = matches_given_file(&search);

    struct mapped_object *mapped = object_in_space(&search);
    uint64_t numbers[] = {
        (uintptr_t)mapped,         objects->log_written_ns,
        frame->archive_offset,     frame->is_deleted,
        search.matches_given_file, build_id && frame->number_kinds == NUMBER_IS_FILE_OFFSET};

    objects->key.size = 0;
    add_to_key(&objects->key, frame->object);
    add_to_key(&objects->key, frame->build_id);
    add_to_key(&objects->key, program_in_title(frame->title));
    buffer_add(&objects->key, numbers, sizeof numbers);

    if (find_in_memo(&search))
        return search.found;

    struct text object = frame->object;
    bool is_path = object.size && object.size < PATH_MAX && !memchr(object.data, '\0', object.size);
    AUTO_FREE char *path = is_path ? text_copy(object) : NULL;

    search.path = path;
    find_named(&search, mapped);
    if (!search.found->count)
        search.found->failure = must_strdup(search.error.message);
    return search.found;
}

const struct log_candidates *log_objects_named(struct log_objects *objects,
                                               const struct log_frame *frame)
{
    const struct log_candidates *found = find_memoized(objects, frame);

    if (!found->is_zip || found->count || !(frame->number_kinds & NUMBER_IS_FILE_OFFSET))
        return found;

    /* A library that was mapped straight from a zip starts on a page of it. */
    struct log_frame in_member = *frame;

    in_member.archive_offset = frame->number & -(uint64_t)LOG_PAGE;
    return find_memoized(objects, &in_member);
}

/* Files by a symbol */

static void add_if_defines(struct object_search *search, struct module *module)
{
    struct log_object *object = module ? log_object_of(search->objects, module) : NULL;

    if (object && !object->is_kernel && log_find_symbols(object, search->frame->symbol)->count)
        add(search, module);
}

static void visit_mapping(void *context, const struct location *location, const struct error *error)
{
    struct object_search *search = context;

    if (!error && location->is_code && location->object)
        add_if_defines(search,
                       space_module(search->objects->space, location->object, &search->error));
}

const struct log_candidates *log_objects_defining(struct log_objects *objects, struct text symbol)
{
    struct object_search search;

    search.objects = objects;
    objects->key.size = 0;
    add_to_key(&objects->key, symbol);

    if (find_in_memo(&search))
        return search.found;

    struct log_frame frame = {.symbol = symbol};

    search.frame = &frame;
    if (objects->space)
        space_visit(objects->space, visit_mapping, &search);
    if (!search.found->count)
        add_if_defines(&search, objects->file);
    return search.found;
}
