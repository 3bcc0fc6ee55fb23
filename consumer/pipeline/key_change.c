#include "consumer/pipeline/key_change.h"

#include "consumer/pipeline/ingest_internal.h"

#include "scd/store/fetch.h"

static bool has_unchanged_value(const Change *change) {
    for (size_t i = 0; i < change->row_schema->field_count; i++)
        if (change->values[i].size == SIZE_UNCHANGED)
            return true;
    return false;
}

static bool precedes_truncation(const FoldOptions *options, const Change *change) {
    if (!options->truncation_count || change->source_time == INSTANT_NONE)
        return false;
    const Truncation *last = &options->truncations[options->truncation_count - 1];
    if (change->source_time != last->time)
        return change->source_time < last->time;
    return change->position.is_known && last->position.is_known &&
           log_position_compare(&change->position, &last->position) < 0;
}

/* Compares the old key's newest applied event with the delete that accompanies this insert, as strcmp does. */
static int compare_with_delete(const KeyHistory *history, const Change *change) {
    const KeyMetadata *metadata = &history->metadata;
    const LogCursor *newest =
        metadata->log_state && metadata->log_state->cursor_count ? metadata->log_state->cursors : nullptr;
    if (change->position.is_known)
        return newest && newest->position.is_known ? log_position_compare(&newest->position, &change->position) : -1;
    bool has_source_time = change->source_time != INSTANT_NONE;
    if (has_source_time && metadata->max_event_time != change->source_time)
        return metadata->max_event_time < change->source_time ? -1 : 1;
    return metadata->max_event_time == INSTANT_NONE || version_is_live(history_get_last_row(history)) ? -1 : 0;
}

static const Value *get_last_values(const KeyHistory *history) {
    const Version *last = history_get_last_row(history);
    return !version_is_live(last) && history->source_values ? history->source_values : last ? last->values : nullptr;
}

/* The old key may have been reused for another row, so this returns the version that was valid until `time`. */
static const Value *find_values_until(const FoldOptions *options, const KeyHistory *history, Instant time) {
    if (!options->is_versioned || options->time_source != TIME_SOURCE_EVENT || time == INSTANT_NONE)
        return nullptr;
    Instant boundary = boundary_from_instant(options, time);
    for (const Version *row = history->rows; row && row < history->rows + history->row_count; row++)
        if (row->start < boundary && row->end >= boundary)
            return row->values;
    return nullptr;
}

static bool read_old_key(Ingestor *ingestor, const Message *message, const SchemaBinding *binding, Bytes *packed,
                         Error *error) {
    const Layout *layout = ingestor->session->layout;
    Change key, old_key;
    if (!decoder_decode_key(ingestor->topic->decoder, message, &ingestor->arena, &key, error) ||
        !decoder_decode_old_key(ingestor->topic->decoder, message, key.row_schema, &ingestor->arena, &old_key, error) ||
        !metadata_extend_key(&ingestor->metadata, message, &ingestor->arena, &old_key, error) ||
        !message_transform_key(ingestor, &old_key, error))
        return false;
    Binding key_binding = binding_make(&ingestor->arena, binding->columns.layout, old_key.row_schema);
    Value *values = binding_new_row(layout, &ingestor->arena, layout->fold_options.key_column_count);
    if (!binding_bind_key(&key_binding, &ingestor->arena, old_key.values, values, error) ||
        !binding_check_key(layout, values, error))
        return false;
    *packed = router_pack_key(&ingestor->router, values);
    return true;
}

static void copy_unchanged_values(Ingestor *ingestor, const SchemaBinding *binding, const Value *old_key,
                                  Change *change) {
    const FoldOptions *options = &ingestor->session->layout->fold_options;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        size_t field = binding->columns.field_indexes[i];
        Value value;
        Error ignored;
        if (field == NO_COLUMN || change->values[field].size != SIZE_UNCHANGED)
            continue;
        if (ingestor->session->layout->mapping.columns[i].is_masked)
            change->values[field] = mask_mark_applied(&ingestor->arena, old_key[i]);
        else if (value_convert(&ingestor->arena, options->columns[i].type, old_key[i],
                               change->row_schema->fields[field].type, options->parse_options, &value, &ignored))
            change->values[field] = value_copy(&ingestor->arena, value);
    }
}

static bool fill_from_old_key(Ingestor *ingestor, const Message *message, const SchemaBinding *binding, Change *change,
                              bool *is_deferred, Error *error) {
    Session *session = ingestor->session;
    Bytes key;
    /* Without the old key, the row is loaded with a missing value. */
    if (!read_old_key(ingestor, message, binding, &key, error))
        return error->kind == ERROR_RECORD;
    if (!writers_flush(session->writers, FLUSH_ALL, error))
        return false;
    Fetcher fetcher = {.layout = session->layout, .arena = &ingestor->arena};
    Db *db = pool_acquire(session->lease.pool, error);
    const KeyHistory *history =
        db ? fetch_histories(&fetcher, db, &key, 1, FETCH_FULL_HISTORY, nullptr, error) : nullptr;
    pool_release(session->lease.pool, db);
    if (history) {
        int comparison = compare_with_delete(history, change);
        const Value *old_key = comparison > 0
                                   ? find_values_until(&session->layout->fold_options, history, change->source_time)
                                   : get_last_values(history);
        if (is_deferred && comparison < 0 && session->config->spec.delete_strategy == DELETES_APPLY)
            *is_deferred = true;
        else if (old_key)
            copy_unchanged_values(ingestor, binding, old_key, change);
    }
    fetcher_release(&fetcher);
    return history;
}

bool key_change_fill_unchanged_values(Ingestor *ingestor, const Message *message, const SchemaBinding *binding,
                                      Change *change, bool *is_deferred, Error *error) {
    const FoldOptions *options = &ingestor->session->layout->fold_options;
    if (options->is_versioned || ingestor->source_tracker.list.count > 1 || !precedes_truncation(options, change))
        return !change->key_changed || !has_unchanged_value(change) ||
               fill_from_old_key(ingestor, message, binding, change, is_deferred, error);
    /* A later truncate has removed the earlier values. It removes this row too, so no value counts as missing. */
    for (size_t i = 0; i < change->row_schema->field_count; i++)
        if (change->values[i].size == SIZE_UNCHANGED)
            change->values[i] = NULL_VALUE;
    return true;
}
