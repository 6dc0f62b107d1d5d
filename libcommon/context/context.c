#include "context/context.h"

#include <stdlib.h>

#include "base/name_memo.h"

void context_deinit(struct context *context)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (context->parts[i].state)
            context->parts[i].deinit(context->parts[i].state);
        free(context->parts[i].state);
    }

    string_list_deinit(&context->settings.debug_dirs);
    string_list_deinit(&context->settings.search);
    name_memos_free(context->runtime.memos);
    *context = (struct context){.runtime.reporter = context->runtime.reporter};
}
