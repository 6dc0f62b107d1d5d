/* The names of types. A C declarator is built from the inside out: `void (*[2])(int)`. */
#include <dwarf.h>
#include <inttypes.h>

#include "base/limits.h"
#include "base/readable_name.h"
#include "inspect/value_type.h"

/* Of all the entries that one name is made from. */
#define MOST_STEPS 256

/* In the reader's map of names, beside an entry's own address. */
#define QUALIFIERS_KEY (UINT64_C(1) << 63)

struct speller {
    struct value_reader *reader;
    struct debug_object *object;
    enum language language;
    unsigned steps;
};

static struct text remember(struct value_reader *reader, uint64_t key, struct text text)
{
    struct text *kept = arena_new(&reader->lasting, 1, sizeof *kept);

    *kept = arena_copy(&reader->lasting, text_head(text, LIMIT_NAME_LENGTH));
    number_map_put(&reader->type_names, key, (uintptr_t)kept);
    return *kept;
}

struct text entry_qualifiers(struct value_reader *reader, struct debug_object *object,
                             Dwarf_Die *die)
{
    uint64_t key = (uintptr_t)die->addr ^ QUALIFIERS_KEY;
    const struct text *known = pointer_map_get(&reader->type_names, key);
    CLEANUP(buffer_deinit) struct buffer qualifiers = {0};

    if (known)
        return *known;

    add_qualifiers(&object->parents, die, &qualifiers);
    return remember(reader, key, buffer_text(&qualifiers));
}

static void prepend(struct buffer *buffer, const char *string)
{
    size_t size = strlen(string);

    buffer_room(buffer, size);
    memmove(buffer->data + size, buffer->data, buffer->size);
    memcpy(buffer->data, string, size); // NOLINT(bugprone-not-null-terminated-result)
    buffer->size += size;
}

static void add_named(const struct speller *speller, Dwarf_Die *die, struct buffer *out)
{
    struct text name = die_inherited_string(*die, DW_AT_name);
    int tag = dwarf_tag(die);
    const char *keyword = tag == DW_TAG_union_type         ? "union "
                          : tag == DW_TAG_enumeration_type ? "enum "
                          : tag == DW_TAG_structure_type   ? "struct "
                          : tag == DW_TAG_class_type       ? "class "
                                                           : "";

    if (speller->language == LANGUAGE_C || !name.data)
        buffer_add_string(out, keyword);
    else if (speller->language != LANGUAGE_GO && tag != DW_TAG_base_type)
        buffer_add_text(out, entry_qualifiers(speller->reader, speller->object, die));
    buffer_add_text(out, name.data ? name : text_of("{...}"));
}

static void add_target(struct speller *speller, Dwarf_Die die, struct buffer *declarator,
                       struct buffer *out);

static void add_parameters(struct speller *speller, Dwarf_Die *function, struct buffer *out)
{
    size_t count = 0;
    Dwarf_Die child;

    buffer_add_char(out, '(');
    for (int status = dwarf_child(function, &child); status == 0 && speller->steps < MOST_STEPS;
         status = dwarf_siblingof(&child, &child)) {
        CLEANUP(buffer_deinit) struct buffer declarator = {0};

        buffer_add_string(out, count++ ? ", " : "");
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            add_target(speller, child, &declarator, out);
        else
            buffer_add_string(out, "...");
    }
    buffer_add_string(out, count ? ")" : "void)");
}

static void add_dimensions(Dwarf_Die *array, struct buffer *out)
{
    Dwarf_Die child;
    uint64_t count;

    for (int status = dwarf_child(array, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if (subrange_count(&child, &count))
            buffer_format(out, "[%" PRIu64 "]", count);
        else
            buffer_add_string(out, "[]");
    }
}

static void add_rust_array(struct speller *speller, Dwarf_Die *array, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer declarator = {0};
    Dwarf_Die subrange;
    uint64_t count = 0;

    if (dwarf_child(array, &subrange) == 0)
        subrange_count(&subrange, &count);

    buffer_add_char(out, '[');
    add_target(speller, *array, &declarator, out);
    buffer_format(out, "; %" PRIu64 "]", count);
}

static void add_qualifier(Dwarf_Die die, const char *word, struct buffer *declarator,
                          struct buffer *out)
{
    int tag = die_follow_type(&die) ? dwarf_tag(&die) : DW_TAG_invalid;

    if (tag == DW_TAG_pointer_type) {
        prepend(declarator, declarator->size ? " " : "");
        prepend(declarator, word);
        prepend(declarator, " ");
    } else if (tag != DW_TAG_array_type) { /* whose elements have it too */
        buffer_format(out, "%s ", word);
    }
}

/* True when the entry adds to the declarator, and its own DW_AT_type is still to be named. */
static bool add_derived(struct speller *speller, Dwarf_Die *die, struct buffer *declarator,
                        struct buffer *out)
{
    int tag = dwarf_tag(die);

    if ((tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) && declarator->size &&
        declarator->data[0] != '[') {
        prepend(declarator, "(");
        buffer_add_char(declarator, ')');
    }

    /* clang-format off */
    switch (tag) {
    case DW_TAG_pointer_type: prepend(declarator, "*"); break;
    case DW_TAG_reference_type: prepend(declarator, "&"); break;
    case DW_TAG_rvalue_reference_type: prepend(declarator, "&&"); break;
    case DW_TAG_ptr_to_member_type: prepend(declarator, "::*"); break;
    case DW_TAG_const_type: add_qualifier(*die, "const", declarator, out); break;
    case DW_TAG_volatile_type: add_qualifier(*die, "volatile", declarator, out); break;
    case DW_TAG_atomic_type: add_qualifier(*die, "_Atomic", declarator, out); break;
    case DW_TAG_restrict_type: break;
    case DW_TAG_array_type: add_dimensions(die, declarator); break;
    case DW_TAG_subroutine_type: add_parameters(speller, die, declarator); break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

static void add_declarator(const struct buffer *declarator, struct buffer *out)
{
    buffer_add_string(out, declarator->size ? " " : "");
    buffer_add_text(out, buffer_text(declarator));
}

static void add_type(struct speller *speller, Dwarf_Die *die, struct buffer *declarator,
                     struct buffer *out)
{
    bool is_named = dwarf_hasattr(die, DW_AT_name) && speller->language >= LANGUAGE_RUST;

    if (speller->language == LANGUAGE_RUST && dwarf_tag(die) == DW_TAG_array_type) {
        add_rust_array(speller, die, out);
    } else if (!is_named && add_derived(speller, die, declarator, out)) {
        add_target(speller, *die, declarator, out);
        return;
    } else {
        add_named(speller, die, out);
    }
    add_declarator(declarator, out);
}

static void add_target(struct speller *speller, Dwarf_Die die, struct buffer *declarator,
                       struct buffer *out)
{
    if (++speller->steps < MOST_STEPS && die_follow_type(&die)) {
        add_type(speller, &die, declarator, out);
    } else {
        buffer_add_string(out, speller->steps < MOST_STEPS ? "void" : "...");
        add_declarator(declarator, out);
    }
}

static struct text name_of(struct speller *speller, Dwarf_Die *die)
{
    const struct text *known = pointer_map_get(&speller->reader->type_names, (uintptr_t)die->addr);
    CLEANUP(buffer_deinit) struct buffer declarator = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(buffer_deinit) struct buffer readable = {0};

    if (known)
        return *known;

    add_type(speller, die, &declarator, &name);
    add_readable_name(&readable, buffer_text(&name));
    return remember(speller->reader, (uintptr_t)die->addr, buffer_text(&readable));
}

struct text type_name_of_entry(struct value_reader *reader, struct debug_object *object,
                               enum language language, Dwarf_Die *die)
{
    Dwarf_Die type = *die;

    return die_follow_type(&type) ? name_of(&(struct speller){reader, object, language}, &type)
                                  : (struct text){0};
}

static struct text name_of_row(struct value_reader *reader, struct type *row)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    const struct type *at = row;

    buffer_add_text(&name, type_name_of_entry(reader, row->object, row->language, &row->die));
    buffer_add_char(&name, ' ');
    for (; at->kind == TYPE_ARRAY && at->die.addr == row->die.addr && name.size < MOST_STEPS;
         at = at->target)
        buffer_format(&name, "[%" PRIu64 "]", at->count);
    return arena_copy(&reader->scratch, buffer_text(&name));
}

struct text type_name(struct value_reader *reader, struct type *type)
{
    Dwarf_Die first;

    if (type->kind == TYPE_VOID)
        return text_of("void");
    if (type->kind == TYPE_ARRAY && dwarf_child(&type->die, &first) == 0 &&
        first.addr != type->subrange.addr)
        return name_of_row(reader, type);
    return name_of(&(struct speller){reader, type->object, type->language}, &type->die);
}
