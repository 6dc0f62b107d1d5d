#include "debuginfo/unit.h"

#include <stdlib.h>

void unit_clear(struct unit *unit)
{
    unit->rows.count = unit->scopes.count = unit->files.count = unit->names.count = 0;
    unit->details.count = unit->tail_calls.count = 0;
    arena_deinit(&unit->storage);
}

void unit_deinit(struct unit *unit)
{
    free(unit->rows.items);
    free(unit->scopes.items);
    free(unit->details.items);
    free(unit->tail_calls.items);
    free(unit->files.items);
    free(unit->names.items);
    arena_deinit(&unit->storage);
    *unit = (struct unit){0};
}
