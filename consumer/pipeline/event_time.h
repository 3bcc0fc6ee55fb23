/* Determines the time of an event: from the log, from the `updated_at` field, or from the message timestamp. */
#pragma once

#include "consumer/pipeline/schema_binding.h"

/* A source time may be this far ahead of its message's timestamp, because they come from different clocks. */
constexpr int64_t MAX_CLOCK_SKEW_US = 5 * MINUTE;

/* Returns the upper bound on the time of a change: its message's timestamp or, for a file or query, the run's start.
 * `--as-of` can set the timestamp of the latter before the run. */
Instant event_time_get_read_time(const Session *session, const Message *message);
/* Returns the source time of a log's change, or its message's timestamp if that time is missing or in the future. */
Instant event_time_from_log(const Session *session, const Message *message, const Change *change);
/* Sets `event->time` and the members that depend on it. Converts an undated EVENT_DELETE to an EVENT_TOMBSTONE. Fails
 * with ERROR_RECORD. `binding` is nullptr if the change has no row. */
[[nodiscard]] bool event_time_assign(const Session *session, const SchemaBinding *binding, const Change *change,
                                     Event *event, Error *error);
/* Sets `event->dates` to the values of the variables after the first, in `arena`. Fails with ERROR_RECORD. */
[[nodiscard]] bool event_time_read_variables(const Session *session, Arena *arena, const SchemaBinding *binding,
                                             const Change *change, Event *event, Error *error);
