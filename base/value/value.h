/* Typed values, and their comparison, formatting and conversion. A value is in PostgreSQL's binary format from the time
 * it is decoded, so writing it to the database is a copy. A value does not record its Type; callers pass both.
 * A value is "present" if its size is not negative. */
#pragma once

#include <assert.h>

#include "base/time/date_parse.h"
#include "base/value/type.h"

/* The negative sizes, which mark a value that is not present. */
constexpr int32_t SIZE_NULL = -1;
/* The source omitted an unchanged value: the key keeps its previous one. */
constexpr int32_t SIZE_UNCHANGED = -2;
/* The value could not be decoded, and `data` is the cause as a C string. This is an error only if the field is used. */
constexpr int32_t SIZE_INVALID = -3;
/* The record lacks the field: the key keeps its previous value, and a new key gets the default. */
constexpr int32_t SIZE_MISSING = -4;
/* A NULL that may represent an unchanged TOASTed value. */
constexpr int32_t SIZE_NULL_OR_UNCHANGED = -5;

typedef struct {
    const uint8_t *data; /* borrowed */
    int32_t size;        /* in bytes, or a SIZE_ constant */
} Value;

#define NULL_VALUE ((Value){nullptr, SIZE_NULL})
#define UNCHANGED_VALUE ((Value){nullptr, SIZE_UNCHANGED})

/* Whether the value depends on the key's previous value. */
static inline bool value_is_unresolved(Value value) {
    return value.size == SIZE_UNCHANGED || value.size == SIZE_MISSING || value.size == SIZE_NULL_OR_UNCHANGED;
}

static inline Value value_from_cstring(const char *text) {
    return (Value){(const uint8_t *)text, (int32_t)strlen(text)};
}

static inline Value value_from_int8(Arena *arena, int64_t number) {
    uint8_t *data = arena_alloc(arena, sizeof number);
    store_int64(data, number);
    return (Value){data, sizeof number};
}

/* `value` must be a present smallint, integer or bigint, or a type that is stored as one. */
static inline int64_t value_get_integer(Value value) {
    assert(value.size == 8 || value.size == 4 || value.size == 2);
    return value.size == 8 ? load_int64(value.data) : value.size == 4 ? load_int32(value.data) : load_int16(value.data);
}

static inline Value value_copy(Arena *arena, Value value) {
    return value.size < 0 ? value : (Value){arena_copy(arena, value.data, (size_t)value.size), value.size};
}

/* Appends the canonical form of a present value. Two forms are equal exactly if the values are semantically equal:
 * 1.230 equals 1.23, NaN equals NaN, -0 equals 0, and JSON ignores whitespace and key order. Integers of every width
 * become a bigint. Except for JSON and arrays, the form is itself a value of the type. */
void value_canonicalize(Buffer *out, Type type, Value value);
/* Compares semantically. Values that are not present are equal if they have the same size, other than SIZE_INVALID. */
bool value_equal(Type type, Value first, Value second);

/* Appends a present value as PostgreSQL prints it with DateStyle ISO in UTC. */
void value_format(Buffer *out, Type type, Value value);

/* Converts without loss, and checks the limits of `to`. A value that would be truncated, rounded or wrapped is an
 * ERROR_RECORD, whose message gives the cause but not the column; so is SIZE_INVALID. Other values that are not present
 * are returned unchanged. Text is parsed as `to`, and every type but TYPE_OPAQUE converts to text. `result` may borrow
 * from `value`. */
[[nodiscard]] bool value_convert(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options,
                                 Value *result, Error *error);

/* Converts a date, timestamp, epoch number or text to an instant. NULL and the infinities are an ERROR_RECORD. */
bool value_to_instant(Type type, Value value, const ParseOptions *parse_options, Instant *instant, Error *error);
