#include "profile/profile_set.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"

/* The kernel keeps this much of a program's name as its command. */
#define COMMAND_LENGTH 15

#define SEVERAL UINT64_MAX

void profile_set_deinit(struct profile_set *set)
{
    free(set->modules[AFTER]);
    free(set->modules[BEFORE]);
}

/* Modules */

static bool is_sampled_file(const struct code_file *file)
{
    return file->uses && file->path && file->kind != CODE_JIT;
}

static struct text file_name(const struct code_file *file)
{
    return text_of(file->path[0] == '[' ? file->path : path_name(file->path));
}

/* "libfoo" for libfoo.so.1.2 and libfoo-1.2.so. Any other name stays whole. */
static struct text without_version(struct text name)
{
    struct text stem = text_head(name, text_find(name, ".so"));
    size_t size = stem.size;

    while (size && strchr("0123456789.", stem.data[size - 1]))
        size--;
    return stem.size < name.size && size && stem.data[size - 1] == '-' ? text_head(stem, size - 1)
                                                                       : stem;
}

/* What two builds of one module have in common, wherever each lay. */
static struct text lasting_name(const struct profile_set *set, enum side side,
                                const struct code_file *file)
{
    struct text name = file_name(file);

    if (set->programs[side].size &&
        text_equal(text_head(name, COMMAND_LENGTH), set->programs[side]))
        return text_of("/program");
    return without_version(name);
}

/* The map gives the number of the one file with that key, from 1, or SEVERAL. */
static void note_file(struct text_map *map, struct text key, const struct code_file *files,
                      size_t number)
{
    uint64_t *found = text_map_insert(map, key);

    if (*found == 0)
        *found = number + 1;
    else if (*found != SEVERAL && strcmp(files[*found - 1].path, files[number].path) != 0)
        *found = SEVERAL;
}

static uint64_t find_file(const struct text_map *map, struct text key)
{
    const uint64_t *found = text_map_find(map, key);

    return found ? *found : 0;
}

struct file_maps {
    struct text_map by_name[SIDE_COUNT], by_lasting_name[SIDE_COUNT];
};

/* A file goes by its name, or by its path where two of a recording's files have that name. */
static struct text module_name(const struct profile_set *set, const struct file_maps *maps,
                               enum side side, const struct code_file *file)
{
    if (!is_sampled_file(file))
        return text_of(file->kind == CODE_JIT ? "[JIT]" : NULL);

    struct text name = file_name(file);
    struct text lasting = lasting_name(set, side, file);
    uint64_t successor = find_file(&maps->by_lasting_name[AFTER], lasting);

    if (find_file(&maps->by_name[AFTER], name) == SEVERAL ||
        find_file(&maps->by_name[BEFORE], name) == SEVERAL)
        return text_of(file->path);

    if (side == BEFORE && successor && successor != SEVERAL &&
        find_file(&maps->by_lasting_name[BEFORE], lasting) != SEVERAL)
        return set->modules[AFTER][successor - 1];
    return name;
}

static void name_modules(struct profile_set *set)
{
    struct file_maps maps = {0};

    for (enum side side = AFTER; side < SIDE_COUNT && set->profiles[side]; side++) {
        const struct locations *locations = &set->profiles[side]->locations;
        const struct code_file *files = locations->files.items;

        for (size_t i = 0; i < locations->files.count; i++) {
            if (is_sampled_file(&files[i])) {
                note_file(&maps.by_name[side], file_name(&files[i]), files, i);
                note_file(&maps.by_lasting_name[side], lasting_name(set, side, &files[i]), files,
                          i);
            }
        }
    }

    for (enum side side = AFTER; side < SIDE_COUNT && set->profiles[side]; side++) {
        const struct locations *locations = &set->profiles[side]->locations;

        set->modules[side] = must_calloc(locations->files.count + 1, sizeof(struct text));
        for (size_t i = 0; i < locations->files.count; i++)
            set->modules[side][i] = module_name(set, &maps, side, &locations->files.items[i]);
    }

    for (enum side side = AFTER; side < SIDE_COUNT; side++) {
        text_map_deinit(&maps.by_name[side]);
        text_map_deinit(&maps.by_lasting_name[side]);
    }
}

/* A program that was renamed */

/* The command that has nine tenths of the samples, unless the other profile knows it too. */
static struct text own_program(const struct profile *profile, const struct profile *other)
{
    AUTO_FREE uint64_t *samples = must_calloc(profile->thread_names.count + 1, sizeof *samples);

    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct counted_stack *stack = &profile->stacks.items[i];

        samples[MIN_OF(stack->name, profile->thread_names.count)] += stack->samples;
    }

    for (uint32_t i = 0; i < profile->thread_names.count; i++) {
        struct text name = profile_thread_name(profile, i);

        if (samples[i] && samples[i] >= profile->samples - profile->samples / 10 &&
            !text_map_find(&other->thread_names.numbers, name))
            return name;
    }
    return (struct text){0};
}

/* People compare ./app-old with ./app-new, which would otherwise have no stack in common. */
static void pair_programs(struct profile_set *set)
{
    struct text after = own_program(set->profiles[AFTER], set->profiles[BEFORE]);
    struct text before = own_program(set->profiles[BEFORE], set->profiles[AFTER]);

    if (after.size && before.size) {
        set->programs[AFTER] = after;
        set->programs[BEFORE] = before;
    }
}

struct text profile_set_command(const struct profile_set *set, enum side side,
                                const struct counted_stack *stack)
{
    struct text name = profile_thread_name(set->profiles[side], stack->name);

    return name.size && text_equal(name, set->programs[side]) ? set->programs[AFTER] : name;
}

/* Weights */

/* Numbers of samples can be compared only when every sample stands for as much as any other. */
static bool periods_differ(const struct profile *after, const struct profile *before)
{
    if (after->is_weighted || !before)
        return after->is_weighted;

    return before->is_weighted ||
           (after->samples && before->samples &&
            after->period / after->samples != before->period / before->samples);
}

void profile_set_init(struct profile_set *set, const struct profile *after,
                      const struct profile *before, enum weighing weighing)
{
    *set = (struct profile_set){{after, before}};
    set->periods =
        weighing == WEIGH_AS_RECORDED ? periods_differ(after, before) : weighing == WEIGH_PERIODS;
    set->unit = profile_unit(before && !after->samples ? before : after, set->periods);

    if (before)
        pair_programs(set);
    name_modules(set);
}

void profile_set_describe(const struct profile_set *set, enum side side, struct buffer *out)
{
    const struct profile *profile = set->profiles[side];
    bool is_weighed = set->periods && profile->samples;

    if (is_weighed)
        buffer_format(out, "%" PRIu64 " %s", profile->period, set->unit);
    if (is_weighed && profile->counts_time)
        buffer_format(out, " of %s", profile->event);

    buffer_format(out, "%s%" PRIu64 " sample%s", is_weighed ? " in " : "", profile->samples,
                  profile->samples == 1 ? "" : "s");
    if (!is_weighed && profile->event)
        buffer_format(out, " of %s", profile->event);
}
