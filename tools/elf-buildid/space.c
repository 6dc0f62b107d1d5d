/* elf-buildid -p, --maps and --core: each object once, in the order of their addresses. */
#include <stdlib.h>

#include "base/map.h"
#include "common/space_options.h"
#include "elf-buildid/identity.h"
#include "elf-buildid/modes.h"

struct listing {
    struct table table;
    struct number_map printed;
};

static void print_object(void *context, const struct location *location, const struct error *error)
{
    struct listing *listing = context;
    const struct mapped_object *object = location->object;
    CLEANUP(identity_deinit) struct identity identity = {0};

    if (number_map_get(&listing->printed, (uintptr_t)object))
        return;
    number_map_put(&listing->printed, (uintptr_t)object, 1);

    identity.path = must_strdup(object->path);
    if (object->elf)
        identity_read(&identity, object->elf);

    /* The first page, out of memory, is all that it takes. */
    identity.truncated &= object->file != NULL;

    if (error && !object->is_verified) {
        free(take_pointer(&identity.build_id));
        identity_set_error(&identity, error);
    } else if (!identity.error && !identity.build_id && !identity.go_build_id) {
        identity.error = object->failure ? must_strdup(object->failure)
                                         : must_format("%s: has no build ID", object->path);
    }
    identity_print(&listing->table, &identity);
}

void identify_mapped_objects(void)
{
    struct listing listing = {0};

    AUTO_SPACE struct space *space = open_named_space(NULL);

    table_init(&listing.table, identity_columns, "build_id,path", IDENTITY_KEYS);
    space_visit(space, print_object, &listing);
    number_map_deinit(&listing.printed);
}
