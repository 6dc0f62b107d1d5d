#include "debuginfo/unit.h"

#include <stdlib.h>

#include "base/limits.h"

void unit_clear(struct unit *unit)
{
    unit->rows.count = unit->scopes.count = unit->files.count = unit->names.count = 0;
    unit->details.count = unit->tail_calls.count = unit->entries.count = unit->statements.count = 0;
    arena_deinit(&unit->storage);
}

void unit_deinit(struct unit *unit)
{
    free(unit->rows.items);
    free(unit->scopes.items);
    free(unit->details.items);
    free(unit->tail_calls.items);
    free(unit->entries.items);
    free(unit->statements.items);
    free(unit->files.items);
    free(unit->names.items);
    arena_deinit(&unit->storage);
    *unit = (struct unit){0};
}

uint32_t unit_add_file(struct unit *unit, struct text path)
{
    if (path.size == 0 || path.size > LIMIT_NAME_LENGTH)
        return 0;
    return unit_add_text(&unit->files, arena_copy(&unit->storage, path));
}
