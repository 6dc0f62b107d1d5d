#include "package/places.h"

#include "base/path.h"

char *id_path_of(const char *build_id)
{
    return build_id ? must_format("%.2s/%s.debug", build_id, build_id + 2) : NULL;
}

void add_debuglink_places(const struct member *binary, struct string_list *places)
{
    const char *locations[] = {binary->location, binary->host_location};

    for (size_t i = 0; binary->facts.debuglink && i < COUNT_OF(locations) && locations[i]; i++) {
        const char *name = path_name(binary->facts.debuglink);
        AUTO_FREE char *directory = path_directory(locations[i]);
        AUTO_FREE char *beside = path_join(directory, name);
        struct text below_usr = text_of(beside);

        string_list_add(places, beside);
        *ARRAY_PUSH(places) = must_format("%s/.debug/%s", directory, name);
        *ARRAY_PUSH(places) = path_join(SYSTEM_DEBUG_DIRECTORY, beside);

        /* Since /usr was merged, /usr/lib/x and /lib/x are one file, with two such places. */
        *ARRAY_PUSH(places) = text_take_prefix(&below_usr, "/usr/")
                                  ? path_join(SYSTEM_DEBUG_DIRECTORY, below_usr.data)
                                  : path_join(SYSTEM_DEBUG_DIRECTORY "/usr", beside);
    }
}
