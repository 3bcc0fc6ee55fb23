#include "base/value/typmod.h"

#include "base/value/binary.h"
#include "base/value/numeric.h"

static bool check_text_length(Type type, Value *value, Error *error) {
    int32_t max_length = type.modifier - 4, length = 0;
    if (value->size <= max_length)
        return true;
    if (type.kind == TYPE_CHAR)
        *value = value_trim_padding(*value);
    for (int32_t i = 0; i < value->size; i++)
        length += (value->data[i] & 0xC0) != 0x80;
    return length <= max_length || fail(error, ERROR_RECORD, "the text has %d characters, too many for %s(%d)", length,
                                        type.kind == TYPE_CHAR ? "char" : "varchar", max_length);
}

static bool check_fractional_seconds(Type type, int32_t precision, Value value, Error *error) {
    static const int64_t UNIT_US_BY_PRECISION[] = {1000000, 100000, 10000, 1000, 100, 10};
    if (precision >= (int32_t)COUNT_OF(UNIT_US_BY_PRECISION) ||
        load_int64(value.data) % UNIT_US_BY_PRECISION[precision] == 0)
        return true;
    return fail(error, ERROR_RECORD, "the seconds have more decimal places than %s(%d) stores", type_get_name(type),
                precision);
}

static bool check_time_range(Value value, Error *error) {
    if (load_int64(value.data) >= 0 && load_int64(value.data) <= DAY)
        return true;
    error_set(error, ERROR_RECORD, "the value is negative or above 24 hours, which is outside the range of time");
    return fail_with_hint(error, "Alter the column to the type interval.");
}

/* The upper 16 bits of the modifier have one bit for each declared field. PostgreSQL would truncate smaller units. */
static bool check_interval_fields(Type type, Value value, Error *error) {
    constexpr int32_t HAS_MONTH = 1 << 1;
    constexpr int32_t HAS_DAY = 1 << 3;
    constexpr int32_t HAS_HOUR = 1 << 10;
    constexpr int32_t HAS_MINUTE = 1 << 11;
    constexpr int32_t HAS_SECOND = 1 << 12;
    int32_t fields = type.modifier >> 16;
    if (fields & HAS_SECOND)
        return check_fractional_seconds(type, type.modifier & 0xFFFF, value, error);
    int64_t microseconds = load_int64(value.data);
    bool is_exact;
    if (fields & (HAS_HOUR | HAS_MINUTE))
        is_exact = microseconds % (fields & HAS_MINUTE ? MINUTE : HOUR) == 0;
    else if (fields & HAS_DAY)
        is_exact = microseconds == 0;
    else
        is_exact = microseconds == 0 && load_int32(value.data + 8) == 0 &&
                   (fields & HAS_MONTH || load_int32(value.data + 12) % 12 == 0);
    return is_exact || fail(error, ERROR_RECORD, "the interval has smaller units than its column stores");
}

bool value_apply_typmod(Arena *arena, Type type, Value *value, Error *error) {
    assert(!type.is_array && value->size >= 0);
    switch (type.kind) {
    case TYPE_TEXT:
    case TYPE_CHAR:
        return check_text_length(type, value, error);
    case TYPE_NUMERIC:
        return numeric_apply_typmod(arena, type.modifier, value, error);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return value_get_infinity_sign(*value) || check_fractional_seconds(type, type.modifier - 1, *value, error);
    case TYPE_TIME:
        return check_time_range(*value, error) &&
               (type.modifier <= 0 || check_fractional_seconds(type, type.modifier - 1, *value, error));
    case TYPE_TIMETZ:
        return check_fractional_seconds(type, type.modifier - 1, *value, error);
    case TYPE_INTERVAL:
        return check_interval_fields(type, *value, error);
    case TYPE_VARBIT:
        return load_int32(value->data) <= type.modifier ||
               fail(error, ERROR_RECORD, "the value has %d bits, and the limit is %d", load_int32(value->data),
                    type.modifier);
    default:
        return true;
    }
}
