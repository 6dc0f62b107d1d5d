#include "base/runtime.h"

static struct runtime outside_any_context;
static _Thread_local struct runtime *current = &outside_any_context;

struct runtime *runtime_current(void)
{
    return current;
}

struct runtime *runtime_enter(struct runtime *runtime)
{
    struct runtime *previous = current;

    current = runtime;
    return previous;
}

bool runtime_is_cancelled(void)
{
    return current->is_cancelled;
}

bool runtime_check_cancelled(struct error *error)
{
    if (!current->is_cancelled)
        return true;

    error_set(error, ECANCELED, "cancelled");
    return false;
}
