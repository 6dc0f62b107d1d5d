/* What the targets for maps and cores share: they open their input as an address space. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "inspect/survey.h"

#define MAPPINGS_TRIED 64
#define FRAMES_TRIED 200

struct visits {
    struct location items[MAPPINGS_TRIED];
    size_t count;
    uint64_t last_limit;
};

static void note_mapping(void *context, const struct location *location, const struct error *error)
{
    struct visits *visits = context;

    FUZZ_REQUIRE(location->start >= visits->last_limit && location->start < location->limit);
    visits->last_limit = location->limit;

    if (!error && visits->count < MAPPINGS_TRIED)
        visits->items[visits->count++] = *location;
}

static void walk_stacks(struct space *space)
{
    CLEANUP(survey_deinit) struct survey survey = {0};
    struct survey_request request = {.most_frames = FRAMES_TRIED};
    struct error error;

    if (survey_read(&survey, space, &request, &error))
        survey_narrow(&survey, &request);
    stacks_group(&survey.stacks);
}

static inline void fuzz_space(const uint8_t *data, size_t size, bool is_core)
{
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true}};
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", descriptor);
    struct space_request request = {.core = path};
    struct visits visits = {0};
    struct error error;

    /* So that some mappings have a file: those named "exe" get our own. */
    if (!is_core)
        request = (struct space_request){.maps = path, .executable = "/proc/self/exe"};

    FUZZ_REQUIRE(file_write_all(descriptor, data, size));

    AUTO_SPACE struct space *space = space_open(&context, &request, &error);

    if (space)
        space_visit(space, note_mapping, &visits);
    if (space && is_core)
        walk_stacks(space);

    for (size_t i = 0; i < visits.count; i++) {
        uint64_t last = visits.items[i].limit - 1;
        struct location found;

        if (space_locate(space, last, &found, &error))
            FUZZ_REQUIRE(found.vaddr + found.bias == last && found.start == visits.items[i].start);
        space_locate(space, last + 1, &found, &error);
    }
}
