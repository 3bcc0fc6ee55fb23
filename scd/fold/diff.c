#include "scd/fold/diff.h"

static bool has_same_values(const FoldOptions *options, const Version *stored, const Version *version) {
    if (stored->values == version->values)
        return true;
    if (!stored->values || !version->values)
        return false;
    for (size_t i = options->key_column_count; i < options->column_count; i++)
        if (!value_equal(options->columns[i].type, stored->values[i], version->values[i]))
            return false;
    return true;
}

/* Keeps the stored start in `version` if that is only a load time or a counter, and the row is unchanged. */
static RowAction choose_action(const FoldOptions *options, const Version *stored, Version *version) {
    bool are_values_equal = has_same_values(options, stored, version);
    if (are_values_equal && !options->is_versioned && options->time_source != TIME_SOURCE_EVENT)
        version->start = stored->start;
    if (!are_values_equal || stored->is_deleted != version->is_deleted ||
        (options->has_valid_from && stored->start != version->start) ||
        (options->has_version_number && stored->version_number != version->version_number))
        return ROW_REWRITE;
    /* The period grows while the next row's shrinks; an exclusion constraint allows that only within one statement. */
    if (options->has_valid_to && version->end > stored->end && version->end != INSTANT_INFINITY && version->values)
        return ROW_REWRITE;
    if (options->has_valid_to)
        return stored->end == version->end ? ROW_KEEP : ROW_CLOSE;
    return options->has_current_flag && (stored->end == INSTANT_INFINITY) != (version->end == INSTANT_INFINITY)
               ? ROW_CLOSE
               : ROW_KEEP;
}

static bool has_overlap(const Version *first, const Version *second) {
    return first->start < second->end && second->start < first->end;
}

/* A row whose start moved keeps its identity if it overlaps its stored period and has the same tracked values. */
static void match_moved_rows(const KeyHistory *stored, RowChange *rows, size_t folded_count, bool *is_matched) {
    size_t first_candidate = 0;
    for (RowChange *row = rows; row < rows + folded_count; row++) {
        while (first_candidate < stored->row_count && stored->rows[first_candidate].end <= row->version->start)
            first_candidate++;
        for (size_t i = first_candidate;
             !row->stored && i < stored->row_count && has_overlap(&stored->rows[i], row->version); i++) {
            if (!is_matched[i] && stored->rows[i].is_deleted == row->version->is_deleted &&
                digest_equal(stored->rows[i].tracked_digest, row->version->tracked_digest)) {
                row->stored = &stored->rows[i];
                is_matched[i] = true;
            }
        }
    }
}

Diff diff_rows(const FoldOptions *options, Arena *arena, const KeyHistory *stored, Version *folded,
               size_t folded_count) {
    Diff diff = {.rows = arena_alloc(arena, (folded_count + stored->row_count) * sizeof(RowChange)),
                 .row_count = folded_count};
    bool *is_matched = arena_array(arena, bool, stored->row_count);
    size_t stored_index = 0, matched_count = 0;
    for (size_t i = 0; i < folded_count; i++) {
        while (options->is_versioned && stored_index < stored->row_count &&
               stored->rows[stored_index].start < folded[i].start)
            stored_index++;
        diff.rows[i] = (RowChange){ROW_INSERT, nullptr, &folded[i]};
        if (stored_index < stored->row_count &&
            (!options->is_versioned || stored->rows[stored_index].start == folded[i].start)) {
            diff.rows[i].stored = &stored->rows[stored_index];
            is_matched[stored_index++] = true;
            matched_count++;
        }
    }
    if (matched_count < stored->row_count)
        match_moved_rows(stored, diff.rows, folded_count, is_matched);
    for (RowChange *row = diff.rows; row < diff.rows + folded_count; row++) {
        if (row->stored) {
            row->version->surrogate_key = row->stored->surrogate_key;
            row->action = choose_action(options, row->stored, row->version);
        }
    }
    for (size_t i = 0; i < stored->row_count; i++)
        if (!is_matched[i])
            diff.rows[diff.row_count++] = (RowChange){ROW_REMOVE, &stored->rows[i], nullptr};
    return diff;
}

/* Returns whether `version`, which ends after `time`, is in force then. Lowers `period_end` to its next boundary. */
static bool clip_period(const Version *version, Instant time, Instant *period_end) {
    Instant next_boundary = version->start > time ? version->start : version->end;
    if (next_boundary < *period_end)
        *period_end = next_boundary;
    return version->start <= time;
}

/* Returns the time up to which fact tables may refer to the stored rows. */
static Instant get_max_referenced_time(const KeyHistory *stored, Instant published_boundary) {
    const Version *last_row = history_get_last_row(stored);
    Instant time = published_boundary;
    if (last_row && version_get_last_boundary(last_row) > time)
        time = version_get_last_boundary(last_row);
    return last_row && stored->metadata.max_event_time > time ? stored->metadata.max_event_time : time;
}

void diff_corrections(Arena *arena, const KeyHistory *stored, size_t folded_count, Instant published_boundary,
                      Diff *diff) {
    Instant max_referenced_time = get_max_referenced_time(stored, published_boundary);
    size_t stored_index = 0, folded_index = 0;
    for (Instant start = INSTANT_NONE, end; start <= max_referenced_time; start = end) {
        while (stored_index < stored->row_count && stored->rows[stored_index].end <= start)
            stored_index++;
        while (folded_index < folded_count && diff->rows[folded_index].version->end <= start)
            folded_index++;
        end = INSTANT_INFINITY;
        const Version *old_row = nullptr;
        const RowChange *change = nullptr;
        if (stored_index < stored->row_count && clip_period(&stored->rows[stored_index], start, &end))
            old_row = &stored->rows[stored_index];
        if (folded_index < folded_count && clip_period(diff->rows[folded_index].version, start, &end))
            change = &diff->rows[folded_index];
        bool is_same_row = change ? old_row && change->stored == old_row : !old_row;
        if (!is_same_row)
            arena_append(arena, diff->corrections, diff->correction_count,
                         (Correction){start, end, old_row, change ? change->version : nullptr});
    }
    /* With `or_first`, the rows of a fact table from before the first version refer to it too. */
    Correction *first = diff->corrections;
    if (first && first->before && first->before == stored->rows && first->start == stored->rows->start &&
        history_is_full(stored))
        first->start = EARLIEST_EVENT_TIME;
}
