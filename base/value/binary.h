/* Reads and builds scalar values in PostgreSQL's binary format, for base/ and codecs/. Every Value argument must be
 * present. Results are allocated in `arena`, and failures are ERROR_RECORD. */
#pragma once

#include "base/value/value.h"

constexpr uint8_t JSONB_VERSION = 1; /* the first byte of a jsonb value; JSON text follows */
constexpr int32_t UUID_BYTES = 16;

/* `cause` must outlive the value. */
static inline Value value_make_invalid(const char *cause) {
    return (Value){(const uint8_t *)cause, SIZE_INVALID};
}

static inline Value value_from_bytes(Bytes bytes) {
    return (Value){bytes.data, (int32_t)bytes.size};
}

static inline Value value_from_int4(Arena *arena, int32_t number) {
    uint8_t *data = arena_alloc(arena, sizeof number);
    store_int32(data, number);
    return (Value){data, sizeof number};
}

/* Removes the trailing spaces of a char(n). */
static inline Value value_trim_padding(Value value) {
    while (value.size && value.data[value.size - 1] == ' ')
        value.size--;
    return value;
}

/* `kind` is TYPE_JSON or TYPE_JSONB. */
static inline Bytes value_get_json_text(TypeKind kind, Value value) {
    size_t prefix_size = kind == TYPE_JSONB && value.size > 0;
    return (Bytes){prefix_size ? value.data + 1 : value.data, (size_t)value.size - prefix_size};
}

/* `value` is a real or a double precision. */
static inline double value_get_float(Value value) {
    if (value.size == 4) {
        int32_t bits = load_int32(value.data);
        float float4;
        memcpy(&float4, &bits, sizeof float4);
        return float4;
    }
    assert(value.size == 8);
    int64_t bits = load_int64(value.data);
    double float8;
    memcpy(&float8, &bits, sizeof float8);
    return float8;
}

/* Writes a real if `size` is 4, and a double precision if it is 8. */
static inline void store_float(uint8_t *destination, double number, size_t size) {
    union {
        float float4;
        double float8;
        int32_t float4_bits;
        int64_t float8_bits;
    } converted;
    if (size == 4) {
        converted.float4 = (float)number;
        store_int32(destination, converted.float4_bits);
    } else {
        converted.float8 = number;
        store_int64(destination, converted.float8_bits);
    }
}

/* For a date or a timestamp, returns 1 for infinity, -1 for -infinity, and 0 for a finite value. */
static inline int value_get_infinity_sign(Value value) {
    int64_t number = value_get_integer(value), max = value.size == 4 ? INT32_MAX : INT64_MAX;
    return (number == max) - (number == -max - 1);
}

/* `value` is a finite date or timestamp. */
static inline ParsedTimestamp value_get_timestamp(TypeKind kind, Value value) {
    WideInstant since_2000 = kind == TYPE_DATE ? (WideInstant)load_int32(value.data) * DAY : load_int64(value.data);
    return (ParsedTimestamp){.local_time = since_2000 + POSTGRES_EPOCH, .has_offset = kind == TYPE_TIMESTAMPTZ};
}

/* `kind` is an integer type or TYPE_BOOL. Fails if `number` is outside its range. */
[[nodiscard]] bool value_from_integer(Arena *arena, int64_t number, TypeKind kind, Value *result, Error *error);
/* `kind` is a date or timestamp type. Fails if the year is out of range, or if a date would lose a time of day. */
[[nodiscard]] bool value_from_timestamp(Arena *arena, const ParsedTimestamp *timestamp, TypeKind kind, const Zone *zone,
                                        Value *result, Error *error);
Value value_from_float(Arena *arena, double number, TypeKind kind);
/* `kind` is a date or timestamp type, and `sign` is 1 or -1. */
Value value_from_infinity(Arena *arena, int sign, TypeKind kind);
/* `kind` is TYPE_TIME or TYPE_TIMETZ. `offset_seconds` is positive east of UTC. */
Value value_from_time(Arena *arena, int64_t microseconds, int32_t offset_seconds, TypeKind kind);
Value value_from_interval(Arena *arena, int32_t months, int32_t days, int64_t microseconds);
/* Moves the contents of `buffer` into `arena`. Frees `buffer`, also if the value exceeds PostgreSQL's size limit. */
[[nodiscard]] bool value_from_buffer(Arena *arena, Buffer *buffer, Value *result, Error *error);
