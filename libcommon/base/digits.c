#include "base/digits.h"

char *put_large_decimal(char *out, uint64_t value)
{
    return put_digits(put_decimal(out, value / 10000), four_digits((uint32_t)(value % 10000)), 0);
}
