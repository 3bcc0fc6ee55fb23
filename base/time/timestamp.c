#include "base/time/timestamp.h"

#include <assert.h>

#include "base/time/calendar.h"

ParsedTimestamp timestamp_from_epoch(int64_t number, int64_t ticks_per_second) {
    assert(ticks_per_second > 0);
    if (ticks_per_second <= SECOND)
        return (ParsedTimestamp){.local_time = (WideInstant)number * (SECOND / ticks_per_second), .has_offset = true};
    int64_t ticks_per_microsecond = ticks_per_second / SECOND;
    return (ParsedTimestamp){.local_time = number / ticks_per_microsecond - (number % ticks_per_microsecond < 0),
                             .has_offset = true};
}

bool timestamp_to_instant(const ParsedTimestamp *timestamp, const Zone *zone, Instant *instant, Error *error) {
    WideInstant utc = timestamp_to_utc(timestamp, zone);
    if (utc < (WideInstant)FIRST_DAY * DAY || utc >= INSTANT_INFINITY)
        return fail(error, ERROR_RECORD, "the timestamp is outside the supported years, 4714 BC to 294247");
    *instant = (Instant)utc;
    return true;
}

WideInstant timestamp_to_utc(const ParsedTimestamp *timestamp, const Zone *zone) {
    return timestamp->local_time -
           (timestamp->has_offset ? timestamp->offset_us : zone_get_offset_at_local_time(zone, timestamp->local_time));
}

WideInstant timestamp_to_local(const ParsedTimestamp *timestamp, const Zone *zone) {
    if (!timestamp->has_offset)
        return timestamp->local_time;
    WideInstant instant = timestamp->local_time - timestamp->offset_us;
    return instant + zone_get_offset_at_instant(zone, instant);
}
