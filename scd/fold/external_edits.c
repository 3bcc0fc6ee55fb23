#include "scd/fold/external_edits.h"

#include <assert.h>

#include "scd/fold/steps.h"

/* One correction can expose another: a removed event may have supplied a later event's unchanged value. */
constexpr int MAX_CORRECTION_PASSES = 3;

static bool is_in_period(const FoldState *fold, const HistoryEvent *entry, const Version *version) {
    const FoldOptions *options = fold->options;
    Instant time = fold_state_is_before_cutover(fold, entry->time) ? options->cutover : entry->time;
    Instant boundary = boundary_from_instant(options, time);
    return !options->is_versioned || (boundary >= version->start && boundary < version->end);
}

static HistoryEvent make_delete_entry(Instant time) {
    return (HistoryEvent){.kind = HISTORY_DELETE, .time = time, .message_time = time};
}

/* Replaces the version's entries, which are consecutive from `first_index`, with one delete. The delete keeps the
 * previous version closed, and keeps a late event from reopening the key. Returns whether there were any. */
static bool remove_version_entries(FoldState *fold, size_t first_index, const Version *version) {
    size_t end_index = first_index;
    while (end_index < fold->entry_count && is_in_period(fold, &fold->entries[end_index], version))
        end_index++;
    if (end_index == first_index)
        return false;
    Instant time = fold->entries[fold->options->is_versioned ? first_index : end_index - 1].time;
    fold->entries[first_index] = make_delete_entry(time);
    memmove(&fold->entries[first_index + 1], &fold->entries[end_index],
            (fold->entry_count - end_index) * sizeof(HistoryEvent));
    fold->entry_count -= end_index - first_index - 1;
    return true;
}

static const Value *copy_with_value(const FoldState *fold, const Value *values, size_t column, Value value) {
    Value *copy = arena_copy(fold->context->arena, values, fold->options->column_count * sizeof *copy);
    copy[column] = value;
    return copy;
}

/* Sets `column` to `row_value` in those entries of the version, from `first_index` on, that have the version's value or
 * omit it. Returns whether there were any. */
static bool replace_entry_values(FoldState *fold, size_t first_index, const Version *version, size_t column,
                                 Value row_value) {
    Type type = fold->options->columns[column].type;
    bool is_replaced = false;
    for (HistoryEvent *entry = &fold->entries[first_index];
         entry < fold->entries + fold->entry_count && is_in_period(fold, entry, version); entry++) {
        if (entry->values && (value_is_unresolved(entry->values[column]) ||
                              value_equal(type, entry->values[column], version->values[column]))) {
            entry->values = copy_with_value(fold, entry->values, column, row_value);
            is_replaced = true;
        }
        if (entry->row_values && value_equal(type, entry->row_values[column], version->values[column])) {
            entry->row_values = copy_with_value(fold, entry->row_values, column, row_value);
            is_replaced = true;
        }
    }
    return is_replaced;
}

static bool is_checkpoint_version(const FoldState *fold, const Version *version) {
    return fold->checkpoint.has_version &&
           (!fold->options->is_versioned || version->start == fold->checkpoint.version.start);
}

/* Sets `column` to `row_value` in the checkpoint, if that supplied the version's value. Returns whether it did. */
static bool replace_checkpoint_value(FoldState *fold, const Version *version, size_t column, Value row_value) {
    Checkpoint *checkpoint = &fold->checkpoint;
    if (!is_checkpoint_version(fold, version) || column >= checkpoint->column_count ||
        !value_equal(fold->options->columns[column].type, checkpoint->version.values[column], version->values[column]))
        return false;
    checkpoint->version.values = copy_with_value(fold, checkpoint->version.values, column, row_value);
    if (checkpoint->source)
        checkpoint->source = copy_with_value(fold, checkpoint->source, column, row_value);
    fold->is_checkpoint_changed = true;
    return true;
}

/* Whether a difference between the version and its row in `column` is a user's edit that the entries must adopt. */
static bool is_comparable_column(const FoldState *fold, const Version *version, size_t column) {
    const ColumnOptions *column_options = &fold->options->columns[column];
    /* The timeline's values are not propagated yet, so only the key's last version can match its row. */
    if (column_options->behavior == BEHAVIOR_OVERWRITE_ALL)
        return version == timeline_get_last(&fold->timeline) && !fold->timeline.is_partial;
    return !column_is_derived(column_options) && column != fold->options->time_column;
}

/* Adopts the values that a user changed in `row`. Returns whether it changed an entry or the checkpoint. */
static bool correct_values(FoldState *fold, size_t first_index, const Version *version, const Version *row) {
    const FoldOptions *options = fold->options;
    bool is_corrected = false;
    if (version->values == row->values)
        return false;
    for (size_t column = options->key_column_count; column < options->column_count; column++) {
        if (!is_comparable_column(fold, version, column) ||
            value_equal(options->columns[column].type, version->values[column], row->values[column]))
            continue;
        is_corrected |= replace_entry_values(fold, first_index, version, column, row->values[column]);
        is_corrected |= replace_checkpoint_value(fold, version, column, row->values[column]);
    }
    return is_corrected;
}

/* Adds a delete at the end of `row` if a user has deleted the row that followed it. Returns whether it did. */
static bool correct_end(FoldState *fold, const Version *version, const Version *row) {
    const FoldOptions *options = fold->options;
    assert(row);
    bool has_adjacent_row = row != history_get_last_row(fold->history) && row[1].start <= row->end;
    /* Without an end column, the row shows only whether it is open. */
    bool row_ends_earlier = row->end < version->end && (options->has_valid_to || version->end == INSTANT_INFINITY);
    if (!options->is_versioned || !row_ends_earlier || has_adjacent_row)
        return false;
    Instant time = zone_from_local(options->zone, row->end);
    if (!options->has_valid_to && fold->entry_count && time <= fold->entries[fold->entry_count - 1].time)
        time = fold->entries[fold->entry_count - 1].time + options->precision_us;
    if (time < fold->checkpoint.min_event_time)
        return false;
    fold_state_add_entry(fold, make_delete_entry(time));
    return true;
}

/* False for a deleted period, and for a version that the timeline copied from a row before the checkpoint. */
static bool is_comparable_version(const FoldState *fold, const Version *version) {
    bool is_before_checkpoint = fold->checkpoint.has_version && version->start < fold->checkpoint.version.start;
    bool next_has_same_start = version != timeline_get_last(&fold->timeline) && version[1].start == version->start;
    return !version->is_deleted && !(fold->options->is_versioned && (is_before_checkpoint || next_has_same_start));
}

/* Returns the index of the first stored row from `index` on that can correspond to `version` or to a later version; or
 * `row_count` if there is none. */
static size_t skip_earlier_rows(const FoldState *fold, size_t index, const Version *version) {
    const KeyHistory *history = fold->history;
    if (!fold->options->is_versioned || index == history->row_count)
        return index;
    bool is_end_unknown =
        version == fold->timeline.versions && version_has_unknown_end(fold->options, &history->rows[index]);
    for (; index < history->row_count; index++) {
        const Version *row = &history->rows[index], *next = index + 1 < history->row_count ? row + 1 : nullptr;
        bool ends_before_version =
            (row->end <= version->start && !is_end_unknown) || (next && next->start <= version->start);
        bool is_earlier = row->start < version->start && ends_before_version;
        bool next_has_same_start = next && next->start == row->start;
        if (!row->is_deleted && !is_earlier && !next_has_same_start)
            break;
    }
    return index;
}

/* Returns the index of the first entry from `index` on that does not precede `version`, or `entry_count`. */
static size_t skip_earlier_entries(const FoldState *fold, size_t index, const Version *version) {
    while (index < fold->entry_count && !is_in_period(fold, &fold->entries[index], version) &&
           boundary_from_instant(fold->options, fold->entries[index].time) < version->start)
        index++;
    return index;
}

/* Compares the timeline with the stored rows. Returns whether it changed an entry or the checkpoint. */
static bool correct_entries(FoldState *fold) {
    const KeyHistory *history = fold->history;
    bool is_corrected = false;
    size_t row_index = 0, entry_index = 0;
    for (size_t i = 0; i < fold->timeline.count; i++) {
        const Version *version = &fold->timeline.versions[i];
        if (!is_comparable_version(fold, version))
            continue;
        row_index = skip_earlier_rows(fold, row_index, version);
        entry_index = skip_earlier_entries(fold, entry_index, version);
        bool has_row = row_index < history->row_count &&
                       (!fold->options->is_versioned || history->rows[row_index].start < version->end);
        if (has_row) {
            is_corrected |= correct_values(fold, entry_index, version, &history->rows[row_index]);
            is_corrected |= correct_end(fold, version, &history->rows[row_index]);
            continue;
        }
        is_corrected |= remove_version_entries(fold, entry_index, version);
        if (is_checkpoint_version(fold, version)) {
            fold->checkpoint = (Checkpoint){.exists = true, .min_event_time = fold->checkpoint.min_event_time};
            fold->is_checkpoint_changed = is_corrected = true;
        }
    }
    return is_corrected;
}

bool external_edits_reconcile(FoldState *fold) {
    assert(fold->is_rebuild);
    for (int pass = 0; pass < MAX_CORRECTION_PASSES; pass++) {
        steps_reset_to_checkpoint(fold);
        steps_apply_entries(fold, fold->entry_count);
        steps_apply_truncations(fold, INSTANT_INFINITY);
        fold->has_stored_propagation = fold->timeline.needs_propagation && !fold->timeline.is_partial;
        fold->timeline.needs_propagation = false;
        if (!correct_entries(fold))
            break;
        if (fold->timeline.is_partial)
            return false;
        fold_state_sort_entries(fold);
    }
    return true;
}
