/* The layout of the debuginfod client's cache. It is apart from download.c, which libelfbox must
 * not link. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/path.h"
#include "locate/download_child.h"

char *download_path(const char *cache_directory, const char *build_id, enum fetch_kind kind,
                    const char *source)
{
    /* The library's own name for a source file differs by its version, so we link one beside it. */
    if (kind == FETCH_SOURCE)
        return must_format("%s/%s/source-%016" PRIx64 "-%.200s", cache_directory, build_id,
                           hash64(source, strlen(source), 0), path_name(source));
    return must_format("%s/%s/%s", cache_directory, build_id,
                       kind == FETCH_EXECUTABLE ? "executable" : "debuginfo");
}

bool download_is_miss(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

void download_forget_miss(const char *path)
{
    if (download_is_miss(path))
        unlink(path);
}
