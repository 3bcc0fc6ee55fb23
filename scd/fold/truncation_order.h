/* Orders a key's events against the truncations of its source table. steps_apply_truncations applies a truncation at
 * its time; this module handles the cases in which log positions contradict the times. */
#pragma once

#include "scd/fold/fold_state.h"

/* Whether the key's source table was truncated after `applied_time`, and within [`start_time`, `end_time`]. */
static inline bool truncation_order_has_truncation(const FoldState *fold, Instant applied_time, Instant start_time,
                                                   Instant end_time) {
    for (size_t i = 0; i < fold->options->truncation_count; i++) {
        const Truncation *truncation = &fold->options->truncations[i];
        if (truncation->time > applied_time && truncation->time >= start_time && truncation->time <= end_time &&
            fold_state_is_affected_by(fold, truncation))
            return true;
    }
    return false;
}

/* Returns `time`, raised to the time of any truncation that the change follows in the log. */
Instant truncation_order_raise_time(const FoldState *fold, const LogEvent *log, Instant time);
/* If the key is live and its newest event precedes `truncation` in the log but not in time, returns the time at which
 * to delete the key; otherwise INSTANT_NONE. The times may be equal, or ties may have moved the event forward. */
Instant truncation_order_get_delete_time(const FoldState *fold, const Truncation *truncation);
