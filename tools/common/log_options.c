#include "common/log_options.h"

#include "cli/messages.h"
#include "cli/output.h"
#include "common/frame_cells.h"
#include "common/lookup_options.h"

static bool any_release;

const struct option_spec log_options[] = {
    {"any-release", 0, NULL, "use a kernel for a log that is of another release or build",
     .flag = &any_release},
    {0},
};

bool any_release_is_given(void)
{
    return any_release;
}

static void say(enum log_message kind, const struct error *message)
{
    if (kind == LOG_FAULT)
        cli_fail(message);
    else
        cli_miss(message);
}

void set_up_log_filter(struct log_filter *filter)
{
    filter->resolver.objects.context = &command_context;
    filter->kernel.decoder = (struct kernel_decoder){
        .request.context = &command_context,
        .naming.no_inlines = frame_settings.no_inlines,
        .naming.no_demangle = frame_settings.no_demangle,
        .naming.short_names = frame_settings.short_names,
        .any_release = any_release,
        .say = say,
    };
    filter->out = output_buffer();
    filter->end_line = output_end_record;
    filter->before_wait = output_flush;
}
