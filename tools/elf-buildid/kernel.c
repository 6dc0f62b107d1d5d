#include "elf-buildid/kernel.h"

#include "cli/messages.h"
#include "common/lookup_options.h"
#include "dump/dump.h"
#include "elf-buildid/identity.h"
#include "kernel/system.h"

/* No file need be there, so the path is a name in brackets. */
static void print_record(const struct table *table, const char *module)
{
    CLEANUP(identity_deinit) struct identity identity = {0};
    struct error error;

    identity.path = must_format("[%s]", module ? module : "kernel");
    identity.build_id = system_build_id(command_context.settings.root, module, &error);

    if (!identity.build_id)
        identity_set_error(&identity, &error);
    identity_print(table, &identity);
}

void identify_kernel(void)
{
    const char *root = command_context.settings.root;
    CLEANUP(loaded_modules_deinit) struct loaded_modules modules = {0};
    struct table table;
    struct error error;
    AUTO_FREE char *build_id = system_build_id(root, NULL, &error);

    system_modules(root, &modules);
    if (!build_id && modules.count == 0)
        cli_fatal(&error);

    table_init(&table, identity_columns, "build_id,path", IDENTITY_KEYS);
    print_record(&table, NULL);
    for (size_t i = 0; i < modules.count; i++)
        print_record(&table, modules.items[i].name);
}

void identify_dump(const char *path)
{
    CLEANUP(loaded_modules_deinit) struct loaded_modules objects = {0};
    struct table table;
    struct error error;
    bool is_whole = dump_identify(&command_context, path, &objects, &error);

    if (objects.count == 0)
        cli_fatal(&error);

    table_init(&table, identity_columns, "build_id,path", IDENTITY_KEYS);

    for (size_t i = 0; i < objects.count; i++) {
        CLEANUP(identity_deinit) struct identity identity = {0};

        identity.path = must_format("[%s]", objects.items[i].name);
        identity.build_id = take_pointer(&objects.items[i].build_id);
        if (!identity.build_id)
            identity.error = must_format("%s: the dump does not give its build ID", identity.path);
        identity_print(&table, &identity);
    }

    if (!is_whole) {
        error_prefix(&error, "modules may be missing");
        cli_fail(&error);
    }
}
