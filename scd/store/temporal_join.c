#include "scd/store/temporal_join.h"

#include <assert.h>

Instant temporal_join_get_last_inherited_start(const FoldOptions *options, const KeyHistory *history) {
    const Checkpoint *checkpoint = &history->checkpoint;
    if (options->cutover == INSTANT_NONE || !options->is_versioned)
        return INSTANT_NONE;
    if (!history->has_side_records)
        return INSTANT_INFINITY; /* the key has not been folded since the adoption */
    if (checkpoint->is_inherited)
        return checkpoint->version.start;
    /* Pruning has replaced the checkpoint that marked the inherited rows. */
    bool is_pruned = checkpoint->has_version && checkpoint->min_event_time >= options->cutover;
    return is_pruned ? boundary_from_instant(options, options->cutover) - 1 : INSTANT_NONE;
}

/* The fold never leaves two such rows, so only a split can have made them, or else a migration or an erasure. Side
 * records mark the latter. Without side records, only the values can. */
static bool is_continuation(const FoldOptions *options, const Version *previous, const Version *row) {
    return previous->end == row->start && !previous->is_deleted && !row->is_deleted &&
           digest_equal(previous->tracked_digest, row->tracked_digest) &&
           (options->stores_side_records || has_same_source_values(options, previous->values, row->values));
}

/* Returns a flag for each row, which is set if a frozen entry opens that row. */
static const bool *find_pinned_rows(const FoldOptions *options, Arena *arena, const KeyHistory *history) {
    bool *is_pinned = arena_array(arena, bool, history->row_count);
    for (size_t i = 0; i < history->side_record_count; i++) {
        const SideRecord *record = &history->side_records[i];
        for (size_t j = 0; j < record->count; j++) {
            if (!record->entries[j].opens_version)
                continue;
            bool is_at_cutover = history->checkpoint.is_inherited && record->time < options->cutover;
            Instant boundary = boundary_from_instant(options, is_at_cutover ? options->cutover : record->time);
            /* The first row that does not start before the boundary. */
            size_t index = versions_count_started(history->rows, history->row_count, boundary - 1);
            if (index < history->row_count)
                is_pinned[index] = true;
        }
    }
    return is_pinned;
}

void temporal_join_merge_rows(const FoldOptions *options, Arena *arena, KeyHistory *history) {
    if (history->row_count < 2)
        return;
    Instant last_inherited_start = temporal_join_get_last_inherited_start(options, history);
    Version *versions = arena_alloc(arena, history->row_count * sizeof *versions);
    const bool *is_pinned = find_pinned_rows(options, arena, history);
    size_t count = 0;
    for (const Version *row = history->rows; row < history->rows + history->row_count; row++) {
        if (count && row->start > last_inherited_start && !is_pinned[row - history->rows] &&
            is_continuation(options, &versions[count - 1], row))
            versions[count - 1].end = row->end;
        else
            versions[count++] = *row;
    }
    history->stored_rows = history->rows;
    history->stored_row_count = history->row_count;
    history->rows = versions;
    history->row_count = count;
}

Value temporal_join_get_value(const ColumnTimeline *timeline, Instant time, Instant *end) {
    size_t low = 0, high = timeline->period_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (timeline->periods[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == timeline->period_count)
        return timeline->default_value;
    const ParentPeriod *period = &timeline->periods[low];
    Instant next_boundary = period->start > time ? period->start : period->end;
    *end = next_boundary < *end ? next_boundary : *end;
    return period->start > time ? timeline->default_value : period->surrogate_key;
}

/* Another tool's value is kept, unless it is unresolved, or names no row of a parent that has one at that time. */
static Value choose_inherited_value(Type type, const ColumnTimeline *timeline, Value stored, Value value) {
    if (stored.size < 0 || value_equal(type, stored, timeline->default_value))
        return value;
    for (size_t i = 0; i < timeline->period_count; i++)
        if (value_equal(type, stored, timeline->periods[i].surrogate_key))
            return stored;
    return value_equal(type, value, timeline->default_value) ? stored : value;
}

static void append_row(JoinedRows *joined, Version row) {
    assert(joined->rows || !joined->row_count);
    if (joined->row_count && row.start > joined->last_inherited_start)
        row.version_number = joined->rows[joined->row_count - 1].version_number + 1;
    arena_append(joined->arena, joined->rows, joined->row_count, row);
}

static bool has_same_lookups(const FoldOptions *options, const Value *first, const Value *second,
                             const ColumnTimeline *timelines, size_t timeline_count) {
    for (const ColumnTimeline *timeline = timelines; timeline < timelines + timeline_count; timeline++)
        if (!value_equal(options->columns[timeline->column].type, first[timeline->column], second[timeline->column]))
            return false;
    return true;
}

static Value *copy_values(const JoinedRows *joined, const Version *version) {
    return arena_copy(joined->arena, version->values, joined->options->column_count * sizeof(Value));
}

/* A row that marks a deleted period repeats the values of the row before it. */
static void add_deleted_version(JoinedRows *joined, Version row, const Version *stored, const ColumnTimeline *timelines,
                                size_t timeline_count) {
    bool keeps_stored = row.start <= joined->last_inherited_start || !joined->row_count;
    const Version *source = keeps_stored ? stored : &joined->rows[joined->row_count - 1];
    Value *values = copy_values(joined, &row);
    for (size_t i = 0; source && source->values && i < timeline_count; i++)
        values[timelines[i].column] = source->values[timelines[i].column];
    row.values = values;
    append_row(joined, row);
}

/* Returns the end of the part of `version` that keeps its inherited values, or its start if there is no such part. */
static Instant get_inherited_end(const JoinedRows *joined, const Version *version) {
    const FoldOptions *options = joined->options;
    if (version->start > joined->last_inherited_start)
        return version->start;
    Instant cutover = boundary_from_instant(options, options->cutover);
    Instant end = cutover > version->start ? cutover : version->start + options->precision_us;
    bool precedes_inherited_row = version->end <= joined->last_inherited_start;
    return precedes_inherited_row || version->end < end ? version->end : end;
}

void temporal_join_add_version(JoinedRows *joined, const Version *version, const Version *stored,
                               const ColumnTimeline *timelines, size_t timeline_count) {
    const FoldOptions *options = joined->options;
    if (!version->values) {
        append_row(joined, *version);
        return;
    }
    if (version->is_deleted) {
        add_deleted_version(joined, *version, stored, timelines, timeline_count);
        return;
    }
    size_t first_index = joined->row_count;
    Instant inherited_end = get_inherited_end(joined, version);
    Version row = *version;
    do {
        bool is_inherited = row.start == version->start && row.start <= joined->last_inherited_start;
        Value *values = copy_values(joined, version);
        row.end = version->end;
        for (const ColumnTimeline *timeline = timelines; timeline < timelines + timeline_count; timeline++) {
            size_t column = timeline->column;
            values[column] = temporal_join_get_value(timeline, row.start, &row.end);
            if (is_inherited && timeline->follows_period && stored && stored->values)
                values[column] = choose_inherited_value(options->columns[column].type, timeline, stored->values[column],
                                                        values[column]);
        }
        row.end = is_inherited ? inherited_end : row.end;
        row.values = values;
        Version *previous = joined->row_count > first_index ? &joined->rows[joined->row_count - 1] : nullptr;
        if (previous && has_same_lookups(options, previous->values, values, timelines, timeline_count))
            previous->end = row.end;
        else
            append_row(joined, row);
        row.start = row.end;
    } while (row.start < version->end);
}
