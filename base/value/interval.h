/* Private to base/: intervals as text. The binary format is microseconds (64 bits), days and months (32 bits each). */
#pragma once

#include "base/value/value.h"

/* Appends `value` in the IntervalStyle `postgres`, such as 1 year 2 days 03:00:00. */
void interval_print(Buffer *out, Value value);
/* Parses that style or ISO 8601, such as P1Y2DT3H. Returns false if `text` is invalid, inexact or out of range. */
[[nodiscard]] bool interval_parse(Arena *arena, Scanner text, Value *result);
