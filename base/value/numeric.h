/* PostgreSQL's numeric type. Its binary format is four 16-bit integers (digit count, weight, sign,
 * scale), followed by the base-10000 digits. */
#pragma once

#include "base/value/decimal.h"
#include "base/value/value.h"

typedef enum {
    NUMERIC_POSITIVE = 0,
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_NAN = 0xC000,
    NUMERIC_INFINITY = 0xD000,
    NUMERIC_MINUS_INFINITY = 0xF000,
} NumericSign;

typedef struct {
    int32_t precision, scale;
} NumericLimits;

/* The scale is stored as an 11-bit signed integer. */
static inline NumericLimits numeric_limits_from_typmod(int32_t modifier) {
    return (NumericLimits){(modifier - 4) >> 16, (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400};
}

bool numeric_can_hold(const Decimal *decimal);
[[nodiscard]] bool numeric_from_decimal(Arena *arena, const Decimal *decimal, Value *result, Error *error);
/* Builds `unscaled` times 10^-scale. `unscaled` is a big-endian two's complement integer of any size. */
[[nodiscard]] bool value_from_decimal(Arena *arena, Bytes unscaled, int32_t scale, Value *result, Error *error);
Value numeric_from_integer(Arena *arena, int64_t number);
/* For NaN and the infinities. */
Value numeric_from_special(Arena *arena, NumericSign sign);
/* Checks `value` against the precision and scale in `modifier`, and sets its display scale. Never rounds. */
[[nodiscard]] bool numeric_apply_typmod(Arena *arena, int32_t modifier, Value *value, Error *error);
void numeric_canonicalize(Buffer *out, Value value);
bool numeric_equal(Value first, Value second);
void numeric_print(Buffer *out, Value value);
