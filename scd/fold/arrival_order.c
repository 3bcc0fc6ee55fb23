#include "scd/fold/arrival_order.h"

#include <assert.h>

#include "scd/fold/arrival_dating.h"
#include "scd/fold/carried_values.h"
#include "scd/fold/log_order.h"
#include "scd/fold/older_events.h"
#include "scd/fold/steps.h"
#include "scd/fold/truncation_order.h"

/* Whether the latest state covers everything that an event with `source_time`, applied at `time`, could affect. */
static bool is_after_latest_state(const FoldState *fold, Instant source_time, Instant time) {
    const FoldOptions *options = fold->options;
    Instant stored_time = fold->history->metadata.max_event_time;
    if (truncation_order_has_truncation(fold, stored_time, source_time, INSTANT_INFINITY))
        return false;
    if (!options->stores_side_records || stored_time == INSTANT_NONE)
        return true;
    /* When clocks go back, a later boundary does not imply a later time. */
    return time > stored_time && (!options->is_versioned ||
                                  boundary_from_instant(options, time) > boundary_from_instant(options, stored_time));
}

/* Keeps the entries sorted when the next one has `time`. Entries after the last boundary opened no version, so lowering
 * their time changes no row. */
static void lower_entry_times(FoldState *fold, Instant time) {
    for (size_t i = fold->entry_count; i-- > 0 && fold->entries[i].time > time;)
        fold->entries[i].time = time;
}

static Instant get_last_boundary(const Timeline *timeline) {
    const Version *last = timeline_get_last(timeline);
    return last ? version_get_last_boundary(last) : INSTANT_NONE;
}

/* Applies `entry` as the key's newest, and records it in the entries and the metadata. */
static Outcome append_entry(FoldState *fold, const HistoryEvent *entry, uint64_t transaction) {
    const FoldOptions *options = fold->options;
    KeyMetadata *metadata = &fold->metadata;
    Instant old_boundary = get_last_boundary(&fold->timeline);
    Outcome outcome = steps_apply_entry(fold, entry, entry->time);
    Instant new_boundary = get_last_boundary(&fold->timeline);
    /* With a coarser precision, the transaction owns the boundary only if the entry is exactly on it. */
    Instant entry_boundary = options->precision_us == 1 ? boundary_from_instant(options, entry->time) : entry->time;
    if (new_boundary == entry_boundary)
        metadata->boundary_transaction = transaction;
    else if (new_boundary != old_boundary ||
             truncation_order_has_truncation(fold, metadata->max_event_time, INSTANT_NONE, entry->time))
        metadata->boundary_transaction = 0;
    metadata->tied_reject_id = 0;
    metadata->is_after_replay =
        options->order == ORDER_TIME && !options->stores_side_records && entry->event && entry->event->is_replayed;
    if (options->stores_side_records) {
        lower_entry_times(fold, entry->time);
        fold_state_add_entry(fold, *entry);
    }
    if (options->stores_side_records || entry->time > metadata->max_event_time)
        metadata->max_event_time = entry->time;
    return outcome;
}

/* Only the newest event from before the cutover is stored, so its values must be resolved. */
static Outcome apply_pre_cutover_event(FoldState *fold, Event *event, Instant time) {
    HistoryEvent entry = arrival_dating_make_entry(event, time);
    fold->entry_count = 0;
    Outcome outcome = append_entry(fold, &entry, 0);
    if (fold->entry_count && entry.kind == HISTORY_UPSERT)
        fold->entries[0].values = fold->timeline.source_values;
    return outcome;
}

/* A snapshot row that was still in transit when its key was closed as absent reopens the version. */
static bool undoes_inferred_delete(const FoldState *fold, const Event *event) {
    const Version *last = timeline_get_last(&fold->timeline);
    return event->kind == EVENT_READ && fold->options->is_versioned && last && !version_is_live(last) &&
           event->time == fold->metadata.max_event_time;
}

/* Sets `time` to the time at which the event applies. Returns false if the latest state is not sufficient. */
[[nodiscard]] static bool apply_newest_event(FoldState *fold, Event *event, Instant *time) {
    const FoldOptions *options = fold->options;
    uint64_t transaction = event_get_transaction(event);
    *time = arrival_dating_get_event_time(fold, event);
    if (event->log && event->log->key_changed && event->kind == EVENT_DELETE)
        fold->moved_values = fold->timeline.source_values;
    bool is_pre_cutover = options->is_versioned && fold_state_is_before_cutover(fold, *time);
    if (is_pre_cutover && fold->metadata.max_event_time < options->cutover) {
        bool is_inherited = *time < fold_state_get_min_event_time(fold);
        event->outcome = is_inherited ? OUTCOME_UNCHANGED : apply_pre_cutover_event(fold, event, *time);
        return true;
    }
    if (!undoes_inferred_delete(fold, event))
        *time = arrival_dating_make_monotonic(fold, transaction, is_pre_cutover ? options->cutover : *time);
    if (!fold->history->is_complete && !is_after_latest_state(fold, event->time, *time))
        return false;
    carried_values_update(fold, event);
    HistoryEvent entry = arrival_dating_make_entry(event, *time);
    event->outcome = append_entry(fold, &entry, transaction);
    return true;
}

static LogOrder classify_event(FoldState *fold, const Event *event) {
    if (older_events_is_late(fold, event))
        return LOG_ORDER_OLDER;
    if (!event->log || event->is_replayed)
        return LOG_ORDER_NEWEST;
    LogOrder order = log_order_classify(fold, event);
    if (order != LOG_ORDER_TIED)
        return order;
    Timeline *timeline = &fold->timeline;
    const LogCursor *newest_cursor = fold_state_get_log_state(fold)->cursors;
    assert(newest_cursor);
    bool repeats_newest_event =
        event_is_delete(event) ? !version_is_live(timeline_get_last(timeline))
                               : !newest_cursor->position_is_delete && timeline_has_values(timeline, event->values);
    return repeats_newest_event ? LOG_ORDER_RESENT : order;
}

static bool is_excluded_by_write_strategy(const FoldState *fold, const Event *event) {
    WriteStrategy strategy = fold->options->write_strategy;
    bool has_row = fold->timeline.count;
    return strategy == WRITES_INSERT_ONLY ? has_row || event_is_delete(event)
                                          : strategy == WRITES_UPDATE_ONLY && !has_row;
}

/* Whether the event changes nothing, and must not be stored as a side record either. */
static bool is_no_op(FoldState *fold, const Event *event) {
    const FoldOptions *options = fold->options;
    if (event->kind == EVENT_TOMBSTONE && !fold_state_is_known_key(fold))
        return true;
    if (event->log && log_order_is_foreign_delete(fold_state_get_log_state(fold), event))
        return true;
    bool is_undated =
        options->source_repeats_undated_rows || (options->is_snapshot && event->time <= fold->metadata.max_event_time);
    return is_undated && (event_is_delete(event) ? !version_is_live(timeline_get_last(&fold->timeline))
                                                 : timeline_has_values(&fold->timeline, event->values));
}

/* Whether a primary key change gives the key to a source row while another still has it, as `id = id + 1` does under a
 * deferred constraint. Call before the event is applied. */
static bool creates_duplicate_row(const FoldState *fold, const Event *event) {
    const LogEvent *log = event->log;
    if (!log || !log->key_changed || event_is_delete(event) || event->is_replayed)
        return false;
    bool has_exact_position = log->position.is_known && !log->position.may_tie;
    return has_exact_position && !log->row_digest && version_is_live(timeline_get_last(&fold->timeline));
}

/* Returns false if the latest state is not sufficient. */
[[nodiscard]] static bool apply_event(FoldState *fold, Event *event) {
    LogOrder order = classify_event(fold, event);
    bool has_duplicate_row = creates_duplicate_row(fold, event), is_newest = false;
    Instant time = INSTANT_NONE;
    if (order == LOG_ORDER_RESENT) {
        event->outcome = OUTCOME_REPEATED;
    } else if (order == LOG_ORDER_REDUNDANT || is_excluded_by_write_strategy(fold, event)) {
        event->outcome = OUTCOME_SKIPPED;
    } else if (order == LOG_ORDER_OLDER) {
        event->outcome = OUTCOME_LATE;
        if (!fold->options->stores_side_records)
            carried_values_apply_late_event(fold, event);
        else if (!fold->is_rebuild)
            return false;
        else
            time = older_events_insert(fold, event);
    } else {
        is_newest = true;
        if (is_no_op(fold, event))
            event->outcome = OUTCOME_UNCHANGED;
        else if (!apply_newest_event(fold, event, &time))
            return false;
    }
    if (!event->log || (event->is_replayed && !is_newest))
        return true;
    log_order_record(fold, event, order, time);
    fold->source_table = fold_state_get_log_state(fold)->source_table;
    if (is_newest && has_duplicate_row != fold_state_get_log_state(fold)->has_duplicate_row)
        fold_state_edit_log_state(fold)->has_duplicate_row = has_duplicate_row;
    return true;
}

/* Appends a delete for a truncation that follows the key's newest event in the log, but not in time. */
static void apply_truncations_by_position(FoldState *fold) {
    const FoldOptions *options = fold->options;
    for (size_t i = 0; i < options->truncation_count; i++) {
        Instant time = truncation_order_get_delete_time(fold, &options->truncations[i]);
        if (time == INSTANT_NONE)
            continue;
        fold->timeline.needs_full_history |= options->stores_side_records && !fold->is_rebuild;
        append_entry(fold, &(HistoryEvent){.kind = HISTORY_DELETE, .time = time}, 0);
    }
}

static void record_reject_marker(FoldState *fold, const Event *event) {
    if (event->log) {
        /* A snapshot row that is rejected or skipped still shows that its key exists at the source. */
        if (fold->timeline.count && event->log->message_time > fold_state_get_log_state(fold)->max_message_time)
            fold_state_edit_log_state(fold)->max_message_time = event->log->message_time;
    } else if (event->time == fold->metadata.max_event_time) {
        fold->metadata.tied_reject_id = event_get_reject_id(event);
        fold->metadata.is_after_replay = false;
    }
}

bool arrival_order_apply_events(FoldState *fold, Event *const *events, size_t event_count) {
    steps_apply_entries(fold, fold->entry_count);
    for (size_t i = 0; i < event_count; i++) {
        if (events[i]->kind == EVENT_REJECT_MARKER)
            record_reject_marker(fold, events[i]);
        if (!event_is_from_source(events[i]))
            continue;
        if (!apply_event(fold, events[i]))
            return false;
        apply_truncations_by_position(fold);
        /* Without side records the key cannot be rebuilt, so a row that a truncation closed must stay closed. */
        if (!fold->options->stores_side_records)
            steps_apply_truncations(fold, INSTANT_INFINITY);
    }
    apply_truncations_by_position(fold);
    steps_apply_truncations(fold, INSTANT_INFINITY);
    return true;
}
