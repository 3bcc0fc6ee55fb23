/* Private to base/: the conversion of ParseOptions.permits_rounding. */
#pragma once

#include "base/value/value.h"

/* Rounds the present scalar `value` to the scale of `to`, as a cast in PostgreSQL does, and sets `type` to the type of
 * the result. Leaves both unchanged if `to` has no scale, or if the value does not convert to its kind. */
void value_round(Arena *arena, Type *type, Value *value, Type to, const ParseOptions *parse_options);
