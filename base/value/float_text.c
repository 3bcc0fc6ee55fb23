#include "base/value/float_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int MAX_DIGITS = 80;

/* An unsigned number in scientific notation. */
typedef struct {
    char text[MAX_DIGITS + 32];
} FloatText;

static Decimal parse_decimal(const FloatText *digits) {
    Scanner input = scanner_from_bytes(digits->text, strlen(digits->text));
    Decimal decimal;
    scan_decimal(&input, '.', &decimal);
    return decimal;
}

static double parse_float(const FloatText *digits, bool is_float4) {
    return is_float4 ? strtof(digits->text, nullptr) : strtod(digits->text, nullptr);
}

static FloatText format_rounded(double number, int digit_count) {
    FloatText digits;
    snprintf(digits.text, sizeof digits.text, "%.*e", digit_count - 1, number);
    return digits;
}

static bool is_normal(double number, bool is_float4) {
    return fabs(number) >= (is_float4 ? FLT_MIN : DBL_MIN);
}

/* Whether the decimal is exactly halfway between two floats, as 1e23 is. PostgreSQL never prints such a decimal. */
static bool is_halfway(uint64_t significand, int64_t exponent, bool is_float4) {
    if (exponent < 0 || exponent > 23)
        return false;
    unsigned __int128 odd_factor = significand >> __builtin_ctzll(significand);
    while (exponent--)
        odd_factor *= 5;
    return odd_factor >> (is_float4 ? FLT_MANT_DIG : DBL_MANT_DIG) == 1;
}

/* Returns the shortest text that parses back to `number`, which must be finite and positive. */
static FloatText format_shortest(double number, bool is_float4) {
    int max_digit_count = is_float4 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG, binary_exponent;
    for (int digit_count = !is_normal(number, is_float4) ? 1
                           : is_float4                   ? FLT_DIG
                                                         : DBL_DIG;
         digit_count < max_digit_count; digit_count++) {
        FloatText digits = format_rounded(number, digit_count);
        Decimal decimal = parse_decimal(&digits);
        int64_t exponent = decimal.exponent - digit_count + 1;
        uint64_t significand = 0;
        for (int64_t power = decimal.exponent; power >= exponent; power--)
            significand = significand * 10 + (uint64_t)decimal_get_digit(&decimal, power);
        /* The gap between floats is wider above a power of two than below it, so the next larger decimal may
         * round-trip. */
        if (frexp(number, &binary_exponent) == 0.5 && parse_float(&digits, is_float4) < number)
            snprintf(digits.text, sizeof digits.text, "%" PRIu64 "e%" PRId64, ++significand, exponent);
        if (parse_float(&digits, is_float4) == number && !is_halfway(significand, exponent, is_float4))
            return digits;
    }
    return format_rounded(number, max_digit_count);
}

void float_print(Buffer *out, double number, bool is_float4) {
    if (signbit(number) && !isnan(number))
        buffer_add_byte(out, '-');
    if (!isfinite(number) || number == 0) {
        buffer_add_text(out, isnan(number) ? "NaN" : number == 0 ? "0" : "Infinity");
        return;
    }
    FloatText digits = format_shortest(fabs(number), is_float4);
    Decimal decimal = parse_decimal(&digits);
    int64_t highest_power, lowest_power;
    decimal_get_digit_range(&decimal, &highest_power, &lowest_power);
    if (highest_power >= -4 && highest_power < (is_float4 ? FLT_DIG : DBL_DIG)) {
        decimal_print(out, &decimal, lowest_power < 0 ? -lowest_power : 0);
        return;
    }
    decimal.exponent -= highest_power;
    decimal_print(out, &decimal, highest_power - lowest_power);
    buffer_printf(out, "e%+03" PRId64, highest_power);
}

static bool equals_decimal(FloatText digits, Decimal expected) {
    Decimal decimal = parse_decimal(&digits);
    expected.is_negative = false;
    return decimal_equal(&decimal, &expected);
}

/* Writes the significant digits without a decimal point, followed by a four-digit exponent. */
static FloatText format_significant_digits(const Decimal *decimal, int64_t highest_power, int64_t lowest_power) {
    FloatText digits;
    char *end = digits.text;
    for (int64_t power = highest_power; power >= lowest_power; power--)
        *end++ = (char)('0' + decimal_get_digit(decimal, power));
    *end++ = 'e';
    *end++ = lowest_power < 0 ? '-' : '+';
    for (int64_t unit = 1000; unit; unit /= 10)
        *end++ = (char)('0' + llabs(lowest_power) / unit % 10);
    *end = '\0';
    return digits;
}

bool float_from_decimal(const Decimal *decimal, bool is_float4, double *number) {
    int64_t highest_power, lowest_power;
    bool is_zero = !decimal_get_digit_range(decimal, &highest_power, &lowest_power);
    if (highest_power - lowest_power >= MAX_DIGITS || llabs(highest_power) > 400)
        return false;
    FloatText digits = format_significant_digits(decimal, highest_power, lowest_power);
    double magnitude = parse_float(&digits, is_float4);
    *number = decimal->is_negative ? -magnitude : magnitude;
    if (magnitude == 0 || isinf(magnitude))
        return is_zero;
    int digit_count = (int)(highest_power - lowest_power + 1);
    return (digit_count <= (is_float4 ? FLT_DIG : DBL_DIG) && is_normal(magnitude, is_float4)) ||
           equals_decimal(format_rounded(magnitude, digit_count), *decimal) ||
           equals_decimal(format_shortest(magnitude, is_float4), *decimal);
}

bool float_fits_float4(double number) {
    if (!isfinite(number) || number == 0)
        return true;
    float float4 = (float)fabs(number);
    if (float4 == 0 || isinf(float4))
        return false;
    FloatText digits = format_shortest(float4, true);
    return parse_float(&digits, false) == fabs(number);
}
