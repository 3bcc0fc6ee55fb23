#include "base/value/parse.h"

#include <math.h>
#include <stdckdint.h>

#include "base/core/text.h"
#include "base/time/date_parts.h"
#include "base/value/binary.h"
#include "base/value/float_text.h"
#include "base/value/interval.h"
#include "base/value/json_text.h"
#include "base/value/numeric.h"

static bool report_invalid_text(Scanner text, const char *cause, TypeKind kind, Error *error) {
    return fail(error, ERROR_RECORD, "\"%s\" %s %s",
                text_truncate_for_message(text.next, scanner_count_remaining(text)).text, cause,
                type_get_name((Type){.kind = kind}));
}

static bool parse_bool(Scanner text, Value *result) {
    static const char *const KEYWORDS[] = {"false", "true", "f", "t", "0", "1", "no", "yes", "n", "y", "off", "on"};
    static const uint8_t BOOLEANS[] = {0, 1};
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (scanner_equals_keyword(text, KEYWORDS[i])) {
            *result = (Value){&BOOLEANS[i % 2], 1};
            return true;
        }
    }
    return false;
}

/* Returns 1 for infinity, -1 for -infinity, and 0 for any other text. */
static int parse_infinity_sign(Scanner text) {
    int sign = scan_minus(&text) ? -1 : 1;
    return scan_keyword(&text, "inf") && (scanner_is_at_end(&text) || scanner_equals_keyword(text, "inity")) ? sign : 0;
}

static bool parse_integer(Arena *arena, Scanner text, TypeKind kind, const ParseOptions *parse_options, Value *result,
                          Error *error) {
    Scanner input = text;
    int sign = scan_minus(&input) ? -1 : 1;
    int64_t number = 0;
    if (scan_number(&input, 1, 18, &number) && scanner_is_at_end(&input))
        return value_from_integer(arena, sign * number, kind, result, error);
    Decimal decimal;
    int64_t highest_power, lowest_power;
    if (!decimal_parse(arena, text, parse_options->decimal_comma, &decimal, error))
        return false;
    decimal_get_digit_range(&decimal, &highest_power, &lowest_power);
    if (lowest_power < 0)
        return report_invalid_text(text, "has a fractional part, and cannot be converted to", kind, error);
    number = 0;
    for (int64_t power = highest_power; power >= 0; power--)
        if (ckd_mul(&number, number, 10) || ckd_add(&number, number, sign * decimal_get_digit(&decimal, power)))
            return report_invalid_text(text, "is out of range for", kind, error);
    return value_from_integer(arena, number, kind, result, error);
}

static bool parse_float_or_numeric(Arena *arena, Scanner text, TypeKind kind, const ParseOptions *parse_options,
                                   Value *result, Error *error) {
    int infinity_sign = parse_infinity_sign(text);
    if (infinity_sign || scanner_equals_keyword(text, "nan")) {
        NumericSign sign = !infinity_sign ? NUMERIC_NAN : infinity_sign > 0 ? NUMERIC_INFINITY : NUMERIC_MINUS_INFINITY;
        *result = kind == TYPE_NUMERIC
                      ? numeric_from_special(arena, sign)
                      : value_from_float(arena, infinity_sign ? copysign(INFINITY, infinity_sign) : NAN, kind);
        return true;
    }
    Decimal decimal;
    if (!decimal_parse(arena, text, parse_options->decimal_comma, &decimal, error))
        return false;
    if (kind == TYPE_NUMERIC)
        return numeric_from_decimal(arena, &decimal, result, error);
    double number;
    if (!float_from_decimal(&decimal, kind == TYPE_FLOAT4, &number))
        return report_invalid_text(text, "exceeds the precision or the range of", kind, error);
    *result = value_from_float(arena, number, kind);
    return true;
}

static bool is_epoch(Scanner text, const ParseOptions *parse_options) {
    Decimal number;
    return parse_options->epoch_per_second && scan_decimal(&text, '.', &number) && scanner_is_at_end(&text);
}

static bool parse_date_or_timestamp(Arena *arena, Scanner text, TypeKind kind, const ParseOptions *parse_options,
                                    Value *result, Error *error) {
    int infinity_sign = parse_infinity_sign(text);
    if (infinity_sign) {
        *result = value_from_infinity(arena, infinity_sign, kind);
        return true;
    }
    ParsedTimestamp timestamp;
    if (!timestamp_parse(text, parse_options, &timestamp, error))
        return false;
    /* A date such as 2020-01-31Z means that calendar day, regardless of `parse_options->zone`. */
    if (kind == TYPE_DATE && timestamp.has_offset && timestamp.local_time % DAY == 0 && !is_epoch(text, parse_options))
        timestamp.has_offset = false;
    return value_from_timestamp(arena, &timestamp, kind, parse_options->zone, result, error);
}

static bool parse_time(Arena *arena, Scanner text, TypeKind kind, const ParseOptions *parse_options, Value *result) {
    DateParts parts = {};
    int64_t microseconds;
    if (!scan_clock(&text, &parts) || !scanner_is_at_end(&text) || !date_parts_get_time_of_day(&parts, &microseconds))
        return false;
    /* A time cannot store an offset. A timetz needs an explicit one, because a zone's offset depends on the date. */
    if (kind == TYPE_TIME ? parts.offset_us != 0 : !parts.has_offset && parse_options->zone)
        return false;
    *result = value_from_time(arena, microseconds, (int32_t)(parts.offset_us / SECOND), kind);
    return true;
}

static bool scan_hex_byte(Scanner *input, uint8_t *byte) {
    int high = scan_hex_digit(input), low = scan_hex_digit(input);
    *byte = (uint8_t)(high * 16 + low);
    return high >= 0 && low >= 0;
}

static bool parse_bytea(Arena *arena, Scanner text, Value *result) {
    if (!scan_keyword(&text, "\\x"))
        return false;
    uint8_t *data = arena_alloc(arena, scanner_count_remaining(text) / 2 + 1);
    int32_t size = 0;
    while (!scanner_is_at_end(&text))
        if (!scan_hex_byte(&text, &data[size++]))
            return false;
    *result = (Value){data, size};
    return true;
}

static bool parse_uuid(Arena *arena, Scanner text, Value *result) {
    uint8_t *data = arena_alloc(arena, UUID_BYTES);
    bool has_braces = scan_char(&text, '{');
    for (int i = 0; i < UUID_BYTES; i++) {
        if (i && i % 2 == 0)
            scan_char(&text, '-');
        if (!scan_hex_byte(&text, &data[i]))
            return false;
    }
    *result = (Value){data, UUID_BYTES};
    return has_braces == scan_char(&text, '}') && scanner_is_at_end(&text);
}

static bool parse_bits(Arena *arena, Scanner text, Value *result) {
    size_t count = scanner_count_remaining(text), size = 4 + (count + 7) / 8;
    uint8_t *data = arena_array(arena, uint8_t, size);
    store_int32(data, (int32_t)count);
    for (size_t i = 0; i < count; i++) {
        if (scan_char(&text, '1'))
            data[4 + i / 8] |= (uint8_t)(0x80 >> i % 8);
        else if (!scan_char(&text, '0'))
            return false;
    }
    *result = (Value){data, (int32_t)size};
    return true;
}

static bool parse_json(Arena *arena, Value text, TypeKind kind, Value *result, Error *error) {
    if (!json_text_check((Bytes){text.data, (size_t)text.size}, kind == TYPE_JSONB, error))
        return false;
    *result = text;
    if (kind == TYPE_JSONB) {
        uint8_t *data = arena_alloc(arena, (size_t)text.size + 1);
        data[0] = JSONB_VERSION;
        memcpy(data + 1, text.data, (size_t)text.size);
        *result = (Value){data, text.size + 1};
    }
    return true;
}

static bool report_invalid_syntax(Scanner text, TypeKind kind, const char *example, Error *error) {
    report_invalid_text(text, "is not a valid", kind, error);
    return fail_with_hint(error, "Write it as %s.", example);
}

bool value_from_text(Arena *arena, Value text, TypeKind kind, const ParseOptions *parse_options, Value *result,
                     Error *error) {
    Scanner input = scanner_trim(scanner_from_bytes(text.data, (size_t)text.size));
    switch (kind) {
    case TYPE_BOOL:
        return parse_bool(input, result) ||
               report_invalid_syntax(input, kind, "true or false, t or f, yes or no, y or n, 1 or 0", error);
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
        return parse_integer(arena, input, kind, parse_options, result, error);
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
    case TYPE_NUMERIC:
        return parse_float_or_numeric(arena, input, kind, parse_options, result, error);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return parse_date_or_timestamp(arena, input, kind, parse_options, result, error);
    case TYPE_TIME:
    case TYPE_TIMETZ:
        return parse_time(arena, input, kind, parse_options, result) ||
               report_invalid_syntax(input, kind, kind == TYPE_TIME ? "13:30:00" : "13:30:00+01", error);
    case TYPE_INTERVAL:
        return interval_parse(arena, input, result) ||
               report_invalid_syntax(input, kind, "1 year 2 days 03:00:00 or P1Y2DT3H", error);
    case TYPE_BYTEA:
        return parse_bytea(arena, input, result) ||
               report_invalid_syntax(input, kind, "\\x and two hex digits for each byte", error);
    case TYPE_UUID:
        return parse_uuid(arena, input, result) ||
               report_invalid_syntax(input, kind, "32 hex digits, with or without hyphens", error);
    case TYPE_VARBIT:
        return parse_bits(arena, input, result) || report_invalid_syntax(input, kind, "the digits 0 and 1", error);
    case TYPE_JSON:
    case TYPE_JSONB:
        return parse_json(arena, text, kind, result, error);
    default:
        *result = text;
        return true;
    }
}
