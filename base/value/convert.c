/* Implements value_convert and value_to_instant: lossless conversion between types. */
#include <math.h>

#include "base/value/array.h"
#include "base/value/binary.h"
#include "base/value/float_text.h"
#include "base/value/numeric.h"
#include "base/value/parse.h"
#include "base/value/rounding.h"
#include "base/value/typmod.h"

static bool convert_to_text(Arena *arena, Type from, Value value, Value *result, Error *error) {
    if (!from.is_array && (type_kind_is_text(from.kind) || from.kind == TYPE_JSON || from.kind == TYPE_XML)) {
        *result = from.kind == TYPE_CHAR ? value_trim_padding(value) : value;
        return true;
    }
    Buffer text = {};
    value_format(&text, from, value);
    return value_from_buffer(arena, &text, result, error);
}

static bool is_scalar_number(Type type) {
    return !type.is_array && type_kind_is_number(type.kind);
}

static bool report_unsupported_conversion(Type from, Type to, Error *error) {
    return fail(error, ERROR_RECORD, "cannot convert %s to %s",
                from.kind == TYPE_OPAQUE ? "a type that only PostgreSQL can parse" : type_get_name(from),
                type_get_name(to));
}

/* Parses a number such as 20240105 with `date_format`. Restores the leading zero that a format such as DDMMYYYY can
 * lose. */
static bool parse_formatted_number(Type type, Value value, const ParseOptions *parse_options,
                                   ParsedTimestamp *timestamp, Error *error) {
    Buffer text = {};
    buffer_add_byte(&text, '0');
    value_format(&text, type, value);
    size_t format_digit_count = 0;
    for (const char *next = parse_options->date_format; *next; next++)
        format_digit_count += ascii_is_letter(*next);
    size_t start = text.size == format_digit_count ? 0 : 1;
    bool is_parsed =
        timestamp_parse(scanner_from_bytes(text.data + start, text.size - start), parse_options, timestamp, error);
    buffer_free(&text);
    return is_parsed;
}

static bool convert_number_to_timestamp(Type type, Value value, const ParseOptions *parse_options,
                                        ParsedTimestamp *timestamp, Error *error) {
    if (!parse_options->epoch_per_second && parse_options->date_format)
        return parse_formatted_number(type, value, parse_options, timestamp, error);
    if (!parse_options->epoch_per_second) {
        error_set(error, ERROR_RECORD, "cannot convert a number (%s) to a timestamp without a unit",
                  type_get_name(type));
        return fail_with_hint(error, "For an epoch number, set the unit: seconds, milliseconds, microseconds or "
                                     "nanoseconds. For a number such as 20240105, set `date_format: YYYYMMDD`.");
    }
    if (type_is_integer(type)) {
        *timestamp = timestamp_from_epoch(value_get_integer(value), parse_options->epoch_per_second);
        return true;
    }
    Buffer text = {};
    if (type.kind == TYPE_NUMERIC)
        numeric_print(&text, value);
    else
        buffer_printf(&text, "%.6f", value_get_float(value));
    ParseOptions epoch_options = {.epoch_per_second = parse_options->epoch_per_second};
    bool is_parsed = timestamp_parse(scanner_from_bytes(text.data, text.size), &epoch_options, timestamp, error);
    buffer_free(&text);
    return is_parsed;
}

static bool convert_to_date_or_timestamp(Arena *arena, Type from, Value value, Type to,
                                         const ParseOptions *parse_options, Value *result, Error *error) {
    ParsedTimestamp timestamp;
    if (is_scalar_number(from)) {
        if (!convert_number_to_timestamp(from, value, parse_options, &timestamp, error))
            return false;
    } else if (!type_is_date_or_timestamp(from)) {
        return report_unsupported_conversion(from, to, error);
    } else if (value_get_infinity_sign(value)) {
        *result = value_from_infinity(arena, value_get_infinity_sign(value), to.kind);
        return true;
    } else {
        timestamp = value_get_timestamp(from.kind, value);
    }
    return value_from_timestamp(arena, &timestamp, to.kind, parse_options->zone, result, error);
}

static bool convert_via_text(Arena *arena, Type from, Value value, TypeKind to, Value *result, Error *error) {
    static const ParseOptions DEFAULT_OPTIONS = {};
    return convert_to_text(arena, from, value, &value, error) &&
           value_from_text(arena, value, to, &DEFAULT_OPTIONS, result, error);
}

/* `to` is a number or a boolean. Conversions without an exact shortcut go through text. */
static bool convert_number(Arena *arena, Type from, Value value, Type to, Value *result, Error *error) {
    /* value_from_integer also builds booleans. */
    bool is_integer_target = type_is_integer(to) || to.kind == TYPE_BOOL;
    if (type_is_integer(from)) {
        int64_t number = value_get_integer(value), max_exact_integer = INT64_C(1) << (to.kind == TYPE_FLOAT4 ? 24 : 53);
        if (is_integer_target)
            return value_from_integer(arena, number, to.kind, result, error);
        if (to.kind == TYPE_NUMERIC || (number >= -max_exact_integer && number <= max_exact_integer)) {
            *result = to.kind == TYPE_NUMERIC ? numeric_from_integer(arena, number)
                                              : value_from_float(arena, (double)number, to.kind);
            return true;
        }
    } else if (type_kind_is_float(from.kind)) {
        double number = value_get_float(value);
        if (to.kind == TYPE_FLOAT4 && !float_fits_float4(number))
            return fail(error, ERROR_RECORD, "%.17g exceeds the precision or the range of real", number);
        if (type_kind_is_float(to.kind)) {
            *result = value_from_float(arena, number, to.kind);
            return true;
        }
        if (is_integer_target && number == trunc(number) && number >= -0x1p63 && number < 0x1p63)
            return value_from_integer(arena, (int64_t)number, to.kind, result, error);
    }
    if (to.kind == TYPE_BOOL)
        return convert_via_text(arena, from, value, TYPE_INT8, &value, error) &&
               value_from_integer(arena, value_get_integer(value), TYPE_BOOL, result, error);
    return convert_via_text(arena, from, value, to.kind, result, error);
}

/* The formats of `from` and `to` differ, and `to` is not an array. */
static bool convert_kind(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options,
                         Value *result, Error *error) {
    if (!from.is_array && from.kind == TYPE_TEXT)
        return value_from_text(arena, value, to.kind, parse_options, result, error);
    if (type_kind_is_text(to.kind) || to.kind == TYPE_OPAQUE)
        return convert_to_text(arena, from, value, result, error);
    if (from.is_array)
        return report_unsupported_conversion(from, to, error);
    if (from.kind == TYPE_CHAR)
        return value_from_text(arena, value_trim_padding(value), to.kind, parse_options, result, error);
    if (type_is_date_or_timestamp(to))
        return convert_to_date_or_timestamp(arena, from, value, to, parse_options, result, error);
    if (is_scalar_number(from) && (is_scalar_number(to) || to.kind == TYPE_BOOL))
        return convert_number(arena, from, value, to, result, error);
    if (from.kind == TYPE_BOOL && is_scalar_number(to))
        return convert_number(arena, (Type){.kind = TYPE_INT8}, value_from_int8(arena, value.data[0] != 0), to, result,
                              error);
    if ((type_kind_is_json(from.kind) && type_kind_is_json(to.kind)) ||
        (from.kind == TYPE_TIME && to.kind == TYPE_INTERVAL))
        return convert_via_text(arena, from, value, to.kind, result, error);
    return report_unsupported_conversion(from, to, error);
}

static bool convert_to_array(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options,
                             Value *result, Error *error) {
    if (!from.is_array) {
        if (!type_kind_is_text(from.kind))
            return report_unsupported_conversion(from, to, error);
        if (!value_array_parse(arena, value, &value, error))
            return false;
        from = (Type){.kind = TYPE_TEXT, .is_array = true};
    }
    return value_array_convert(arena, from, value, to, parse_options, result, error);
}

static bool report_invalid_value(Value value, Error *error) {
    return fail(error, ERROR_RECORD, "%s", (const char *)value.data);
}

bool value_convert(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options, Value *result,
                   Error *error) {
    if (value.size == SIZE_INVALID)
        return report_invalid_value(value, error);
    if (value.size < 0 || (type_has_same_format(from, to) && !type_has_limits(to))) {
        *result = value;
        return true;
    }
    if (from.kind == TYPE_OPAQUE)
        return report_unsupported_conversion(from, to, error);
    to.is_array = to.is_array && to.kind != TYPE_OPAQUE;
    if (to.is_array)
        return convert_to_array(arena, from, value, to, parse_options, result, error);
    if (parse_options->permits_rounding)
        value_round(arena, &from, &value, to, parse_options);
    if (type_has_same_format(from, to))
        *result = value;
    else if (!convert_kind(arena, from, value, to, parse_options, result, error))
        return false;
    return !type_has_limits(to) || value_apply_typmod(arena, to, result, error);
}

bool value_to_instant(Type type, Value value, const ParseOptions *parse_options, Instant *instant, Error *error) {
    if (value.size == SIZE_INVALID)
        return report_invalid_value(value, error);
    if (value.size < 0)
        return fail(error, ERROR_RECORD, "the time is missing");
    ParsedTimestamp timestamp;
    if (type_is_date_or_timestamp(type)) {
        if (value_get_infinity_sign(value))
            return fail(error, ERROR_RECORD, "%sinfinity is not a finite timestamp",
                        value_get_infinity_sign(value) < 0 ? "-" : "");
        timestamp = value_get_timestamp(type.kind, value);
    } else if (!type.is_array && type_kind_is_text(type.kind)) {
        return instant_parse((const char *)value.data, (size_t)value.size, parse_options, instant, error);
    } else if (!is_scalar_number(type)) {
        return report_unsupported_conversion(type, (Type){.kind = TYPE_TIMESTAMPTZ}, error);
    } else if (!convert_number_to_timestamp(type, value, parse_options, &timestamp, error)) {
        return false;
    }
    return timestamp_to_instant(&timestamp, parse_options->zone, instant, error);
}
