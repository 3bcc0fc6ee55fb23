#include "scd/fold/truncation_order.h"

/* Compares like log_position_compare. Returns 0 also if the truncation is unrelated to the key or to `position`. */
static int compare_with_truncation(const FoldState *fold, const LogPosition *position, const Truncation *truncation) {
    bool is_related =
        fold_state_is_affected_by(fold, truncation) && log_position_is_comparable(position, &truncation->position);
    return is_related ? log_position_compare(position, &truncation->position) : 0;
}

Instant truncation_order_raise_time(const FoldState *fold, const LogEvent *log, Instant time) {
    for (size_t i = 0; i < fold->options->truncation_count; i++) {
        const Truncation *truncation = &fold->options->truncations[i];
        if (time < truncation->time && log->message_time >= truncation->time &&
            compare_with_truncation(fold, &log->position, truncation) > 0)
            time = truncation->time;
    }
    return time;
}

Instant truncation_order_get_delete_time(const FoldState *fold, const Truncation *truncation) {
    const LogState *state = fold_state_get_log_state(fold);
    Instant newest_time = fold->metadata.max_event_time;
    if (!state->cursor_count || state->cursors->is_superseded || !version_is_live(timeline_get_last(&fold->timeline)))
        return INSTANT_NONE;
    const LogPosition *position = &state->cursors->position;
    bool is_ordered_by_time = truncation->time > newest_time || state->max_source_time > truncation->max_preceding_time;
    if (is_ordered_by_time || compare_with_truncation(fold, position, truncation) >= 0)
        return INSTANT_NONE;
    /* MySQL and Oracle commit before a truncation, so the last version was visible and must not become empty. */
    bool is_same_transaction = truncation->time == newest_time && !position->may_tie;
    return is_same_transaction ? newest_time : newest_time + 1;
}
