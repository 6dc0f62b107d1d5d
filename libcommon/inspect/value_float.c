#include "inspect/value_float.h"

#include <inttypes.h>
#include <math.h>

struct float_format {
    unsigned size; /* of the bytes that count */
    unsigned exponent_bits, fraction_bits;
    int digits;
    bool has_integer_bit; /* just above the fraction */
};

static const struct float_format half = {2, 5, 10, 5};
static const struct float_format brain = {2, 8, 7, 4};
static const struct float_format binary32 = {4, 8, 23, 9};
static const struct float_format binary64 = {8, 11, 52, 17};
static const struct float_format x87 = {10, 15, 63, 18, true};
static const struct float_format binary128 = {16, 15, 112,
                                              18}; /* the host may have no more digits */

/* Up to 64 bits, of which the least significant is `first`. */
static uint64_t bits_of(struct span bytes, bool big_endian, unsigned first, unsigned count)
{
    uint64_t value = 0;

    for (unsigned bit = first + count; bit-- > first;)
        value = value << 1 |
                (bytes.data[big_endian ? bytes.size - 1 - bit / 8 : bit / 8] >> bit % 8 & 1);
    return value;
}

/* `payload` gets the top of the fraction. */
static long double decode(const struct float_format *format, const uint8_t *data, bool big_endian,
                          uint64_t *payload)
{
    struct span bytes = {data, format->size};
    unsigned kept = MIN_OF(format->fraction_bits, 64);
    unsigned exponent_start = format->fraction_bits + format->has_integer_bit;
    int exponent = (int)bits_of(bytes, big_endian, exponent_start, format->exponent_bits);
    int bias = (1 << (format->exponent_bits - 1)) - 1;
    bool is_negative = bits_of(bytes, big_endian, 8 * format->size - 1, 1);

    *payload = bits_of(bytes, big_endian, format->fraction_bits - kept, kept);

    long double number = ldexpl((long double)*payload, -(int)kept) + (exponent != 0);

    if (exponent == 2 * bias + 1)
        number = *payload ? NAN : INFINITY;
    else
        number = ldexpl(number, MAX_OF(exponent, 1) - bias);
    return is_negative ? -number : number;
}

static bool holds(struct text text, const char *part)
{
    return text_find(text, part) < text.size;
}

static const struct float_format *format_of(const struct value_reader *reader, struct text name,
                                            size_t size)
{
    bool is_x86 = reader->arch->machine == EM_X86_64 || reader->arch->machine == EM_386;

    if (size == 2)
        return holds(name, "bf16") ? &brain : &half;
    if (size == 4 || size == 8)
        return size == 4 ? &binary32 : &binary64;
    if (is_x86 && (size == 12 || size == 16) && !holds(name, "128"))
        return &x87;
    return size == 16 ? &binary128 : NULL;
}

size_t float_used_size(const struct value_reader *reader, struct text type_name, size_t size)
{
    return format_of(reader, type_name, size) == &x87 ? x87.size : size;
}

bool float_add_text(const struct value_reader *reader, struct text type_name, struct span bytes,
                    struct buffer *out)
{
    /* IBM's long double is the sum of two doubles. */
    bool is_pair = reader->arch->machine == EM_PPC64 && bytes.size == 16 &&
                   (!holds(type_name, "128") || holds(type_name, "ibm"));
    const struct float_format *format =
        is_pair ? &binary64 : format_of(reader, type_name, bytes.size);
    uint64_t payload;

    if (!format)
        return false;

    long double low = is_pair ? decode(format, bytes.data + 8, reader->big_endian, &payload) : 0;
    long double number = decode(format, bytes.data, reader->big_endian, &payload);

    if (isnan(number))
        buffer_format(out, "%snan(0x%" PRIx64 ")", signbit(number) ? "-" : "", payload);
    else
        buffer_format(out, "%.*Lg", format->digits, is_pair ? number + low : number);
    return true;
}

void float_narrow(const struct value_reader *reader, struct span wide, uint8_t *bytes, size_t size)
{
    uint64_t bits;
    long double number =
        decode(wide.size == 8 ? &binary64 : &x87, wide.data, reader->big_endian, &bits);
    double as_double = (double)number;
    float as_float = (float)number;
    uint32_t float_bits;

    memcpy(&bits, &as_double, sizeof bits);
    memcpy(&float_bits, &as_float, sizeof float_bits);
    reader_encode(reader, size == sizeof float_bits ? float_bits : bits, bytes, size);
}
