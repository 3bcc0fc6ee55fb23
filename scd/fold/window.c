#include "scd/fold/window.h"

#include <assert.h>

#include "scd/fold/checkpoint.h"
#include "scd/fold/redating.h"

/* Twice the distance within which zone_is_near_transition is true. */
constexpr int64_t TRANSITION_MARGIN_US = 6 * HOUR;

static bool supports_windows(const FoldOptions *options) {
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        const ColumnOptions *column = &options->columns[i];
        /* Such a column changes within a version, and no single event shows its value. */
        if (column->behavior == BEHAVIOR_PREVIOUS && options->columns[column->source_column].behavior != BEHAVIOR_TRACK)
            return false;
    }
    return options->is_versioned && options->stores_side_records && options->has_valid_to;
}

/* Returns the first instant of the boundary that contains `time`. */
static Instant align_to_boundary(const FoldOptions *options, Instant time) {
    return zone_from_local(options->zone, boundary_from_instant(options, time));
}

static Instant choose_start(const FoldOptions *options, const KeyHistory *latest_state, Event *const *events,
                            size_t event_count) {
    Instant newest_time = latest_state->metadata.max_event_time, start = newest_time;
    if (!supports_windows(options) || latest_state->requires_full_history ||
        checkpoint_should_inherit(options, latest_state))
        return INSTANT_NONE;
    for (size_t i = 0; i < event_count; i++) {
        const Event *event = events[i];
        bool is_undated = event->kind == EVENT_TOMBSTONE && options->order == ORDER_TIME;
        /* Such a tombstone follows an older entry, which can be of any age. */
        bool is_older_tombstone = is_undated && event->partition_max_time < newest_time;
        if (event->kind == EVENT_PRUNE || is_older_tombstone)
            return INSTANT_NONE;
        if (!is_undated && event->time < start)
            start = event->time;
    }
    /* No time is known, or rounding it down could overflow. */
    if (start <= INSTANT_NONE + DAY)
        return INSTANT_NONE;
    start = align_to_boundary(options, start);
    while (zone_is_near_transition(options->zone, start))
        start = align_to_boundary(options, start - TRANSITION_MARGIN_US);
    return start;
}

/* Whether each row follows from the entries of its own period, whatever precedes it. */
static bool supports_bounded_windows(const FoldOptions *options) {
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (column_depends_on_previous_row(&options->columns[i]))
            return false;
    return fold_options_orders_by_time(options) && options->has_exact_starts && !options->has_version_number &&
           !options->propagates_to_all_versions;
}

static Instant choose_limit(const FoldOptions *options, const KeyHistory *latest_state, Event *const *events,
                            size_t event_count) {
    const Version *last_row = history_get_last_row(latest_state);
    Instant limit = INSTANT_NONE;
    if (!last_row || !supports_bounded_windows(options))
        return INSTANT_INFINITY;
    for (size_t i = 0; i < event_count; i++) {
        const Event *event = events[i];
        /* Any other event can depend on the key's newest entries. */
        bool is_dated = event_has_values(event) || event->kind == EVENT_DELETE;
        if (!is_dated || redating_may_apply(event) || event->time >= last_row->start)
            return INSTANT_INFINITY;
        limit = event->time > limit ? event->time : limit;
    }
    return event_count ? limit : INSTANT_INFINITY;
}

Window window_choose(const FoldOptions *options, const KeyHistory *latest_state, Event *const *events,
                     size_t event_count) {
    return (Window){choose_start(options, latest_state, events, event_count),
                    choose_limit(options, latest_state, events, event_count)};
}

void window_detect_end(Window window, KeyHistory *history) {
    const Version *last_row = history_get_last_row(history);
    history->has_window_end = window.limit != INSTANT_INFINITY && last_row && last_row->end != INSTANT_INFINITY;
}

/* Sets the overwritten values of the open `version` to those of `entry`, the last entry before the window. Returns
 * false if `entry` omits one. */
[[nodiscard]]
static bool restore_overwritten_values(const FoldOptions *options, const HistoryEvent *entry, Version *version,
                                       Arena *arena) {
    Value *values = arena_copy(arena, version->values, options->column_count * sizeof *values);
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        if (options->columns[i].behavior != BEHAVIOR_OVERWRITE)
            continue;
        if (value_is_unresolved(entry->values[i]))
            return false;
        values[i] = entry->values[i];
    }
    version->values = values;
    return true;
}

/* Whether the values that were propagated to `version` are those of its own last event before the window: the last of
 * `record`, if that is not NULL. Otherwise a change inside the window could make the row's values obsolete. */
static bool has_own_propagated_values(const FoldOptions *options, const Version *version, const SideRecord *record) {
    const Value *values = record ? nullptr : version->values;
    if (record && record->count && boundary_from_instant(options, record->time) < version->end)
        values = side_record_get_last_entry(record)->values;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        const ColumnOptions *column = &options->columns[i];
        if (column_is_propagated(column) &&
            (version->is_deleted || !values ||
             !value_equal(column->type, version->values[i], values[column->source_column])))
            return false;
    }
    return true;
}

/* Entries of one boundary that close a version and reopen it can change its fixed and previous values, so the leading
 * row may not show what they were before the window. Such an entry has no base version. */
static bool may_have_been_reopened(const FoldOptions *options, const KeyHistory *history) {
    bool has_dependent_column = false;
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        has_dependent_column |= column_depends_on_previous_row(&options->columns[i]);
    for (size_t i = 0; has_dependent_column && i < history->side_record_count; i++) {
        const SideRecord *record = &history->side_records[i];
        if (boundary_from_instant(options, record->time) > history->rows->end)
            break;
        for (size_t j = 0; record->time >= history->window_start && j < record->count; j++)
            if (!record->entries[j].base)
                return true;
    }
    return false;
}

/* Whether the window has a leading row that opened before it, and whose period no entry in the window can move. */
static bool has_usable_leading_row(const FoldOptions *options, const KeyHistory *history) {
    const Version *row = history->rows;
    if (!history->row_count || row->start >= boundary_from_instant(options, history->window_start) ||
        boundary_is_within_cutover(options, row->start))
        return false;
    /* A row can start before the time that it implies: at `first_start`, or as a snapshot row of format 1. */
    Instant opening_time = version_get_event_time(options, row);
    bool may_open_in_window =
        opening_time == INSTANT_NONE ? row->start == options->first_start : opening_time >= history->window_start;
    return !may_open_in_window && !may_have_been_reopened(options, history);
}

/* A frozen entry replaces all values of the version that it continues, so the leading row may not have its own. */
static bool has_frozen_entry(const KeyHistory *history) {
    for (const SideRecord *record = history->side_records; record < history->side_records + history->side_record_count;
         record++)
        for (size_t i = 0; i < record->count; i++)
            if (record->entries[i].row_values)
                return true;
    return false;
}

/* Replaces the leading row and side record with an equivalent checkpoint. Returns false if they do not determine the
 * key's state at `history->window_start`. */
[[nodiscard]] static bool build_checkpoint(const FoldOptions *options, KeyHistory *history, Arena *arena) {
    assert(history->is_window);
    if (!has_usable_leading_row(options, history) || has_frozen_entry(history))
        return false;
    Version version = *history->rows;
    bool has_leading_record = history->side_record_count && history->side_records->time < history->window_start;
    /* The leading record matters only if it is not older than the entry that opened the leading row. */
    const SideRecord *record =
        has_leading_record && history->side_records->time >= version_get_event_time(options, &version)
            ? history->side_records
            : nullptr;
    if (!has_own_propagated_values(options, &version, record))
        return false;
    if (version.end >= boundary_from_instant(options, history->window_start))
        version.end = INSTANT_INFINITY;
    if (version_is_live(&version) && record && boundary_from_instant(options, record->time) >= version.start) {
        const HistoryEvent *last_entry = side_record_get_last_entry(record);
        /* An undated delete can take effect inside the window. */
        if (!last_entry || last_entry->kind != HISTORY_UPSERT ||
            !restore_overwritten_values(options, last_entry, &version, arena))
            return false;
    }
    history->side_records += has_leading_record;
    history->side_record_count -= has_leading_record;
    /* The fetch omits the stored checkpoint. With a cutover there is one, or choose_start would have declined. */
    history->has_side_records |= options->cutover != INSTANT_NONE;
    history->checkpoint = (Checkpoint){.exists = true,
                                       .has_version = true,
                                       .min_event_time = history->window_start,
                                       .version = version,
                                       .column_count = options->column_count};
    return true;
}

/* Whether the trailing row's last entry is an upsert that takes no value from an earlier one. */
static bool ends_in_complete_upsert(const FoldOptions *options, const KeyHistory *history) {
    const SideRecord *record =
        history->side_record_count ? &history->side_records[history->side_record_count - 1] : nullptr;
    if (!record || record->time < history_get_last_row(history)->start)
        return true;
    const HistoryEvent *entry = side_record_get_last_entry(record);
    if (!entry || entry->kind != HISTORY_UPSERT)
        return false;
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (value_is_unresolved(entry->values[i]))
            return false;
    return true;
}

/* Makes the window look like a whole history, whose last row is open. Returns false if that row is unsuitable. */
[[nodiscard]] static bool open_trailing_row(const FoldContext *context, Window window, KeyHistory *history) {
    const Version *trailing_row = history_get_last_row(history);
    if (trailing_row->start <= window.limit || trailing_row->is_deleted ||
        !ends_in_complete_upsert(context->options, history))
        return false;
    Version *rows = arena_copy(context->arena, history->rows, history->row_count * sizeof *rows);
    rows[history->row_count - 1].end = INSTANT_INFINITY;
    history->rows = rows;
    return true;
}

/* If the fold ends in the stored trailing row, the entries after the window give the same rows as before. */
static bool has_converged(const FoldOptions *options, const KeyHistory *history, const FoldResult *result) {
    const Version *stored = history_get_last_row(history), *folded = history_get_last_row(&result->history);
    return version_is_live(folded) && folded->start == stored->start &&
           has_same_source_values(options, folded->values, stored->values) && !result->save_metadata;
}

bool window_fold(const FoldContext *context, Window window, KeyHistory *history, Event *const *events,
                 size_t event_count, FoldResult *result) {
    return (!history->has_window_end || open_trailing_row(context, window, history)) &&
           build_checkpoint(context->options, history, context->arena) &&
           fold_key(context, history, events, event_count, result) &&
           (!history->has_window_end || has_converged(context->options, history, result));
}

KeyHistory window_update_latest_state(const KeyHistory *latest_state, const FoldResult *result) {
    KeyHistory updated = *latest_state;
    updated.has_side_records |= result->history.has_side_records;
    /* A late event can tie with a recent entry, whose repeat would then change the rows. */
    updated.recent_digest_count = updated.recent_digest_count ? 1 : 0;
    return updated;
}
