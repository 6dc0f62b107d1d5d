/* Recordings by perf, through to each format that is written. */
#include <sys/mman.h>

#include "base/file.h"
#include "base/short_name.h"
#include "fuzz.h"
#include "profile/call_paths.h"
#include "profile/flame_graph.h"
#include "profile/flame_page.h"
#include "profile/folded.h"
#include "profile/hot_rows.h"
#include "profile/pprof.h"

static struct buffer out;
static uint64_t visited;

static void drop_line(void)
{
    FUZZ_REQUIRE(memchr(out.data, '\n', out.size) == out.data + out.size - 1);
    out.size = 0;
}

static void count_visit(struct profile *profile, const struct sample *sample)
{
    FUZZ_REQUIRE(sample->frame_count > 0 && sample->frames[0].location < profile->locations.count);
    visited++;
}

static void write_folded(const struct profile_set *set)
{
    struct call_tree_style style = {
        {demangle_short}, BY_COMMAND | BY_FUNCTION, .has_kinds = true, .is_folded = true};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    call_tree_build(&tree, set, &style);
    FUZZ_REQUIRE(tree.nodes.items[0].weights.total[AFTER] == set->profiles[AFTER]->samples);

    out.size = 0;
    folded_write(&tree, &out, drop_line);
}

static void write_views(const struct profile_set *set)
{
    struct call_tree_style style = {{demangle_short}, BY_COMMAND | BY_FRAME, .has_details = true};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(hot_rows_deinit) struct hot_rows rows = {0};
    struct error error;

    call_tree_build(&tree, set, &style);
    hot_rows_by_task(&rows, &tree, false);
    flame_graph_write(&tree, "title", &out);
    flame_page_write(&tree, "title", &(struct string_list){0}, &out);

    for (enum call_direction way = TO_CALLERS; rows.count && way <= TO_CALLEES; way++) {
        CLEANUP(call_paths_deinit) struct call_paths paths = {0};

        call_paths_find(&paths, &tree, call_tree_name(&tree, rows.items[0].frame), way, &error);
        call_paths_trim(&paths, &tree, 3);
    }
}

static void write_all_formats(const struct profile *profile)
{
    struct profile_set set;

    profile_set_init(&set, profile, NULL, WEIGH_SAMPLES);
    write_folded(&set);
    profile_set_deinit(&set);

    profile_set_init(&set, profile, profile, WEIGH_PERIODS);
    write_views(&set);
    profile_set_deinit(&set);

    pprof_write(profile, &(struct naming){demangle_short}, false, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true}};
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", descriptor);
    struct profile_request request = {&context, (const char *[]){path}, 1, .kallsyms = "/dev/null",
                                      .end_ns = UINT64_MAX};
    CLEANUP(profile_deinit) struct profile counted = {0};
    CLEANUP(profile_deinit) struct profile listed = {0};
    struct error error;

    FUZZ_REQUIRE(file_write_all(descriptor, data, size));
    if (!profile_read(&counted, &request, &error))
        return 0;
    write_all_formats(&counted);

    visited = 0;
    request.visit = count_visit;
    FUZZ_REQUIRE(profile_read(&listed, &request, &error) && visited == counted.samples);

    CLEANUP(profile_deinit) struct profile waits = {0};

    visited = 0;
    request.off_cpu = true;
    FUZZ_REQUIRE(!profile_read(&waits, &request, &error) || visited == waits.samples);
    return 0;
}
