#include "scd/fold/timeline.h"

void timeline_append(Timeline *timeline, const Version *version) {
    if (!timeline->versions || timeline->count == timeline->capacity) {
        timeline->capacity = timeline->capacity * 2 + 2;
        Version *versions = arena_alloc(timeline->arena, timeline->capacity * sizeof *versions);
        if (timeline->versions)
            memcpy(versions, timeline->versions, timeline->count * sizeof *versions);
        timeline->versions = versions;
    }
    timeline->versions[timeline->count++] = *version;
}

static Value *copy_values(const Timeline *timeline, const Value *values) {
    return arena_copy(timeline->arena, values, timeline->options->column_count * sizeof *values);
}

/* PostgreSQL moves values out of line only in a row above about this size. */
constexpr int32_t TOAST_THRESHOLD_BYTES = 2000;

/* `previous` is the source's previous value, or NULL. Sets `is_missing` if the result is a guess. */
static Value resolve_value(const ColumnOptions *column, Value value, const Value *previous, bool *is_missing) {
    if (value.size == SIZE_NULL_OR_UNCHANGED) {
        *is_missing = previous && previous->size >= TOAST_THRESHOLD_BYTES;
        return *is_missing ? *previous : NULL_VALUE;
    }
    *is_missing = !previous && value.size == SIZE_UNCHANGED && !column->is_partial;
    if (previous)
        return *previous;
    return value.size == SIZE_MISSING && column->default_value.data ? column->default_value : NULL_VALUE;
}

/* Returns `values`, with the unresolved ones copied from the source's previous row. */
static const Value *resolve_values(Timeline *timeline, const Value *values, uint32_t *missing_value_column) {
    const FoldOptions *options = timeline->options;
    Value *resolved = nullptr;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        if (!value_is_unresolved(values[i]))
            continue;
        if (!resolved)
            resolved = copy_values(timeline, values);
        bool is_missing;
        resolved[i] = resolve_value(&options->columns[i], values[i],
                                    timeline->source_values ? &timeline->source_values[i] : nullptr, &is_missing);
        if (is_missing && missing_value_column)
            *missing_value_column = (uint32_t)i + 1;
        ColumnBehavior behavior = options->columns[i].behavior;
        /* The row shows neither the source's last carried or fixed value, nor an earlier propagated one. */
        bool is_hidden = behavior == BEHAVIOR_CARRY || behavior == BEHAVIOR_FIXED ||
                         (behavior == BEHAVIOR_OVERWRITE_ALL && timeline->checkpoint_values);
        if (timeline->is_partial && version_is_live(timeline_get_last(timeline)))
            timeline->needs_full_history |= !timeline->source_values || (is_hidden && options->stores_side_records);
    }
    return resolved ? resolved : values;
}

static bool changes_overwritten_value(const FoldOptions *options, const Value *old_values, const Value *source_values) {
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        if (column_is_overwritten(&options->columns[i]) &&
            !value_equal(options->columns[i].type, old_values[i], source_values[i]))
            return true;
    }
    return false;
}

/* Returns the values of the row that follows `old_values`, which is NULL if the key is not live. */
static const Value *compute_next_values(const Timeline *timeline, const Value *old_values, const Value *source_values) {
    const FoldOptions *options = timeline->options;
    if (!options->overwrites_values)
        return source_values;
    Value *new_values = copy_values(timeline, source_values);
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        const ColumnOptions *column = &options->columns[i];
        if (column->behavior == BEHAVIOR_FIXED && old_values)
            new_values[i] = old_values[i];
        else if (column->behavior == BEHAVIOR_CURRENT)
            new_values[i] = source_values[column->source_column];
        else if (column->behavior == BEHAVIOR_PREVIOUS && !old_values)
            new_values[i] = NULL_VALUE;
        else if (column->behavior == BEHAVIOR_PREVIOUS)
            new_values[i] = old_values[value_equal(column->type, old_values[column->source_column],
                                                   source_values[column->source_column])
                                           ? i
                                           : column->previous_value_column];
    }
    return new_values;
}

/* Returns `new_values` for a version that stays in force: its BEHAVIOR_CARRY columns do not change. */
static const Value *compute_continued_values(const Timeline *timeline, const Version *version,
                                             const Value *new_values) {
    const FoldOptions *options = timeline->options;
    if (!options->overwrites_values)
        return version->values;
    Value *values = copy_values(timeline, new_values);
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (options->columns[i].behavior == BEHAVIOR_CARRY)
            values[i] = version->values[i];
    return values;
}

/* Ends the open version at `boundary`, or removes it if it would be empty. */
static void close_last_version(Timeline *timeline, Instant boundary) {
    Version *last = timeline_get_last(timeline);
    if (!last || last->end != INSTANT_INFINITY)
        return;
    last->end = boundary;
    if (last->start == boundary) {
        timeline->count--;
        timeline->needs_full_history |= timeline->is_partial && timeline->count == 0;
    }
}

static void open_version(Timeline *timeline, Version version) {
    const Version *last = timeline_get_last(timeline);
    version.end = INSTANT_INFINITY;
    version.version_number = last ? last->version_number + 1 : timeline->options->first_version_number;
    timeline_append(timeline, &version);
}

static Outcome upsert_unversioned(Timeline *timeline, Instant boundary) {
    const Version *row = timeline_get_last(timeline);
    Digest tracked_digest = compute_tracked_digest(timeline->options, timeline->source_values, timeline->scratch);
    if (row && digest_equal(row->tracked_digest, tracked_digest))
        return OUTCOME_UNCHANGED;
    const Value *new_values = compute_next_values(timeline, row ? row->values : nullptr, timeline->source_values);
    timeline->count = 0;
    open_version(timeline, (Version){.start = boundary, .values = new_values, .tracked_digest = tracked_digest});
    return row ? OUTCOME_CHANGED : OUTCOME_NEW;
}

static bool changes_propagated_value(const FoldOptions *options, const Value *old_values, const Value *source_values) {
    for (size_t i = options->key_column_count; old_values && i < options->column_count; i++)
        if (column_is_propagated(&options->columns[i]) &&
            !value_equal(options->columns[i].type, old_values[i], source_values[options->columns[i].source_column]))
            return true;
    return false;
}

/* Closes the open version at `boundary`. Returns the version that a row with `tracked_digest` continues, after
 * reopening it; or NULL if that row needs a new version. */
static Version *continue_version(Timeline *timeline, Instant boundary, Digest tracked_digest) {
    close_last_version(timeline, boundary);
    Version *last = timeline_get_last(timeline);
    if (!last || last->end != boundary || last->is_deleted || boundary == timeline->pinned_boundary ||
        !digest_equal(last->tracked_digest, tracked_digest))
        return nullptr;
    last->end = INSTANT_INFINITY;
    return last;
}

void timeline_upsert_frozen(Timeline *timeline, const HistoryEvent *entry, Instant boundary) {
    timeline->source_values = resolve_values(timeline, entry->values, nullptr);
    if (entry->opens_version)
        timeline->pinned_boundary = boundary;
    Digest tracked_digest = compute_tracked_digest(timeline->options, entry->row_values, timeline->scratch);
    Version *continued = continue_version(timeline, boundary, tracked_digest);
    if (continued)
        continued->values = entry->row_values;
    else
        open_version(timeline,
                     (Version){.start = boundary, .values = entry->row_values, .tracked_digest = tracked_digest});
}

Outcome timeline_upsert(Timeline *timeline, const Value *values, Instant boundary, uint32_t *missing_value_column) {
    const FoldOptions *options = timeline->options;
    timeline->source_values = resolve_values(timeline, values, missing_value_column);
    if (!options->is_versioned)
        return upsert_unversioned(timeline, boundary);

    Version *last = timeline_get_last(timeline);
    bool is_live = version_is_live(last);
    const Value *old_values = is_live ? last->values : nullptr;
    Digest tracked_digest = compute_tracked_digest(options, timeline->source_values, timeline->scratch);
    bool is_changed =
        is_live &&
        (!digest_equal(last->tracked_digest, tracked_digest) ||
         (options->overwrites_values && changes_overwritten_value(options, old_values, timeline->source_values)));
    timeline->needs_propagation |=
        options->propagates_to_all_versions && last &&
        (changes_propagated_value(options, last->values, timeline->source_values) ||
         changes_propagated_value(options, timeline->checkpoint_values, timeline->source_values));
    const Value *new_values = compute_next_values(timeline, old_values, timeline->source_values);
    Version *continued = continue_version(timeline, boundary, tracked_digest);
    if (continued)
        continued->values = compute_continued_values(timeline, continued, new_values);
    else
        open_version(timeline, (Version){.start = boundary, .values = new_values, .tracked_digest = tracked_digest});
    return !is_live ? OUTCOME_NEW : is_changed ? OUTCOME_CHANGED : OUTCOME_UNCHANGED;
}

Outcome timeline_delete(Timeline *timeline, Instant boundary) {
    timeline->source_values = nullptr;
    if (!version_is_live(timeline_get_last(timeline)))
        return OUTCOME_UNCHANGED;
    if (!timeline->options->is_versioned) {
        timeline->count = 0;
        return OUTCOME_DELETED;
    }
    close_last_version(timeline, boundary);
    Version *last = timeline_get_last(timeline);
    if (!timeline->options->has_deleted_flag || !last || last->end != boundary)
        return OUTCOME_DELETED;
    timeline->needs_full_history |= !last->values;
    if (last->is_deleted)
        last->end = INSTANT_INFINITY;
    else
        open_version(timeline, (Version){.start = boundary,
                                         .values = last->values,
                                         .tracked_digest = last->tracked_digest,
                                         .is_deleted = true});
    return OUTCOME_DELETED;
}

bool timeline_has_values(Timeline *timeline, const Value *values) {
    const FoldOptions *options = timeline->options;
    const Version *last = timeline_get_last(timeline);
    if (!version_is_live(last))
        return false;
    const Value *source_values = resolve_values(timeline, values, nullptr);
    return digest_equal(last->tracked_digest, compute_tracked_digest(options, source_values, timeline->scratch)) &&
           !(options->is_versioned && options->overwrites_values &&
             changes_overwritten_value(options, last->values, source_values));
}

void timeline_propagate_values(Timeline *timeline) {
    const FoldOptions *options = timeline->options;
    for (size_t version_index = 0; timeline->needs_propagation && version_index + 1 < timeline->count;
         version_index++) {
        const Value *newest_values = timeline_get_last(timeline)->values;
        Value *values = copy_values(timeline, timeline->versions[version_index].values);
        for (size_t i = options->key_column_count; i < options->column_count; i++)
            if (column_is_propagated(&options->columns[i]))
                values[i] = newest_values[i];
        timeline->versions[version_index].values = values;
    }
}
