/* kaddr --kaslr, --tpbase and --offsetof: each answer is one number. */
#include "cli/input.h"
#include "cli/messages.h"
#include "kaddr/records.h"
#include "kaddr/settings.h"

/* JSON gets its object even when the command can do nothing. */
static _Noreturn void give_up(const struct table *table, const struct error *error)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {[KADDR_ERROR] = cell_string(error->message)};

    if (table->json)
        table_print(table, cells);
    cli_fatal(error);
}

void print_slide(struct kernel *kernel)
{
    struct table table;
    struct error error;
    uint64_t slide;

    table_init(&table, kaddr_columns, "slide", "slide");
    if (!kernel_slide(kernel, &slide, &error))
        give_up(&table, &error);

    if (kernel_is_image_alone(kernel) && !kaddr_settings.request.has_slide)
        cli_say("-e alone means the link addresses; add --root / for the running kernel");
    table_print(&table, (struct cell[KADDR_COLUMN_COUNT]){[KADDR_SLIDE] = cell_hex(slide)});
}

void print_tpbase(struct kernel *kernel)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    enum offset_method used;
    struct table table;
    struct error error;
    uint64_t offset;

    table_init(&table, kaddr_columns, "tpbase", "tpbase,method");
    if (!kernel_tpbase(kernel, kaddr_settings.method, &offset, &used, &error))
        give_up(&table, &error);

    cells[KADDR_TPBASE] = cell_hex(offset);
    cells[KADDR_METHOD] = cell_string(offset_method_name(used));
    table_print(&table, cells);
}

static void print_member(const struct table *table, struct type_source *types,
                         const struct input_item *item)
{
    struct cell cells[KADDR_COLUMN_COUNT] = {0};
    struct error cause = {0};
    struct error error;
    uint64_t offset;

    cells[KADDR_MEMBER] = cell_text(text_head(item->text, LONGEST_ECHO));

    if (!item->overlong && kernel_member_offset(types, item->text, &offset, &cause)) {
        cells[KADDR_OFFSET] = cell_hex(offset);
        cells[KADDR_METHOD] = cell_string(offset_method_name(types->method));
    } else {
        input_reject(item, cause.message, &error);
        cli_fail(&error);
        cells[KADDR_ERROR] = cell_string(error.message);
    }
    table_print(table, cells);
}

void print_member_offsets(struct kernel *kernel, struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct input_item item;
    struct table table;
    struct error error;

    input_init(&input, operands, 0);

    AUTO_TYPES struct type_source *types = kernel_types_open(kernel, kaddr_settings.method, &error);

    if (!types)
        cli_fatal(&error);

    table_init(&table, kaddr_columns, "offset", "member,offset,method");
    while (input_next(&input, &item))
        print_member(&table, types, &item);
}
