/* In time order, two kinds of events are applied later than their own date, because that date does not order them: a
 * local time in the hour that repeats when clocks go back, and a query's row that changed without a newer date. */
#pragma once

#include "scd/fold/fold_state.h"

static inline bool redating_may_apply(const Event *event) {
    return event->kind != EVENT_REJECT_MARKER && event->kind != EVENT_TOMBSTONE && !event->is_replayed &&
           (event->may_be_reread || event->repeated_period_end != INSTANT_NONE);
}

/* Call in a rebuild, for a new entry that is not after `newest_time`, the time of the key's newest entry. Returns the
 * outcome if the event is to be dropped. Otherwise sets `entry->time` and `entry->delay`, and returns OUTCOME_NONE. */
[[nodiscard]] Outcome redating_adjust_entry(const FoldState *fold, HistoryEvent *entry, Instant newest_time);
