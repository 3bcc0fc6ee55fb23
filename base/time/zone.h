/* Time zones from the system's tzdata, which PostgreSQL also reads. A Zone is immutable, so threads can share it.
 * nullptr is a valid zone, and means UTC. */
#pragma once

#include "base/time/instant.h"

typedef struct Zone Zone;

/* Loads the zone with the IANA `name`, ignoring case, into `arena`. Sets `zone` to nullptr for UTC and its aliases.
 * Fails with ERROR_CONFIG. */
[[nodiscard]] bool zone_open(Arena *arena, const char *name, const Zone **zone, Error *error);
const char *zone_name(const Zone *zone);

/* These return the UTC offset in microseconds, positive east of UTC. A local time that a transition skips or repeats is
 * resolved as in PostgreSQL. */
int64_t zone_get_offset_at_instant(const Zone *zone, WideInstant instant);
int64_t zone_get_offset_at_local_time(const Zone *zone, WideInstant local_time);

/* These apply the offsets above, and leave INSTANT_NONE and INSTANT_INFINITY unchanged. */
Instant zone_to_local(const Zone *zone, Instant instant);
Instant zone_from_local(const Zone *zone, Instant local_time);

/* Whether the zone's UTC offset changes within three hours of `instant`, so that local time may not be monotonic. */
bool zone_is_near_transition(const Zone *zone, Instant instant);
/* If the local time of `instant` also occurred earlier, returns the end of the repeated period. Otherwise returns
 * INSTANT_NONE. */
Instant zone_get_repeated_period_end(const Zone *zone, Instant instant);
