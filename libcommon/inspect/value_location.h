/* Runs the DWARF expressions that say where a variable is, or what it is worth. */
#pragma once

#include "inspect/value.h"
#include "unwind/expression.h"

/* The value lasts as long as the frame. */
struct value value_by_location(const struct value_frame *frame, struct expression location,
                               struct type *type);

/* The same, and it knows constants and arrays of variable length. See value_variable.c. */
struct value value_of_variable(const struct value_frame *frame, const struct variable *variable);

/* The same for a variable that another entry refers to. */
struct value value_of_entry(const struct value_frame *frame, Dwarf_Die die);

/* These set the reader's reason when they fail. */

/* For an expression that gives a number, and not a place. */
bool evaluate_number(const struct value_frame *frame, struct expression expression,
                     struct operand *result);

/* The same, as the call at the frame's own code was made. */
bool evaluate_at_call(const struct value_frame *frame, Dwarf_Attribute *attribute,
                      struct operand *result);

bool locate_virtual_base(struct value_reader *reader, struct span code, uint64_t object,
                         uint64_t *address);

/* An argument, as a call site describes it: by its register, or else by its parameter's entry. */
struct passed_argument {
    uint64_t column;
    const void *parameter;
    bool is_dereferenced; /* what is wanted is what it pointed to */
};

/* What the frame's function was entered with. See value_entry.c. */
bool entry_value(const struct value_frame *frame, struct passed_argument argument,
                 struct operand *result);
