#include "scd/fold/fold.h"

#include <assert.h>

#include "scd/fold/arrival_order.h"
#include "scd/fold/checkpoint.h"
#include "scd/fold/external_edits.h"
#include "scd/fold/key_metadata.h"
#include "scd/fold/side_records.h"
#include "scd/fold/steps.h"
#include "scd/fold/time_order.h"

static bool needs_stored_entries(const FoldOptions *options, const KeyHistory *history, const Event *event) {
    Instant newest_time = history->metadata.max_event_time;
    Instant time = event->kind == EVENT_TOMBSTONE ? newest_time : event->time;
    if (event->is_replayed || (options->cutover != INSTANT_NONE && time < options->cutover))
        return true;
    if (event->kind != EVENT_REBUILD)
        return !event_is_from_source(event);
    /* A truncation after the newest event only closes the last row. */
    return options->stores_side_records && newest_time != INSTANT_NONE &&
           boundary_from_instant(options, time) <= boundary_from_instant(options, newest_time);
}

/* When clocks go back, a later event can have an earlier boundary. Its effect then depends on the stored entries. */
static bool is_near_zone_transition(const FoldOptions *options, const KeyHistory *history, Event *const *events,
                                    size_t event_count) {
    const Zone *zone = options->zone;
    if (!zone || !options->is_versioned || !options->stores_side_records || !history->row_count)
        return false;
    Instant last_boundary = version_get_last_boundary(history_get_last_row(history));
    bool is_near = zone_is_near_transition(zone, zone_from_local(zone, last_boundary));
    for (size_t i = 0; !is_near && i < event_count; i++)
        is_near = zone_is_near_transition(zone, events[i]->time);
    return is_near;
}

/* A check before folding. A later step can still find that the latest state is not sufficient. */
static bool may_use_latest_state(const FoldOptions *options, const KeyHistory *history, Event *const *events,
                                 size_t event_count) {
    const Version *last_row = history_get_last_row(history);
    bool is_end_unknown = last_row && last_row->end != INSTANT_INFINITY && !options->has_valid_to;
    /* A version that opened at the cutover has not propagated its values to the inherited rows. */
    bool has_pending_propagation = options->propagates_to_all_versions && last_row &&
                                   options->cutover != INSTANT_NONE &&
                                   last_row->start <= boundary_from_instant(options, options->cutover);
    if (history->requires_full_history || has_pending_propagation || (options->stores_side_records && is_end_unknown) ||
        is_near_zone_transition(options, history, events, event_count))
        return false;
    for (size_t i = 0; i < event_count; i++)
        if (needs_stored_entries(options, history, events[i]))
            return false;
    return true;
}

/* A key without a LogState takes the source table of its first event. */
static uint32_t get_initial_source_table(const FoldState *fold, Event *const *events, size_t event_count) {
    const LogEvent *first_log_event = event_count ? events[0]->log : nullptr;
    return fold->metadata.log_state || !first_log_event ? fold_state_get_log_state(fold)->source_table
                                                        : first_log_event->source_table;
}

/* Lists the stored entries, and resets the timeline to the checkpoint. Returns false if a window is not sufficient. */
[[nodiscard]] static bool start_from_checkpoint(FoldState *fold) {
    side_records_reconstruct_entries(fold);
    bool is_sufficient = external_edits_reconcile(fold);
    steps_reset_to_checkpoint(fold);
    return is_sufficient;
}

static void start_from_rows(FoldState *fold) {
    const KeyHistory *history = fold->history;
    const Version *last_row = history_get_last_row(history);
    Timeline *timeline = &fold->timeline;
    for (size_t i = 0; i < history->row_count; i++)
        timeline_append(timeline, &history->rows[i]);
    if (version_is_live(last_row))
        timeline->source_values = history->source_values ? history->source_values : last_row->values;
    fold->last_applied_time = history->metadata.max_event_time;
    timeline->checkpoint_values =
        fold->checkpoint.column_count == fold->options->column_count ? fold->checkpoint.version.values : nullptr;
}

/* Brings the timeline to its final state. Returns false if the input is not sufficient. */
[[nodiscard]] static bool apply_events(FoldState *fold, Event *const *events, size_t event_count) {
    Timeline *timeline = &fold->timeline;
    bool is_applied = fold_options_orders_by_time(fold->options)
                          ? time_order_apply_events(fold, events, event_count)
                          : arrival_order_apply_events(fold, events, event_count);
    if (!is_applied || timeline->needs_full_history || (timeline->needs_propagation && timeline->is_partial))
        return false;
    for (size_t i = 0; i < event_count; i++)
        assert(!event_is_from_source(events[i]) || events[i]->outcome != OUTCOME_NONE);
    timeline->needs_propagation |= fold->has_stored_propagation;
    timeline_propagate_values(timeline);
    steps_apply_first_start(fold);
    return true;
}

bool fold_key(const FoldContext *context, const KeyHistory *history, Event *const *events, size_t event_count,
              FoldResult *result) {
    const FoldOptions *options = context->options;
    assert(!history->is_window || (history->is_complete && history->checkpoint.has_version));
    if (!history->is_complete && !may_use_latest_state(options, history, events, event_count))
        return false;
    FoldState fold = fold_state_make(context, history);
    fold.source_table = get_initial_source_table(&fold, events, event_count);
    *result = (FoldResult){.is_full_rebuild = fold.is_rebuild};
    if (checkpoint_should_inherit(options, history))
        checkpoint_inherit_rows(&fold);
    if (!fold.is_rebuild)
        start_from_rows(&fold);
    else if (!start_from_checkpoint(&fold))
        return false;
    for (size_t i = 0; i < event_count; i++) {
        Event *event = events[i];
        assert(!event_is_from_source(event) || (event->log != nullptr) == (options->order == ORDER_LOG));
        event->outcome = OUTCOME_NONE;
        event->missing_value_column = 0;
        if (event->kind == EVENT_PRUNE)
            result->is_pruned |= checkpoint_prune_entries(&fold, event->time);
    }
    if (!apply_events(&fold, events, event_count) ||
        (options->stores_side_records && !side_records_derive_changes(&fold, result)))
        return false;

    key_metadata_update(&fold, result);
    result->save_checkpoint = fold.is_checkpoint_changed;
    result->history.rows = fold.timeline.versions;
    result->history.row_count = fold.timeline.count;
    result->history.checkpoint = fold.checkpoint;
    result->history.has_side_records =
        history->has_side_records || result->save_checkpoint || result->save_metadata || result->side_record_count;
    return true;
}
