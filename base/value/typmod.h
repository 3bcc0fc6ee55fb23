/* Private to base/: enforces a column's type modifier, such as the length of varchar(10). PostgreSQL would silently
 * round or truncate many of the values that are rejected here. */
#pragma once

#include "base/value/value.h"

/* Checks a present scalar against `type`, and may replace it with an equal value. Fails with ERROR_RECORD. */
[[nodiscard]] bool value_apply_typmod(Arena *arena, Type type, Value *value, Error *error);
