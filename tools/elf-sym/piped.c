#include "elf-sym/piped.h"

#include "base/path.h"
#include "common/section_vaddr.h"

#define MOST_FIELDS 7

static bool parse_number(struct text field, uint64_t *number)
{
    return text_starts_with(field, "0x") && text_parse_hex(field, number);
}

static bool is_number(struct text field)
{
    uint64_t ignored;

    return parse_number(field, &ignored);
}

static bool is_kind(struct text field)
{
    return text_is(field, "code") || text_is(field, "data");
}

static bool is_symbol_type(struct text field)
{
    return text_is(field, "func") || text_is(field, "ifunc") || text_is(field, "object") ||
           text_is(field, "plt") || text_is(field, "notype");
}

/* "ADDRESS VADDR OFFSET BIAS KIND PATH". A list of mappings has that shape, but does not add up. */
static bool parse_address_record(const struct text *fields, struct piped_record *record)
{
    uint64_t bias;

    record->has_address = parse_number(fields[0], &record->address);
    record->has_vaddr = parse_number(fields[1], &record->vaddr);
    record->has_offset = parse_number(fields[2], &record->offset);
    if (!text_is(fields[5], "??"))
        record->path = fields[5];

    if (!record->has_vaddr)
        return record->has_address && text_is(fields[1], "??");
    return record->has_address && parse_number(fields[3], &bias) &&
           record->address - bias == record->vaddr;
}

bool piped_record_parse(const struct input_item *item, struct piped_record *record)
{
    struct text fields[MOST_FIELDS] = {0};
    struct text rest = item->text;
    size_t count = 0;

    *record = (struct piped_record){0};
    while (rest.size && count < MOST_FIELDS)
        fields[count++] = text_trim(text_take_field(&rest, '\t'));
    if (item->overlong || rest.size || count < 3)
        return false;

    /* elf-base -e: "VADDR OFFSET KIND", or "OFFSET VADDR KIND [SECTION]" */
    if (count <= 4 && is_kind(fields[2])) {
        record->has_offset = record->may_be_swapped = parse_number(fields[1], &record->offset);
        return record->has_vaddr = parse_number(fields[0], &record->vaddr);
    }

    /* elf-sym --list: "VADDR OFFSET SIZE TYPE NAME VERSION", or "SECTION VADDR ..." for ET_REL */
    if (is_symbol_type(fields[3]) || is_symbol_type(fields[4])) {
        bool has_section = !is_number(fields[0]);

        record->section = text_head(fields[0], has_section ? SIZE_MAX : 0);
        record->has_offset = parse_number(fields[has_section + 1], &record->offset);
        if (is_symbol_type(fields[has_section + 3]))
            return record->has_vaddr = parse_number(fields[has_section], &record->vaddr);
    }

    *record = (struct piped_record){0};
    if (count > 5)
        return count == 6 && parse_address_record(fields, record);

    /* elf-plt: "[PATH] VADDR SIZE SECTION NAME" */
    size_t first = count == 5;

    record->path = text_head(fields[0], first ? SIZE_MAX : 0);
    record->has_vaddr = parse_number(fields[first], &record->vaddr);
    return count >= 4 && record->has_vaddr && is_number(fields[first + 1]) &&
           !is_number(fields[first + 2]);
}

/* "app.debug" stands for "app", and "libx.so.1" for "libx.so.1.2". */
static bool may_be_same_file(struct text path, const struct module *module)
{
    AUTO_FREE char *copy = text_copy(path);
    struct text theirs = text_of(path_name(copy));
    struct text ours = text_of(path_name(module_path(module)));
    struct text shorter = ours.size < theirs.size ? ours : theirs;
    struct text longer = ours.size < theirs.size ? theirs : ours;
    struct file_identity first = file_identity_at(copy);
    struct file_identity second = file_identity_at(module_path(module));

    return (first.inode && file_identity_equal(&first, &second)) ||
           (text_equal(text_head(longer, shorter.size), shorter) &&
            (longer.size == shorter.size || longer.data[shorter.size] == '.'));
}

static bool offset_has_vaddr(const struct elf_layout *layout, uint64_t offset, uint64_t shown,
                             uint64_t *vaddr)
{
    struct error ignored;

    return !layout->offsets_rewritten && layout_offset_to_vaddr(layout, offset, vaddr, &ignored) &&
           vaddr_for_user(layout, *vaddr).vaddr == shown;
}

/* Only the file can say which of the two numbers is the vaddr. */
static bool place_pair(const struct piped_record *record, const struct elf_layout *layout,
                       uint64_t *vaddr, struct error *error)
{
    uint64_t swapped;
    bool fits = offset_has_vaddr(layout, record->offset, record->vaddr, vaddr);
    bool fits_swapped = offset_has_vaddr(layout, record->vaddr, record->offset, &swapped);

    if (fits == fits_swapped)
        return FAIL(error, "which number is the vaddr is unclear; give elf-base -o vaddr");
    if (fits_swapped)
        *vaddr = swapped;
    return true;
}

bool piped_record_place(const struct piped_record *record, const struct module *module,
                        uint64_t *vaddr, struct error *error)
{
    const struct elf_layout *layout = module_layout(module);
    AUTO_FREE char *name = text_copy(record->section.size ? record->section : text_of(".text"));
    const struct elf_section *base =
        layout->type == ET_REL ? layout_find_section(layout, name) : NULL;

    if (!record->has_vaddr)
        return FAIL(error, "has no vaddr");
    if (record->path.size && !may_be_same_file(record->path, module))
        return FAIL(error, "is in another file than %s", module_path(module));
    if (record->section.size && !base)
        return FAIL(error, "%s has no such section", module_path(module));
    if (record->may_be_swapped && record->vaddr != record->offset)
        return place_pair(record, layout, vaddr, error);
    return vaddr_from_user(base, record->vaddr, vaddr, error);
}
