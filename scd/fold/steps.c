#include "scd/fold/steps.h"

#include <assert.h>

/* Returns the checkpoint's values, completed from `stored_row` if that is not NULL. */
static const Value *get_checkpoint_values(const FoldState *fold, const Version *stored_row) {
    const Checkpoint *checkpoint = &fold->checkpoint;
    size_t column_count = fold->options->column_count;
    if (!stored_row || checkpoint->column_count == column_count)
        return checkpoint->version.values;
    Value *values = arena_copy(fold->context->arena, stored_row->values, column_count * sizeof *values);
    if (checkpoint->column_count)
        memcpy(values, checkpoint->version.values, checkpoint->column_count * sizeof *values);
    return values;
}

/* Whether the stored row at `index` precedes the checkpoint's version, so that no entry can change its period. */
static bool is_row_before_checkpoint(const FoldState *fold, size_t index) {
    const Checkpoint *checkpoint = &fold->checkpoint;
    const Version *row = &fold->history->rows[index];
    /* Another tool may have left several rows with one start; the checkpoint's version is the last of them. */
    if (checkpoint->has_version)
        return row->start < checkpoint->version.start ||
               (index + 1 < fold->history->row_count && row[1].start == checkpoint->version.start);
    /* A user has deleted the checkpoint's row, and pruning has left no entries for the rows before it. */
    return checkpoint->min_event_time != INSTANT_NONE &&
           row->end <= boundary_from_instant(fold->options, checkpoint->min_event_time) &&
           !version_has_unknown_end(fold->options, row);
}

void steps_reset_to_checkpoint(FoldState *fold) {
    const FoldOptions *options = fold->options;
    const Checkpoint *checkpoint = &fold->checkpoint;
    const KeyHistory *history = fold->history;
    Timeline *timeline = &fold->timeline;
    timeline->count = 0;
    timeline->source_values = nullptr;
    /* A pruned checkpoint includes a truncation at exactly `min_event_time`; a window's checkpoint does not. */
    fold->last_applied_time = checkpoint->min_event_time - history->is_window;
    size_t index = 0;
    while (options->is_versioned && index < history->row_count && is_row_before_checkpoint(fold, index))
        timeline_append(timeline, &history->rows[index++]);
    if (!checkpoint->has_version)
        return;
    Version version = checkpoint->version;
    bool has_row =
        index < history->row_count && (!options->is_versioned || history->rows[index].start == version.start);
    version.values = get_checkpoint_values(fold, has_row ? &history->rows[index] : nullptr);
    if (!version.values)
        return; /* a user has deleted its row */
    version.tracked_digest = compute_tracked_digest(options, version.values, timeline->scratch);
    timeline_append(timeline, &version);
    timeline->checkpoint_values = version.values;
    if (version_is_live(&version))
        timeline->source_values = checkpoint->source ? checkpoint->source : version.values;
}

static Instant compute_boundary(const FoldState *fold, Instant time, bool is_delete) {
    const FoldOptions *options = fold->options;
    const Version *last = options->is_versioned ? timeline_get_last(&fold->timeline) : nullptr;
    /* Synthetic starts are two apart, so that the end of a deleted version does not touch the next start. */
    if (options->time_source == TIME_SOURCE_NONE)
        return !last ? 0 : last->start + (is_delete && !options->has_deleted_flag ? 1 : 2);

    bool uses_load_clock = options->time_source == TIME_SOURCE_LOAD;
    if (fold_state_is_before_cutover(fold, time))
        time = options->cutover;
    else if (uses_load_clock)
        time = fold->context->now;
    Instant boundary = boundary_from_instant(options, time);
    if (!last)
        return boundary;
    if (fold->checkpoint.is_inherited && boundary <= version_get_last_boundary(&fold->checkpoint.version))
        boundary = version_get_last_boundary(&fold->checkpoint.version) + options->precision_us;
    /* The last version must not become empty because local time went back or the load's clock did not advance. With
     * `date` columns it does, since the day's last state wins. */
    Instant last_boundary = version_get_last_boundary(last);
    if (boundary < last_boundary || (boundary == last_boundary && uses_load_clock))
        return options->precision_us == DAY ? last_boundary : last_boundary + options->precision_us;
    return boundary;
}

void steps_apply_truncations(FoldState *fold, Instant end_time) {
    for (size_t i = 0; i < fold->options->truncation_count; i++) {
        const Truncation *truncation = &fold->options->truncations[i];
        if (truncation->time > fold->last_applied_time && truncation->time <= end_time &&
            fold_state_is_affected_by(fold, truncation)) {
            timeline_delete(&fold->timeline, compute_boundary(fold, truncation->time, true));
            fold->last_applied_time = truncation->time;
        }
    }
}

/* Only the newest event from before the cutover affects the rows, so each one replaces its predecessor. The source's
 * values are kept, to resolve unchanged values. */
static void discard_pre_cutover_events(FoldState *fold) {
    const Value *source_values = fold->timeline.source_values;
    steps_reset_to_checkpoint(fold);
    if (source_values)
        fold->timeline.source_values = source_values;
}

Outcome steps_apply_entry(FoldState *fold, const HistoryEvent *entry, Instant time) {
    assert(entry->kind != HISTORY_REJECT_MARKER);
    Timeline *timeline = &fold->timeline;
    bool is_before_cutover = fold_state_is_before_cutover(fold, time), is_delete = entry->kind != HISTORY_UPSERT;
    if (!is_before_cutover)
        steps_apply_truncations(fold, time);
    else if (fold->options->is_versioned)
        discard_pre_cutover_events(fold);
    fold->last_applied_time = time;
    Instant boundary = compute_boundary(fold, time, is_delete);
    if (is_delete)
        return timeline_delete(timeline, boundary);
    if (entry->row_values) {
        timeline_upsert_frozen(timeline, entry, boundary);
        return OUTCOME_REPEATED; /* a new entry is frozen only if it equals a stored one */
    }
    Outcome outcome = timeline_upsert(timeline, entry->values, boundary,
                                      entry->event ? &entry->event->missing_value_column : nullptr);
    timeline->needs_propagation &= !is_before_cutover;
    return outcome;
}

/* Returns the time at which the entry at `index` takes effect. In time order, a tombstone, or a delete that has the
 * time of the upsert before it, must not erase that version. It takes effect at its message's timestamp, but no later
 * than the next entry. */
static Instant get_effective_time(const FoldState *fold, size_t index, Instant last_upsert_time) {
    const HistoryEvent *entry = &fold->entries[index];
    bool is_undated_delete =
        entry->kind == HISTORY_UNDATED_DELETE || (entry->kind == HISTORY_DELETE && entry->time == last_upsert_time);
    if (fold->options->order != ORDER_TIME || !is_undated_delete)
        return entry->time;
    Instant time = entry->message_time > entry->time ? entry->message_time : entry->time + 1;
    for (const HistoryEvent *next = entry + 1; next < fold->entries + fold->entry_count; next++) {
        if (next->kind == HISTORY_UPSERT && next->time == entry->time)
            return entry->time;
        if (next->kind != HISTORY_REJECT_MARKER && next->time > entry->time)
            return next->time < time ? next->time : time;
    }
    return time;
}

void steps_apply_entries(FoldState *fold, size_t entry_count) {
    fold->timeline.pinned_boundary = INSTANT_NONE; /* an earlier pass has pinned a later boundary */
    Instant last_upsert_time = INSTANT_NONE;
    for (size_t i = 0; i < entry_count; i++) {
        const HistoryEvent *entry = &fold->entries[i];
        assert(!i || entry[-1].time <= entry->time);
        if (entry->kind == HISTORY_REJECT_MARKER)
            continue;
        Outcome outcome = steps_apply_entry(fold, entry, get_effective_time(fold, i, last_upsert_time));
        if (entry->kind == HISTORY_UPSERT)
            last_upsert_time = entry->time;
        if (entry->kind == HISTORY_UPSERT && fold->version_starts)
            fold->version_starts[i] = timeline_get_last(&fold->timeline)->start;
        if (entry->event && entry->event->outcome != OUTCOME_LATE)
            entry->event->outcome = outcome;
    }
}
