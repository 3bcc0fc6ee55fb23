/* Private to base/: converts floating-point numbers to and from decimal text, using the C library's rounding.
 * `is_float4` selects real instead of double precision. */
#pragma once

#include "base/value/decimal.h"

/* Returns false if `decimal` is out of range, or has more significant digits than the type preserves. */
[[nodiscard]] bool float_from_decimal(const Decimal *decimal, bool is_float4, double *number);
/* Appends the shortest text that parses back to `number`, as PostgreSQL does. */
void float_print(Buffer *out, double number, bool is_float4);
/* Whether converting `number` to real preserves its shortest text. */
bool float_fits_float4(double number);
