#include "scd/table/boundary.h"

#include <stdckdint.h>

Instant boundary_from_value(Type type, Value value) {
    int64_t count = value_get_integer(value);
    if (count == (type.kind == TYPE_DATE ? INT32_MAX : INT64_MAX))
        return INSTANT_INFINITY;
    if (count == (type.kind == TYPE_DATE ? INT32_MIN : INT64_MIN))
        return BOUNDARY_NEGATIVE_INFINITY;
    Instant boundary;
    bool has_overflowed =
        ckd_mul(&boundary, count, type.kind == TYPE_DATE ? DAY : 1) || ckd_add(&boundary, boundary, POSTGRES_EPOCH);
    return has_overflowed ? INSTANT_INFINITY : boundary;
}

Value boundary_to_value(Type type, Instant boundary, uint8_t bytes[8]) {
    bool is_negative_infinity = boundary <= BOUNDARY_NEGATIVE_INFINITY, is_infinity = boundary == INSTANT_INFINITY;
    if (type.kind != TYPE_DATE) {
        store_int64(bytes, is_negative_infinity ? INT64_MIN : is_infinity ? INT64_MAX : boundary - POSTGRES_EPOCH);
        return (Value){bytes, 8};
    }
    store_int32(bytes, is_negative_infinity ? INT32_MIN
                       : is_infinity        ? INT32_MAX
                                            : (int32_t)((instant_floor(boundary, DAY) - POSTGRES_EPOCH) / DAY));
    return (Value){bytes, 4};
}

const char *boundary_format(Arena *arena, Type type, Instant boundary) {
    uint8_t bytes[8];
    Buffer text = {};
    value_format(&text, type, boundary_to_value(type, boundary, bytes));
    const char *copy = arena_strndup(arena, text.data, text.size);
    buffer_free(&text);
    return copy;
}
