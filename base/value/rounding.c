#include "base/value/rounding.h"

#include "base/value/binary.h"
#include "base/value/numeric.h"

/* Ties round away from zero. NaN and the infinities are unchanged. */
static void round_numeric(Arena *arena, Value *value, int32_t scale) {
    Buffer text = {}, digits = {};
    numeric_print(&text, *value);
    Scanner input = scanner_from_bytes(text.data, text.size);
    Decimal decimal;
    int64_t highest_power, lowest_power;
    if (scan_decimal(&input, '.', &decimal) && decimal_get_digit_range(&decimal, &highest_power, &lowest_power) &&
        lowest_power < -scale) {
        buffer_add_byte(&digits, '0'); /* for a carry */
        for (int64_t power = highest_power; power >= -scale; power--)
            buffer_add_byte(&digits, (uint8_t)('0' + decimal_get_digit(&decimal, power)));
        bool has_carry = decimal_get_digit(&decimal, -(int64_t)scale - 1) >= 5;
        for (size_t i = digits.size; has_carry && i-- > 0;) {
            has_carry = digits.data[i] == '9';
            digits.data[i] = has_carry ? '0' : digits.data[i] + 1;
        }
        Decimal rounded = {scanner_from_bytes(digits.data, digits.size), scanner_from_bytes("", 0), -(int64_t)scale,
                           decimal.is_negative};
        Error ignored; /* the conversion of the unrounded value then fails too */
        (void)numeric_from_decimal(arena, &rounded, value, &ignored);
    }
    buffer_free(&text);
    buffer_free(&digits);
}

/* `value` counts microseconds. */
static void round_seconds(Arena *arena, Value *value, int32_t precision) {
    int64_t unit_us = SECOND, microseconds = load_int64(value->data), rounded;
    for (int32_t i = 0; i < precision && unit_us > 1; i++)
        unit_us /= 10;
    if (!value_get_infinity_sign(*value) &&
        !ckd_add(&rounded, microseconds, microseconds < 0 ? -unit_us / 2 : unit_us / 2))
        *value = value_from_int8(arena, rounded - rounded % unit_us);
}

void value_round(Arena *arena, Type *type, Value *value, Type to, const ParseOptions *parse_options) {
    bool has_modifier = to.modifier > 0;
    bool is_number = type_kind_is_integer(to.kind) || (to.kind == TYPE_NUMERIC && has_modifier);
    bool is_time = has_modifier && (to.kind == TYPE_TIMESTAMP || to.kind == TYPE_TIMESTAMPTZ || to.kind == TYPE_TIME);
    ParseOptions exact_options = *parse_options;
    exact_options.permits_rounding = false;
    Type unlimited = {.kind = is_number ? TYPE_NUMERIC : to.kind};
    Value converted;
    Error ignored;
    if ((!is_number && !is_time) ||
        !value_convert(arena, *type, *value, unlimited, &exact_options, &converted, &ignored))
        return;
    if (is_time)
        round_seconds(arena, &converted, to.modifier - 1);
    else
        round_numeric(arena, &converted, to.kind == TYPE_NUMERIC ? numeric_limits_from_typmod(to.modifier).scale : 0);
    *type = unlimited;
    *value = converted;
}
