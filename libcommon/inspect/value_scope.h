/* The functions and variables that are in scope at one vaddr. The reader owns them. */
#pragma once

#include "inspect/value_type.h"

/* A DWARF expression, with what is needed to run it. */
struct expression {
    struct span code; /* empty for what is optimized out */
    struct open_unit *unit;
    bool is_from_list;
    uint64_t start, end; /* of the list's entry */
};

struct variable {
    struct text name, type_name;
    Dwarf_Die die;
    struct type *type;
    struct expression location;
    bool is_argument;
};

struct function_scope {
    Dwarf_Die die;
    bool is_listed;
    struct variable *variables; /* use scope_list_variables(): the arguments, then the locals */
    size_t variable_count;
};

struct code_scopes {
    struct debug_object *object;
    struct open_unit *unit;
    uint64_t vaddr; /* the DWARF's own */
    struct expression frame_base;
    bool lists_calls; /* the function's entry says that it does */

    struct function_scope *functions; /* the real one, and then each that is inlined into it */
    size_t function_count;

    bool has_sought_call_site;
    Dwarf_Die call_site; /* use scope_call_site() */
};

/* NULL where no DWARF describes a function. */
struct code_scopes *scopes_at(struct value_reader *reader, const struct code_address *code);

void scope_list_variables(struct value_reader *reader, struct code_scopes *scopes,
                          struct function_scope *function);

/* The entry of the call that is being made there, or NULL. */
Dwarf_Die *scope_call_site(struct code_scopes *scopes);

/* What an attribute, which may be a location list or NULL, says at one of the DWARF's vaddrs. */
struct expression expression_at(struct debug_object *object, Dwarf_Attribute *attribute,
                                uint64_t vaddr);

struct variable variable_at(struct value_reader *reader, struct debug_object *object,
                            enum language language, Dwarf_Die *die, uint64_t vaddr);
