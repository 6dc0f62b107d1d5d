#include "locate/held.h"

#include <stdlib.h>

#include "base/path.h"
#include "elf/build_id.h"

static size_t chain(struct text_map *last_by_key, struct text key, size_t position)
{
    uint64_t *last = text_map_insert(last_by_key, key);
    size_t previous = *last;

    *last = position;
    return previous;
}

static size_t last_with(const struct text_map *last_by_key, struct text key)
{
    const uint64_t *last = text_map_find(last_by_key, key);

    return last ? *last : 0;
}

void held_files_add(struct held_files *files, struct held_file file)
{
    file.name = arena_copy(&files->strings, text_of(file.name)).data;
    file.same_name = chain(&files->last_by_name, text_of(path_name(file.name)), files->count + 1);

    if (file.build_id) {
        file.build_id = arena_copy(&files->strings, text_of(file.build_id)).data;
        file.same_id =
            chain(&files->last_by_id, build_id_unpadded(file.build_id), files->count + 1);
    }
    *ARRAY_PUSH(files) = file;
}

void held_files_deinit(struct held_files *files)
{
    free(files->items);
    text_map_deinit(&files->last_by_id);
    text_map_deinit(&files->last_by_name);
    arena_deinit(&files->strings);
    *files = (struct held_files){0};
}

static void add_held(const struct gathering *gathering, const struct held_file *file,
                     enum candidate_kind kind)
{
    const struct elf_file *referrer = gathering->request->referrer;

    if (!referrer || strcmp(referrer->path, file->name) != 0)
        add_candidate(gathering, kind, place_make(NULL, must_strdup(file->name)))->bytes =
            file->bytes;
}

void from_held_files(const struct gathering *gathering)
{
    const struct held_files *files = gathering->context->held;
    const struct request *request = gathering->request;
    const char *build_id = request->wanted == WANT_DWP ? NULL : request->build_id;

    if (!files)
        return;

    size_t by_id = build_id ? last_with(&files->last_by_id, build_id_unpadded(build_id)) : 0;
    size_t by_name =
        request->name ? last_with(&files->last_by_name, text_of(path_name(request->name))) : 0;

    gathering->search->log.unrepeatable = true;
    for (; by_id; by_id = files->items[by_id - 1].same_id)
        add_held(gathering, &files->items[by_id - 1], CANDIDATE_PLACE);

    for (; by_name; by_name = files->items[by_name - 1].same_name) {
        if (!build_id || !files->items[by_name - 1].build_id)
            add_held(gathering, &files->items[by_name - 1], CANDIDATE_GUESS);
    }
}
