#include "inspect/value_global.h"

#include <dwarf.h>
#include <stdlib.h>

#include "elf/build_id.h"

/* An address in each object, with no module opened yet. The program's is the first. */
struct object_list {
    struct space *space;
    struct code_address *items;
    size_t count, capacity;
    struct number_map seen;
};

static void object_list_deinit(struct object_list *objects)
{
    free(objects->items);
    number_map_deinit(&objects->seen);
}

bool object_is_program(struct space *space, const struct mapped_object *object)
{
    const struct core *core = space_core(space);
    const char *build_id = space_process_header(space)->build_id;
    struct location entry;
    struct error ignored;

    if (core)
        return space_locate(space, core_auxiliary_value(core, AT_ENTRY), &entry, &ignored) &&
               entry.object == object;
    if (build_id || object->build_id)
        return build_id && object->build_id && build_id_matches(build_id, object->build_id);
    return object->elf && object->elf->bytes.size == space_process_header(space)->bytes.size;
}

static void add_object(void *argument, const struct location *location, const struct error *error)
{
    struct object_list *objects = argument;
    struct code_address code = {location->start, location->object, .vaddr = location->vaddr};

    if (error || !code.object || number_map_get(&objects->seen, (uintptr_t)code.object))
        return;

    number_map_put(&objects->seen, (uintptr_t)code.object, 1);
    *ARRAY_PUSH(objects) = code;

    if (object_is_program(objects->space, code.object)) {
        memmove(objects->items + 1, objects->items, (objects->count - 1) * sizeof code);
        objects->items[0] = code;
    }
}

static bool open_module(struct space *space, struct code_address *code)
{
    struct error ignored;

    code->module = space_module(space, code->object, &ignored);
    return code->module != NULL;
}

static bool fail_as_ambiguous(struct text name, const struct code_address *code,
                              struct error *error)
{
    return FAIL(error, "%s has several variables called %.*s", code->object->path, TEXT_ARGS(name));
}

/* Symbols */

struct symbol_match {
    struct index_symbol symbol;
    size_t count; /* of different vaddrs */
};

static struct symbol_match find_symbol(struct module *module, struct text name)
{
    CLEANUP(symbol_matches_deinit) struct symbol_matches all = {0};
    struct symbol_match match = {0};
    struct error ignored;

    module_find_symbols(module, name, &all, &ignored);
    for (size_t i = 0; i < all.count; i++) {
        if (!symbol_type_is_code(all.items[i].type) &&
            (!match.count || all.items[i].vaddr != match.symbol.vaddr))
            match = (struct symbol_match){all.items[i], match.count + 1};
    }
    return match;
}

bool global_find_symbol(struct space *space, struct text name, uint64_t *address, uint64_t *size,
                        struct error *error)
{
    CLEANUP(object_list_deinit) struct object_list objects = {space};

    space_visit(space, add_object, &objects);

    for (size_t i = 0; i < objects.count; i++) {
        struct code_address *code = &objects.items[i];
        struct symbol_match match =
            open_module(space, code) ? find_symbol(code->module, name) : (struct symbol_match){0};

        *size = match.symbol.size;
        if (match.count > 1)
            return fail_as_ambiguous(name, code, error);
        if (match.count && address_beside(space, code, match.symbol.vaddr, address))
            return true;
    }
    return FAIL_AS(error, ERROR_NOT_FOUND, "no symbol table has a variable of this name");
}

/* The program's static variable of the same name is no copy. */
static bool is_exported(struct module *module, uint64_t vaddr)
{
    const struct elf_file *file = module_runtime_file(module);
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};
    bool is_found = !file;

    if (file)
        symbol_set_add_file(&symbols, file, file, 0);
    for (size_t i = 0; i < symbols.count; i++)
        is_found |= symbols.items[i].vaddr == vaddr && symbols.items[i].exported;
    return is_found;
}

void global_follow_copy(const struct value_frame *frame, const struct variable *variable,
                        uint64_t *address)
{
    struct space *space = frame->reader->space;
    CLEANUP(object_list_deinit) struct object_list objects = {space};
    struct text name = die_inherited_string(variable->die, DW_AT_linkage_name);
    Dwarf_Die die = variable->die;
    Dwarf_Attribute attribute;

    if (!die_inherited(&die, DW_AT_external, &attribute) ||
        object_is_program(space, frame->code.object))
        return;

    space_visit(space, add_object, &objects);
    if (!objects.count || !object_is_program(space, objects.items->object) ||
        !open_module(space, objects.items))
        return;

    struct symbol_match copy =
        find_symbol(objects.items->module, name.data ? name : variable->name);

    if (copy.count == 1 && copy.symbol.size == variable->type->size &&
        is_exported(objects.items->module, copy.symbol.vaddr))
        address_beside(space, objects.items, copy.symbol.vaddr, address);
}

/* Debug entries */

/* Several entries may have a name. The one with the highest rank is meant. */
enum rank { RANK_NONE, RANK_IN_A_NAMESPACE, RANK_STATIC, RANK_EXTERNAL, RANK_IN_OWN_UNIT };

struct entry_search {
    struct value_reader *reader;
    struct debug_object *object;
    struct text qualifiers;
    const Dwarf_CU *own_unit; /* or NULL */

    Dwarf_Die best;
    enum rank rank;
    bool is_ambiguous;
};

/* An inline variable or a constant has an entry in each unit that uses it. */
static bool are_the_same(struct entry_search *search, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    struct span one = attribute_expression(dwarf_attr(die, DW_AT_location, &attribute));
    struct span other = attribute_expression(dwarf_attr(&search->best, DW_AT_location, &attribute));

    if (!text_equal(entry_qualifiers(search->reader, search->object, die),
                    entry_qualifiers(search->reader, search->object, &search->best)))
        return false;
    if (die_inherited(die, DW_AT_external, &attribute))
        return true;
    return !one.data && !other.data &&
           die_number(die, DW_AT_const_value, 0) ==
               die_number(&search->best, DW_AT_const_value, 0) &&
           die_number(die, DW_AT_decl_line, 0) == die_number(&search->best, DW_AT_decl_line, 0);
}

static bool consider(void *argument, Dwarf_Die *die)
{
    struct entry_search *search = argument;
    struct text all = entry_qualifiers(search->reader, search->object, die);
    struct text outer = text_head(all, all.size - MIN_OF(all.size, search->qualifiers.size));
    Dwarf_Attribute attribute;

    if (!text_equal(text_skip(all, outer.size), search->qualifiers) ||
        (outer.size && !text_ends_with(outer, "::")))
        return true;

    enum rank rank = outer.size && !text_is(outer, "(anonymous namespace)::") ? RANK_IN_A_NAMESPACE
                     : die->cu == search->own_unit                            ? RANK_IN_OWN_UNIT
                     : die_inherited(die, DW_AT_external, &attribute)         ? RANK_EXTERNAL
                                                                              : RANK_STATIC;

    if (rank == search->rank)
        search->is_ambiguous |= !are_the_same(search, die);
    else if (rank > search->rank)
        *search = (struct entry_search){search->reader,   search->object, search->qualifiers,
                                        search->own_unit, *die,           rank};
    return true;
}

static size_t qualifiers_size(struct text name)
{
    size_t size = name.size;

    while (size && name.data[size - 1] != ':')
        size--;
    return size;
}

/* Fails with ERROR_NOT_FOUND when the search may go on in other objects. */
static bool find_in(const struct value_frame *near, struct code_address code, struct text name,
                    struct value_frame *frame, struct variable *variable, struct error *error)
{
    struct value_reader *reader = near->reader;
    struct debug_object *object = reader_object(reader, code.module);
    struct entry_search search = {reader, object, text_head(name, qualifiers_size(name)),
                                  near->scopes ? near->scopes->unit->entries.root.cu : NULL};

    if (object)
        named_entries_visit(&object->names, object->study, NAMED_VARIABLE,
                            text_skip(name, search.qualifiers.size), consider, &search);
    if (search.rank == RANK_NONE)
        return FAIL_AS(error, ERROR_NOT_FOUND, "not found");
    if (search.is_ambiguous)
        return fail_as_ambiguous(name, &code, error);

    uint64_t language = study_unit_of_entry(object->study, &search.best)->language;

    *frame = (struct value_frame){reader, near->stack, 0, code, object};
    *variable = variable_at(reader, object, language_of(language), &search.best, 0);
    return true;
}

bool global_find(const struct value_frame *near, struct text name, struct value_frame *frame,
                 struct variable *variable, struct error *error)
{
    struct space *space = near->reader->space;
    CLEANUP(object_list_deinit) struct object_list objects = {space};
    const char *without_dwarf = NULL;

    if (near->scopes && find_in(near, near->code, name, frame, variable, error))
        return true;
    if (near->scopes && error->kind != ERROR_NOT_FOUND)
        return false;

    space_visit(space, add_object, &objects);

    /* A library's DWARF is worth opening only if a symbol says that the variable is there. */
    for (size_t i = 0; i < objects.count; i++) {
        struct code_address *code = &objects.items[i];

        if (!open_module(space, code))
            continue;

        bool has_symbol = find_symbol(code->module, name).count;

        /* The index has no thread-local symbols. */
        if (i && !has_symbol && !layout_find_segment(module_layout(code->module), PT_TLS))
            continue;
        if (find_in(near, *code, name, frame, variable, error))
            return true;
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        if (has_symbol && !without_dwarf)
            without_dwarf = code->object->path;
    }

    if (without_dwarf)
        return FAIL_AS(error, ERROR_NOT_FOUND, "%s has the symbol %.*s, but no DWARF for it",
                       without_dwarf, TEXT_ARGS(name));
    return FAIL_AS(error, ERROR_NOT_FOUND, "no variable is called %.*s", TEXT_ARGS(name));
}
