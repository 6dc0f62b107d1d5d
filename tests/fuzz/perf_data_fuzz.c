/* Recordings by perf, through to each format that is written. */
#include <sys/mman.h>

#include "base/file.h"
#include "base/short_name.h"
#include "fuzz.h"
#include "profile/flame_graph.h"
#include "profile/folded.h"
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

static void write_all_formats(const struct profile *profile)
{
    struct call_tree_style style = {{demangle_short}, .has_kinds = true, .is_folded = true};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};

    call_tree_build(&tree, profile, &style);
    FUZZ_REQUIRE(tree.items[0].total == profile->samples);
    free(call_tree_hottest(&tree));

    out.size = 0;
    folded_write(&tree, &out, drop_line);
    flame_graph_write(&tree, "title", "samples", &out);
    pprof_write(profile, &style.naming, false, &out);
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
