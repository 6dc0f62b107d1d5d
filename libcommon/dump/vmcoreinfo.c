#include "dump/vmcoreinfo.h"

struct text vmcoreinfo_text(struct text info, const char *key)
{
    while (info.size) {
        struct text line = text_take_field(&info, '\n');

        if (text_take_prefix(&line, key) && text_take_prefix(&line, "="))
            return line;
    }
    return (struct text){0};
}

bool vmcoreinfo_number(struct text info, const char *key, uint64_t *value)
{
    struct text text = vmcoreinfo_text(info, key);
    bool is_negative = text_take_prefix(&text, "-");
    bool is_hex = text_starts_with(text, "0x") || text_starts_with(text_of(key), "SYMBOL(") ||
                  text_starts_with(text_of(key), "KERNEL");
    bool is_number =
        text.size && (is_hex ? text_parse_hex(text, value) : text_parse_decimal(text, value));

    *value = !is_number ? 0 : is_negative ? -*value : *value;
    return is_number;
}
