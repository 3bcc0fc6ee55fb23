#include "scd/fold/arrival_dating.h"

#include "scd/fold/truncation_order.h"

/* In a full snapshot, a change that the row's own date does not explain takes effect at the time of the extract. It
 * never takes effect before its own date, from which the stored row's event time can be derived. */
static Instant get_snapshot_row_time(const FoldState *fold, const Event *event) {
    Instant newest_time = fold->metadata.max_event_time, extract_time = event->message.timestamp;
    bool is_reinserted = !version_is_live(timeline_get_last(&fold->timeline)) && newest_time != INSTANT_NONE;
    if (event->time > newest_time && !is_reinserted && !fold_state_is_before_cutover(fold, event->time))
        return event->time;
    Instant time = extract_time > event->time ? extract_time : event->time;
    return time > newest_time ? time : newest_time + 1;
}

Instant arrival_dating_get_event_time(const FoldState *fold, const Event *event) {
    const FoldOptions *options = fold->options;
    if (event->kind == EVENT_TOMBSTONE && options->order == ORDER_TIME)
        return fold->metadata.max_event_time > options->cutover ? fold->metadata.max_event_time : options->cutover;
    if (event->kind == EVENT_TOMBSTONE)
        return event->message.timestamp;
    if (event->log && options->truncation_count)
        return truncation_order_raise_time(fold, event->log, event->time);
    return options->is_snapshot && !event->log ? get_snapshot_row_time(fold, event) : event->time;
}

Instant arrival_dating_make_monotonic(const FoldState *fold, uint64_t transaction, Instant time) {
    const FoldOptions *options = fold->options;
    const Version *last = timeline_get_last(&fold->timeline);
    Instant newest_time = fold->metadata.max_event_time;
    if (time < fold->checkpoint.min_event_time)
        time = fold->checkpoint.min_event_time;
    if (!options->is_versioned)
        return options->stores_side_records && time <= newest_time ? newest_time + 1 : time;
    /* Versions that open and close within one unit of precision leave no boundary to compare with. */
    if (options->precision_us > 1 && options->stores_side_records && time < newest_time)
        time = newest_time;
    if (!last || options->time_source != TIME_SOURCE_EVENT)
        return time;
    Instant boundary_time = zone_from_local(options->zone, version_get_last_boundary(last));
    bool is_same_transaction = transaction && transaction == fold->metadata.boundary_transaction;
    return time > boundary_time ? time : is_same_transaction ? boundary_time : boundary_time + 1;
}
