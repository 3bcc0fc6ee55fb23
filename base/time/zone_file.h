/* Private to base/time/: reads one zone's file from the system's tzdata (TZif, RFC 8536). */
#pragma once

#include "base/time/zone.h"

/* A range of time with a constant UTC offset, in microseconds. It ends at the start of the next period. */
typedef struct {
    Instant start;
    int64_t offset;
} ZonePeriod;

struct Zone {
    const char *name;
    ZonePeriod *periods; /* sorted; the first starts at INSTANT_NONE, and adjacent periods have different offsets */
    size_t count;
};

/* Fills `zone->periods`, expanding the file's yearly rule to the end of `last_year`. Fails with ERROR_CONFIG. */
[[nodiscard]] bool zone_file_read(Arena *arena, const char *path, int64_t last_year, Zone *zone, Error *error);
