/* Decimal numbers as exact digit strings, parsed from text. */
#pragma once

#include "base/core/scanner.h"

/* The value is integer_part.fraction times 10^exponent. The digits are borrowed. */
typedef struct {
    Scanner integer_part, fraction;
    int64_t exponent;
    bool is_negative;
} Decimal;

/* Parsing clamps exponents to this magnitude, which is out of range for every type. */
constexpr int64_t MAX_DECIMAL_EXPONENT = 1'000'000'000'000;

/* Consumes [sign] digits [separator digits] [exponent]. May advance `input` on failure. */
bool scan_decimal(Scanner *input, char decimal_separator, Decimal *decimal);
/* Parses all of `text`. Accepts thousands separators if they are unambiguous. Fails with ERROR_RECORD. */
[[nodiscard]] bool decimal_parse(Arena *arena, Scanner text, bool decimal_comma, Decimal *decimal, Error *error);

/* Returns the digit whose weight is 10^power. */
static inline int decimal_get_digit(const Decimal *decimal, int64_t power) {
    int64_t index = power - decimal->exponent;
    if (index >= 0)
        return index < (int64_t)scanner_count_remaining(decimal->integer_part)
                   ? decimal->integer_part.end[-1 - index] - '0'
                   : 0;
    return -index <= (int64_t)scanner_count_remaining(decimal->fraction) ? decimal->fraction.next[-1 - index] - '0' : 0;
}

/* Gets the powers of ten of the first and last nonzero digits. For zero, sets both to 0 and returns false. */
bool decimal_get_digit_range(const Decimal *decimal, int64_t *highest_power, int64_t *lowest_power);
/* Returns the number of digits after the decimal point, once the exponent is applied. */
int64_t decimal_get_scale(const Decimal *decimal);
/* Appends the number with `scale` digits after the decimal point, and no exponent. */
void decimal_print(Buffer *out, const Decimal *decimal, int64_t scale);
bool decimal_equal(const Decimal *first, const Decimal *second);
