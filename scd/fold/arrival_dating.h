/* Chooses the time at which an event applies when events are applied in order of arrival. Their own times need not
 * increase, but version boundaries must. */
#pragma once

#include "scd/fold/fold_state.h"

/* Each tie moves a key's event forward by 1 µs. Ties do not explain a difference larger than this. */
constexpr int64_t MAX_TIE_DRIFT_US = MILLISECOND;

/* Returns the event's time, or a substitute for a tombstone, a row of a full snapshot, or a change that follows a
 * truncation in the log but not in time. */
Instant arrival_dating_get_event_time(const FoldState *fold, const Event *event);
/* Returns `time`, raised to 1 µs after the last version boundary if it is not later, so that boundaries are monotonic.
 * Events of one source transaction share a boundary; `transaction` is 0 if unknown. */
Instant arrival_dating_make_monotonic(const FoldState *fold, uint64_t transaction, Instant time);

/* A tombstone becomes an ordinary delete, because `time` is already its effective time. */
static inline HistoryEvent arrival_dating_make_entry(Event *event, Instant time) {
    bool is_delete = event_is_delete(event);
    return (HistoryEvent){.kind = is_delete ? HISTORY_DELETE : HISTORY_UPSERT,
                          .time = time,
                          .message_time = time,
                          .values = is_delete ? nullptr : event->values,
                          .event = event};
}
