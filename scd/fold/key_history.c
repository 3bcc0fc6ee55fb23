#include "scd/fold/key_history.h"

Instant version_get_updated_at(const FoldOptions *options, const Version *version) {
    if (options->time_column == NO_COLUMN || !version->values || version->values[options->time_column].size < 0)
        return INSTANT_NONE;
    Instant time;
    Error ignored_error;
    bool is_valid = value_to_instant(options->columns[options->time_column].type, version->values[options->time_column],
                                     options->parse_options, &time, &ignored_error);
    return is_valid ? time : INSTANT_NONE;
}

Instant version_get_event_time(const FoldOptions *options, const Version *version) {
    if (version->is_deleted)
        return INSTANT_NONE;
    bool is_synthetic_start = version->start == options->first_start || version->start == options->cutover;
    if (options->has_exact_starts && !is_synthetic_start)
        return version->start;
    return options->order == ORDER_TIME || !options->stores_side_records ? version_get_updated_at(options, version)
                                                                         : INSTANT_NONE;
}

size_t versions_count_started(const Version *rows, size_t count, Instant boundary) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].start <= boundary)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Version *versions_find_in_force(const FoldOptions *options, const Version *rows, size_t count, Instant time) {
    Instant boundary = boundary_from_instant(options, time);
    size_t started_count = versions_count_started(rows, count, boundary);
    const Version *row = started_count ? &rows[started_count - 1] : nullptr;
    return row && !row->is_deleted && (row->end > boundary || !options->has_valid_to) ? row : nullptr;
}

bool history_event_has_same_content(const FoldOptions *options, const HistoryEvent *first, const HistoryEvent *second) {
    if (first->kind == HISTORY_REJECT_MARKER || second->kind == HISTORY_REJECT_MARKER)
        return false;
    if (first->kind != HISTORY_UPSERT || second->kind != HISTORY_UPSERT)
        return first->kind != HISTORY_UPSERT && second->kind != HISTORY_UPSERT;
    return has_same_source_values(options, first->values, second->values);
}

Digest history_event_compute_digest(const FoldOptions *options, const HistoryEvent *entry, Buffer *scratch) {
    Digest tracked_digest = entry->values ? compute_tracked_digest(options, entry->values, scratch) : (Digest){};
    return compute_content_digest(options, history_event_get_source_time(entry), entry->values, tracked_digest,
                                  scratch);
}

void history_compute_derived_fields(const FoldOptions *options, KeyHistory *history, Arena *arena, Buffer *scratch) {
    const Version *last_row = history_get_last_row(history);
    const SideRecord *last_record =
        history->side_record_count ? &history->side_records[history->side_record_count - 1] : nullptr;
    const HistoryEvent *last_record_entry = last_record ? side_record_get_last_entry(last_record) : nullptr;
    Instant newest_time = last_row ? version_get_event_time(options, last_row) : INSTANT_NONE;
    /* Another tool chose an inherited row's start, so only its updated date is an event time. */
    if (last_row && options->cutover != INSTANT_NONE && newest_time < options->cutover)
        newest_time = version_get_updated_at(options, last_row);
    const HistoryEvent *newest_entry =
        &(HistoryEvent){.kind = HISTORY_UPSERT, .time = newest_time, .values = last_row ? last_row->values : nullptr};
    if (last_record && last_record->time >= newest_time) {
        newest_entry = last_record_entry;
        newest_time = last_record->time;
        history->requires_full_history = !newest_entry || newest_entry->kind == HISTORY_REJECT_MARKER ||
                                         newest_entry->row_values || last_record->is_stale;
    }
    /* An upsert without a row means that a user has deleted the rows; see external_edits.h. */
    history->requires_full_history |= !last_row && last_record_entry && last_record_entry->kind == HISTORY_UPSERT;
    /* The latest state is fetched without shared values, so an entry that has them cannot be hashed. */
    if (newest_time != INSTANT_NONE && !history->requires_full_history && !history->is_complete &&
        fold_options_orders_by_time(options) && !newest_entry->shared_values_slot) {
        Digest digest = history_event_compute_digest(options, newest_entry, scratch);
        history->recent_digests = arena_copy(arena, &digest, sizeof digest);
        history->recent_digest_count = 1;
    }
    if (newest_time > history->metadata.max_event_time)
        history->metadata.max_event_time = newest_time;
    history->is_complete |= !last_row && !history->has_side_records;
    if (!history->is_complete)
        history->side_record_count = 0;
}
