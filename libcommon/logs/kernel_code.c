#include "logs/kernel_code.h"

#include <elf.h>

#include "logs/words.h"

/* x86 lists bytes and marks one <so>. Others list words: PowerPC marks <so>, and the rest (so). */
static uint16_t machine_of(uint16_t suggested, size_t digits, char mark)
{
    if (digits == 2)
        return suggested == EM_386 ? EM_386 : EM_X86_64;
    if (digits != 8)
        return EM_NONE;
    if (mark == '<')
        return EM_PPC64;
    return suggested == EM_ARM || suggested == EM_RISCV ? suggested : EM_AARCH64;
}

bool oops_code_parse(struct text text, uint16_t machine, struct oops_code *code)
{
    size_t digits = 0;
    char mark = 0;

    code->size = 0;
    for (struct text word; (word = text_take_word(&text)).size;) {
        char first = word.data[0];
        bool is_marked = (text_take_prefix(&word, "<") && log_drop_suffix(&word, ">")) ||
                         (text_take_prefix(&word, "(") && log_drop_suffix(&word, ")"));
        uint64_t value;

        digits = digits ? digits : word.size;
        if (word.size != digits || digits % 2 || digits > 8 || !text_parse_hex(word, &value) ||
            code->size + digits / 2 > sizeof code->bytes)
            break;

        if (is_marked) {
            mark = first;
            code->fault = code->size;
        }
        for (size_t i = 0; i < digits / 2; i++)
            code->bytes[code->size++] = (uint8_t)(value >> 8 * i);
    }

    code->machine = machine_of(machine, digits, mark);
    return mark != 0;
}
