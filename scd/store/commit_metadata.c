#include "scd/store/commit_metadata.h"
#include "scd/store/store_internal.h"

bool commit_metadata_remove_replayed(const Store *store, Db *db, Batch *batch, Error *error) {
    Event *const *events = (Event *const *)batch->events.data;
    for (size_t i = 0; i < batch_count_events(batch); i++)
        if (events[i]->is_replayed &&
            !rejects_delete_replayed(db, store->setup.layout->state.id, batch->topic, &events[i]->message, error))
            return false;
    return true;
}

[[nodiscard]] static bool save_rejects(const Store *store, Db *db, Batch *batch, Error *error) {
    NewRejectCounts new_counts;
    if (!rejects_save(db, store->setup.layout->state.id, batch->topic, batch->rejects, batch->reject_count, &new_counts,
                      error))
        return false;
    batch->counts.outcomes[OUTCOME_REJECTED] = new_counts.rejected_count;
    batch->counts.missing_value_count = new_counts.missing_value_count;
    return true;
}

static void update_maximum(Instant *maximum, Instant time, Instant now) {
    if (time > *maximum && time <= now)
        *maximum = time;
}

static void report_missing_value(const Store *store, Batch *batch, const Event *event) {
    Error cause;
    const char *column_name = store->setup.layout->columns[event->missing_value_column - 1]->name;
    if (event->values[event->missing_value_column - 1].size == SIZE_NULL_OR_UNCHANGED)
        error_set(&cause, ERROR_RECORD,
                  "the row was loaded with its stored value in \"%s\": the source sent NULL, which for this type can "
                  "also mean an unchanged TOASTed value",
                  column_name);
    else
        error_set(&cause, ERROR_RECORD,
                  "the row was loaded with NULL in \"%s\": the source omitted that value as unchanged, and no earlier "
                  "value is known",
                  column_name);
    error_set_hint(&cause,
                   "Have the connector send the row again with an incremental snapshot. REPLICA IDENTITY FULL on the "
                   "source table prevents this.");
    batch_add_reject(batch, &event->message, &cause, true, 0)->key_digest = reject_get_key_digest(event->key_digest);
}

/* Counts the outcomes, and finds the maximum time of each variable and of each partition. */
static void count_outcomes(const Store *store, Batch *batch, Instant *variables) {
    size_t partition_limit =
        batch->partition_count ? (size_t)batch->partitions[batch->partition_count - 1].partition + 1 : 0;
    Instant *watermarks = arena_alloc(&batch->arena, partition_limit * sizeof *watermarks);
    for (size_t i = 0; i < partition_limit; i++)
        watermarks[i] = INSTANT_NONE;
    for (size_t variable = 0; variable < store->setup.variable_count; variable++)
        variables[variable] = INSTANT_NONE;
    batch->counts.outcomes[OUTCOME_SKIPPED] = batch->skipped_count;
    batch->counts.outcomes[OUTCOME_UNCHANGED] = batch->unchanged_rows.count;
    if (batch->unchanged_rows.count)
        update_maximum(&variables[0], batch->unchanged_rows.max_time, store->now);
    Event *const *events = (Event *const *)batch->events.data;
    for (size_t i = 0; i < batch_count_events(batch); i++) {
        const Event *event = events[i];
        if (!event_is_from_source(event) || event->is_uncounted || !outcome_is_accepted(event->outcome))
            continue;
        batch->counts.outcomes[event->outcome]++;
        /* In a log, a tombstone has this outcome only if the delete before it is missing. */
        batch->has_undated_deletes |= event->kind == EVENT_TOMBSTONE && event->outcome == OUTCOME_DELETED &&
                                      store->setup.layout->spec->is_from_log;
        if (event->missing_value_column)
            report_missing_value(store, batch, event);
        if (!event->raises_watermark)
            continue;
        update_maximum(&variables[0], event->time, store->now);
        if ((size_t)event->message.partition < partition_limit)
            update_maximum(&watermarks[event->message.partition], event->time, store->now);
        for (size_t variable = 1; variable < store->setup.variable_count; variable++)
            update_maximum(&variables[variable], event->dates[variable - 1],
                           store->setup.is_integer_variable[variable] ? INT64_MAX : store->now);
    }
    for (size_t i = 0; i < batch->partition_count; i++)
        batch->partitions[i].watermark = watermarks[batch->partitions[i].partition];
    batch->watermark = variables[0];
}

[[nodiscard]] static bool save_progress(const Store *store, Db *db, const Batch *batch, const Instant *variables,
                                        Error *error) {
    BatchProgress progress = {.writer = store->writer,
                              .topic = batch->topic,
                              .partitions = batch->partitions,
                              .partition_count = batch->partition_count,
                              .variable_names = store->setup.variable_names,
                              .is_integer_variable = store->setup.is_integer_variable,
                              .variable_values = variables,
                              .variable_count = store->setup.variable_count,
                              .published_watermark = batch->next_published_watermark,
                              .run_id = store->setup.run_id,
                              .counts = &batch->counts};
    return progress_save(db, store->setup.layout->state.id, &progress, error);
}

bool commit_metadata_write(Store *store, Db *db, Batch *batch, Error *error) {
    Instant *variables = arena_array(&batch->arena, Instant, store->setup.variable_count);
    count_outcomes(store, batch, variables);
    if (store->setup.print_dry_run) {
        batch->counts.outcomes[OUTCOME_REJECTED] = (int64_t)batch->reject_count;
        return true;
    }
    /* Writers can update the same rejects. Each locks the run's row anyway, so locking it first prevents a deadlock. */
    bool updates_shared_rows = batch->reject_count || batch->has_undated_deletes || store->reject_filter.bits;
    if ((updates_shared_rows && !runs_lock(db, store->setup.run_id, error)) ||
        !reject_filter_remove_corrected(&store->reject_filter, db, store->setup.layout, store->setup.run_id, batch,
                                        error))
        return false;
    if (batch->reject_count && !save_rejects(store, db, batch, error))
        return false;
    if (batch->has_undated_deletes && !dimension_state_mark_undated_deletes(db, store->setup.layout->state.id, error))
        return false;
    return save_progress(store, db, batch, variables, error);
}
