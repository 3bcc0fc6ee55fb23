/* Converts Avro's and Debezium's dates, times and intervals to PostgreSQL's binary format. A value that is out of range
 * is returned as SIZE_INVALID. */
#pragma once

#include "codecs/avro/cursor.h"

#include <stdckdint.h>

/* `ticks_per_second` is 10^3, 10^6 or 10^9. Rounds towards negative infinity. Returns false on overflow. */
static inline bool ticks_to_microseconds(int64_t ticks, int64_t ticks_per_second, int64_t *microseconds) {
    assert(ticks_per_second == 1000 || ticks_per_second == SECOND || ticks_per_second == 1000 * SECOND);
    if (ticks_per_second <= SECOND)
        return !ckd_mul(microseconds, ticks, ticks_per_second == SECOND ? 1 : MILLISECOND);
    *microseconds = ticks / 1000 - (ticks % 1000 < 0);
    return true;
}

/* The `decode_kind` of `node` is DECODE_DATE, DECODE_TIME, DECODE_TIMESTAMP or DECODE_ELAPSED. */
Value temporal_from_number(Arena *arena, const AvroNode *node, int64_t number);
Value temporal_from_duration(Arena *arena, const uint8_t duration[12]);
/* Parses Java's ISO 8601 format, and truncates to microseconds. `text` must be valid UTF-8. */
Value temporal_from_text(Arena *arena, TypeKind kind, Bytes text);

/* Returns the slots for temporal_read_structured, or nullptr if `record` has a field that is not a known date or time
 * part. */
const int8_t *temporal_compile_projection(Arena *arena, const AvroNode *record);
Value temporal_read_structured(Arena *arena, AvroCursor *cursor, const AvroNode *node);
