#include "base/value/binary.h"

#include <inttypes.h>

#include "base/time/calendar.h"

constexpr size_t MAX_VALUE_BYTES = (1 << 30) - 5;

Value value_from_time(Arena *arena, int64_t microseconds, int32_t offset_seconds, TypeKind kind) {
    assert(kind == TYPE_TIME || kind == TYPE_TIMETZ);
    uint8_t *data = arena_alloc(arena, 12);
    store_int64(data, microseconds);
    store_int32(data + 8, -offset_seconds); /* PostgreSQL counts west of UTC */
    return (Value){data, kind == TYPE_TIME ? 8 : 12};
}

Value value_from_interval(Arena *arena, int32_t months, int32_t days, int64_t microseconds) {
    uint8_t *data = arena_alloc(arena, 16);
    store_int64(data, microseconds);
    store_int32(data + 8, days);
    store_int32(data + 12, months);
    return (Value){data, 16};
}

/* Returns the low `size` bytes of `number`, in big-endian order. */
static Value encode_integer(Arena *arena, int64_t number, int32_t size) {
    return (Value){value_from_int8(arena, number).data + 8 - size, size};
}

bool value_from_integer(Arena *arena, int64_t number, TypeKind kind, Value *result, Error *error) {
    assert(kind == TYPE_BOOL || type_kind_is_integer(kind));
    bool is_in_range = kind == TYPE_BOOL   ? number == 0 || number == 1
                       : kind == TYPE_INT2 ? number == (int16_t)number
                                           : kind == TYPE_INT8 || number == (int32_t)number;
    if (!is_in_range)
        return fail(error, ERROR_RECORD, "%" PRId64 " is out of range for %s", number,
                    type_get_name((Type){.kind = kind}));
    *result = encode_integer(arena, number, kind == TYPE_BOOL ? 1 : kind == TYPE_INT2 ? 2 : kind == TYPE_INT4 ? 4 : 8);
    return true;
}

Value value_from_float(Arena *arena, double number, TypeKind kind) {
    assert(type_kind_is_float(kind));
    size_t size = kind == TYPE_FLOAT4 ? 4 : 8;
    uint8_t *data = arena_alloc(arena, size);
    store_float(data, number, size);
    return (Value){data, (int32_t)size};
}

Value value_from_infinity(Arena *arena, int sign, TypeKind kind) {
    if (kind == TYPE_DATE)
        return encode_integer(arena, sign > 0 ? INT32_MAX : INT32_MIN, 4);
    return encode_integer(arena, sign > 0 ? INT64_MAX : INT64_MIN, 8);
}

bool value_from_timestamp(Arena *arena, const ParsedTimestamp *timestamp, TypeKind kind, const Zone *zone,
                          Value *result, Error *error) {
    WideInstant time =
        kind == TYPE_TIMESTAMPTZ ? timestamp_to_utc(timestamp, zone) : timestamp_to_local(timestamp, zone);
    bool is_in_range = kind == TYPE_DATE
                           ? time >= (WideInstant)FIRST_DAY * DAY && time < (WideInstant)DATE_END_DAY * DAY
                           : calendar_is_in_timestamp_range(time);
    if (!is_in_range)
        return fail(error, ERROR_RECORD, "the year is out of range for %s", type_get_name((Type){.kind = kind}));
    time -= POSTGRES_EPOCH;
    if (kind != TYPE_DATE) {
        *result = value_from_int8(arena, (int64_t)time);
        return true;
    }
    int64_t days = (int64_t)(time / DAY);
    if ((WideInstant)days * DAY != time) {
        ShortString formatted = {};
        calendar_print_timestamp(formatted.text, time + POSTGRES_EPOCH, "");
        return fail(error, ERROR_RECORD, "%s has a time of day, which the type date cannot store", formatted.text);
    }
    *result = encode_integer(arena, days, 4);
    return true;
}

bool value_from_buffer(Arena *arena, Buffer *buffer, Value *result, Error *error) {
    bool is_in_range = buffer->size <= MAX_VALUE_BYTES;
    if (is_in_range)
        *result = (Value){arena_copy(arena, buffer->data, buffer->size), (int32_t)buffer->size};
    buffer_free(buffer);
    return is_in_range || fail(error, ERROR_RECORD, "the value exceeds PostgreSQL's limit of 1 GB");
}
