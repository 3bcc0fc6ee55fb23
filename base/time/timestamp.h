/* A timestamp as a source provides it, with or without a UTC offset, and its resolution in a time zone. */
#pragma once

#include "base/time/zone.h"

typedef struct {
    WideInstant local_time;
    int64_t offset_us; /* positive east of UTC */
    bool has_offset;
} ParsedTimestamp;

/* `number` counts ticks since 1970-01-01 UTC. Rounds down to a microsecond. */
ParsedTimestamp timestamp_from_epoch(int64_t number, int64_t ticks_per_second);
/* Interprets a timestamp that has no offset in `zone`. */
WideInstant timestamp_to_utc(const ParsedTimestamp *timestamp, const Zone *zone);
/* Converts a timestamp that has an offset to the local time of `zone`. */
WideInstant timestamp_to_local(const ParsedTimestamp *timestamp, const Zone *zone);
/* As timestamp_to_utc, but fails with ERROR_RECORD if the result is outside the range of Instant or of PostgreSQL. */
[[nodiscard]] bool timestamp_to_instant(const ParsedTimestamp *timestamp, const Zone *zone, Instant *instant,
                                        Error *error);
