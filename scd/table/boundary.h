/* Converts between boundaries (see scd/fold/options.h) and values of a date, timestamp or timestamptz column.
 * PostgreSQL's infinity is INSTANT_INFINITY. */
#pragma once

#include "base/value/value.h"

/* PostgreSQL's -infinity. */
constexpr Instant BOUNDARY_NEGATIVE_INFINITY = INSTANT_NONE + 1;

/* `value` must not be NULL. A value beyond the range of Instant gives INSTANT_INFINITY. */
Instant boundary_from_value(Type type, Value value);
/* The result borrows from `bytes`. */
Value boundary_to_value(Type type, Instant boundary, uint8_t bytes[8]);
/* Returns the text that PostgreSQL prints for that value. */
const char *boundary_format(Arena *arena, Type type, Instant boundary);
