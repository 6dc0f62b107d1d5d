#include "base/c_number.h"

bool text_parse_c_number(struct text text, uint64_t *value)
{
    if (text_starts_with(text, "0x") || text_starts_with(text, "0X"))
        return text_parse_hex(text, value);
    if (!text_starts_with(text, "0"))
        return text_parse_decimal(text, value);

    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '7' || *value >> 61)
            return false;
        *value = *value << 3 | (uint64_t)(text.data[i] - '0');
    }
    return true;
}
