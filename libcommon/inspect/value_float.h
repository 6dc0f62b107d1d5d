/* Floating-point numbers in the target's formats, whatever the host's are. */
#pragma once

#include "inspect/value_reader.h"

/* How many of its bytes count. x87's long double is padded, and a location may leave that out. */
size_t float_used_size(const struct value_reader *reader, struct text type_name, size_t size);

/* Appends as many digits as tell it from its neighbours. False for a format that is not known. */
bool float_add_text(const struct value_reader *reader, struct text type_name, struct span bytes,
                    struct buffer *out);

/* From a register's double or long double, to a float or a double of `size` bytes. */
void float_narrow(const struct value_reader *reader, struct span wide, uint8_t *bytes, size_t size);
