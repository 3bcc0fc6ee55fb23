#include "scd/state/lease.h"
#include "scd/store/apply.h"
#include "scd/store/commit_metadata.h"
#include "scd/store/erasure_filter.h"
#include "scd/store/sentinel.h"
#include "scd/store/sort.h"
#include "scd/store/store_internal.h"
#include "scd/table/predicates.h"
#include "scd/table/redaction.h"

#include <assert.h>
#include <stdlib.h>

constexpr size_t INITIAL_FETCH_KEY_COUNT = 64;
constexpr size_t MIN_BULK_BATCH_EVENTS = 1000;
constexpr int64_t MAX_BULK_LOAD_PAUSE_US = SECOND;

bool store_prepare(Db *db, StoreSetup *setup, Error *error) {
    const Layout *layout = setup->layout;
    setup->is_table_empty = setup->is_side_table_empty = false;
    if (!layout_has_table(layout) || setup->print_dry_run)
        return true;
    Buffer sql = {};
    Arena arena = {};
    buffer_printf(&sql, "select not exists (select from %s t where %s), not exists (select from %s)",
                  layout->catalog.quoted_name, predicate_build_complete_key(&arena, layout), layout->side_table);
    bool ok = lease_begin_transaction(db, &layout->state, "", error) && sentinel_check_all(db, layout, error);
    SCOPED_RESULT emptiness = ok ? db_query(db, error, buffer_get_cstring(&sql)) : nullptr;
    arena_free(&arena);
    buffer_free(&sql);
    if (emptiness) {
        setup->is_table_empty = db_get_bool(emptiness, 0, 0);
        setup->is_side_table_empty = db_get_bool(emptiness, 0, 1);
    }
    return db_end_transaction(db, emptiness, error);
}

Store *store_new(const StoreSetup *setup, size_t writer) {
    Store *store = must_calloc(1, sizeof *store);
    *store = (Store){
        .setup = *setup,
        .writer = writer,
        .cache = cache_new(&setup->layout->fold_options, setup->cache_budget,
                           setup->is_table_empty && setup->is_side_table_empty),
        .fetcher = {.layout = setup->layout, .arena = &store->arena, .is_side_table_empty = setup->is_side_table_empty},
        .write_set = {.layout = setup->layout,
                      .arena = &store->arena,
                      .sequence_usage = setup->sequence_usage,
                      .known_gap_count = setup->sequence_usage->gap_count},
        .max_fetch_key_count = INITIAL_FETCH_KEY_COUNT,
        .sentinel = {.layout = setup->layout, .writer = writer},
    };
    return store;
}

void store_free(Store *store) {
    if (!store)
        return;
    cache_free(store->cache);
    write_set_free(&store->write_set);
    reject_filter_free(&store->reject_filter);
    arena_free(&store->arena);
    sentinel_free(&store->sentinel);
    buffer_free(&store->scratch);
    buffer_free(&store->sorted_events);
    buffer_free(&store->pending_states);
    buffer_free(&store->unresolved_keys);
    free(store);
}

static bool needs_cast(const Event *event) {
    return event_has_values(event) && !event->is_cast;
}

/* Has PostgreSQL parse the text values of an opaque column. Stores the binary results in `cast_rows`, which has an
 * element for each event. */
[[nodiscard]] static bool cast_column(const Store *store, Db *db, Batch *batch, size_t column, Event **events,
                                      Value **cast_rows, size_t count, Error *error) {
    DbArray texts = {};
    db_array_start(&texts, type_get_oid(TYPE_TEXT));
    for (size_t i = 0; i < count; i++)
        db_array_add(&texts, cast_rows[i] ? events[i]->values[column] : NULL_VALUE);
    const TableColumn *target = store->setup.layout->columns[column];
    Value parameter = db_array_to_value(&texts);
    SCOPED_RESULT result = db_query_binary(
        db, error, arena_printf(&batch->arena, "select unnest($1::text[])::%s", target->sql_type), &parameter, 1);
    buffer_free(&texts.bytes);
    if (!result)
        return fail_with_context(error, "column \"%s\"", target->name);
    for (size_t i = 0; i < count; i++)
        if (cast_rows[i] && cast_rows[i][column].size >= 0)
            cast_rows[i][column] = value_copy(&batch->arena, db_get_value(result, (int)i, 0));
    return true;
}

[[nodiscard]] static bool cast_opaque_columns(const Store *store, Db *db, Batch *batch, Event **events, size_t count,
                                              Error *error) {
    const FoldOptions *options = &store->setup.layout->fold_options;
    Value **cast_rows = nullptr;
    for (size_t column = options->key_column_count; column < options->column_count; column++) {
        if (options->columns[column].type.kind != TYPE_OPAQUE || column_is_derived(&options->columns[column]))
            continue;
        if (!cast_rows) {
            cast_rows = arena_array(&batch->arena, Value *, count);
            for (size_t i = 0; i < count; i++)
                if (needs_cast(events[i]))
                    cast_rows[i] = arena_copy(&batch->arena, events[i]->values, options->column_count * sizeof(Value));
        }
        if (!cast_column(store, db, batch, column, events, cast_rows, count, error))
            return false;
    }
    for (size_t i = 0; cast_rows && i < count; i++) {
        events[i]->values = cast_rows[i] ? cast_rows[i] : events[i]->values;
        events[i]->is_cast = true;
    }
    return true;
}

/* Applies all of the events. If it fails with ERROR_RECORD, it has rolled back all of their writes. */
[[nodiscard]] static bool apply_in_savepoint(Store *store, Db *db, Batch *batch, Event **events, size_t count,
                                             Error *error) {
    store->has_uncommitted_cache_entries = false;
    if (!db_run_script(db, "savepoint events", error))
        return false;
    if ((store->setup.print_dry_run || sentinel_read_xid(&store->sentinel, db, &store->write_set.xid, error)) &&
        cast_opaque_columns(store, db, batch, events, count, error) && store_apply(store, db, events, count, error))
        return true;
    if (error->kind != ERROR_RECORD)
        return false;
    if (store->has_uncommitted_cache_entries || error->code == ERROR_CODE_ROW_COUNT_MISMATCH) {
        cache_free(store->cache);
        store->cache = cache_new(&store->setup.layout->fold_options, store->setup.cache_budget, false);
        store->write_set.known_gap_count = store->setup.sequence_usage->gap_count;
    }
    Error rollback_error;
    if (!db_run_script(db, "rollback to events; release events", &rollback_error))
        *error = rollback_error;
    return false;
}

/* Formats a row for its reject, because a row from a query has no message bytes. */
static Bytes format_row(Arena *arena, const FoldOptions *options, const Value *values) {
    Buffer text = {};
    for (size_t i = 0; i < options->column_count; i++) {
        if (values[i].size < 0 || options->columns[i].type.kind == TYPE_OPAQUE)
            continue;
        buffer_add_text(&text, i ? ", " : "");
        value_format(&text, options->columns[i].type, values[i]);
    }
    Bytes copy = {arena_copy(arena, text.data, text.size), text.size};
    buffer_free(&text);
    return copy;
}

[[nodiscard]] static bool reject_event(Store *store, Db *db, Batch *batch, Event **event, Error *error) {
    const FoldOptions *options = &store->setup.layout->fold_options;
    if ((*event)->kind == EVENT_RESOLVE) {
        Buffer key = {};
        key_format_json(&key, store->setup.layout, (*event)->key);
        error_add_context(error, "key %s", buffer_get_cstring(&key));
        buffer_free(&key);
        error->kind = ERROR_FATAL;
        error_set_default_hint(
            error, error->code == ERROR_CODE_FOREIGN_KEY
                       ? "A change of the parent removes a row of this key. Point the rows that refer to it elsewhere, "
                         "or load their table with a lookup."
                       : "Fix the constraint. A lookup column that is NOT NULL needs `unknown_member` in its parent.");
        return false;
    }
    const TableSpec *spec = store->setup.layout->spec;
    if (spec->mask_secret)
        redact_error(store->setup.layout, error);
    if (!store->has_stored_event && ++store->rejected_count == store->setup.stop_after_rejects) {
        error_add_context(
            error, "the table rejected all of the first %lld events, so none is stored as a reject. The last error",
            (long long)store->rejected_count);
        error->kind = ERROR_FATAL;
        return fail_with_hint(
            error, "Fix the cause. To store such events as rejects and continue, set `stop_after_rejects: 0`.");
    }
    error_set_default_hint(
        error, store->setup.layout->spec->is_from_topic
                   ? "Fix the constraint or the conflicting row, then run `tidemark rejects replay`."
                   : "Fix the constraint or the conflicting row; docs/files.md says how to load the row again.");
    Message message = (*event)->message;
    if (!message.value.data && (*event)->values && !spec->is_from_topic && !spec->mask_secret)
        message.value = format_row(&batch->arena, options, (*event)->values);
    bool is_correctable = !store->setup.layout->spec->is_from_topic && options->order == ORDER_TIME;
    batch_add_reject(batch, &message, error, false,
                     is_correctable ? reject_compute_event_digest((*event)->key_digest, (*event)->time) : 0)
        ->key_digest = reject_get_key_digest((*event)->key_digest);
    (*event)->outcome = OUTCOME_REJECTED;
    bool is_dated = options->order == ORDER_TIME && (event_has_values(*event) || (*event)->kind == EVENT_DELETE);
    if ((!is_dated && (*event)->kind != EVENT_READ) || !store->setup.layout->spec->is_from_topic)
        return true;
    (*event)->kind = EVENT_REJECT_MARKER;
    return apply_in_savepoint(store, db, batch, event, 1, error) ? db_run_script(db, "release events", error)
                                                                 : error->kind == ERROR_RECORD;
}

/* The failed attempt may have used a cached row that was changed externally, and has then emptied the cache. Or a
 * parent has removed a row while its child was writing a reference to it. */
static bool may_succeed_on_retry(const Store *store, const Error *error) {
    return error->code == ERROR_CODE_ROW_COUNT_MISMATCH ||
           (error->code == ERROR_CODE_FOREIGN_KEY &&
            (store->setup.layout->lookup_count || store->write_set.has_subscribers));
}

/* Bisects the events until each one that the table rejects is isolated. Preserves the order of each key's events. */
[[nodiscard]] static bool apply_or_split(Store *store, Db *db, Batch *batch, Event **events, size_t count,
                                         Error *error) {
    assert(count > 0);
    bool is_applied = apply_in_savepoint(store, db, batch, events, count, error);
    for (int retry = 0;
         !is_applied && may_succeed_on_retry(store, error) && retry < (count == 1 ? 2 : count == store->event_count);
         retry++)
        is_applied = apply_in_savepoint(store, db, batch, events, count, error);
    if (is_applied) {
        store->has_stored_event |= events[0]->kind != EVENT_REJECT_MARKER;
        return count == store->event_count || db_run_script(db, "release events", error);
    }
    if (error->kind != ERROR_RECORD)
        return false;
    store->has_split_batch = true;
    if (count == 1)
        return (*events)->kind == EVENT_REJECT_MARKER || reject_event(store, db, batch, events, error);
    return apply_or_split(store, db, batch, events, count / 2, error) &&
           apply_or_split(store, db, batch, events + count / 2, count - count / 2, error);
}

/* The lock keeps the table's definition as it is until the commit. Values are sent in the binary format of the layout's
 * types, which PostgreSQL could misread as another type's. */
[[nodiscard]] static bool check_table_definition(Store *store, Db *db, Error *error) {
    const Layout *layout = store->setup.layout;
    SCOPED_RESULT signature = db_check_result(db, PQexec(db, layout->statements.lock_and_get_signature), error);
    store->write_set.has_subscribers = signature && db_get_bool(signature, 0, 1);
    if (!signature || strcmp(PQgetvalue(signature, 0, 0), layout->catalog.signature) == 0)
        return signature;
    return fail(error, ERROR_TRANSIENT, "the table's definition has changed, so it is read again");
}

[[nodiscard]] static bool write_events(Store *store, Db *db, Batch *batch, Error *error) {
    size_t count = batch_count_events(batch);
    store->sorted_events.size = 0;
    buffer_add(&store->sorted_events, batch->events.data, batch->events.size);
    Event **sorted = (Event **)store->sorted_events.data;
    const Layout *layout = store->setup.layout;
    for (size_t i = 0; layout->spec->mask_secret && i < count; i++)
        redact_message(&sorted[i]->message);
    if (!erasure_filter_events(store->setup.print_dry_run ? nullptr : db, layout, batch->topic, sorted, &count, error))
        return false;
    store->event_count = count;
    events_sort(sorted, count, &store->scratch);
    store->write_set.published_watermark = batch->published_watermark;
    store->is_bulk_batch = count >= MIN_BULK_BATCH_EVENTS;
    if (store->setup.print_dry_run)
        return !count || apply_or_split(store, db, batch, sorted, count, error);
    /* Without a sequence to watch, an external insert during a pause in loading is undetectable. */
    if (!store->setup.layout->sequence.is_watched && store->last_commit_time_us &&
        monotonic_now() - store->last_commit_time_us > MAX_BULK_LOAD_PAUSE_US)
        cache_mark_incomplete(store->cache);
    /* A new subtransaction gives the sentinel an xmin that is not older than that of any row of this batch. */
    return check_table_definition(store, db, error) && sentinel_check(&store->sentinel, db, error) &&
           commit_metadata_remove_replayed(store, db, batch, error) &&
           (!count || apply_or_split(store, db, batch, sorted, count, error)) &&
           (!store->has_split_batch || db_run_script(db, "savepoint sentinel", error)) &&
           sentinel_save(&store->sentinel, db, error);
}

[[nodiscard]] static bool write_batch(Store *store, Db *db, Batch *batch, Error *error) {
    const Layout *layout = store->setup.layout;
    bool has_events = batch_count_events(batch);
    store->has_split_batch = false;
    store->has_stored_event |= batch->unchanged_rows.count > 0;
    if (store->setup.print_dry_run
            ? !db_run_script(db, "begin read only", error)
            : !lease_begin_transaction(db, &layout->state, has_events ? layout->statements.transaction_settings : "",
                                       error))
        return false;
    return (!has_events || write_events(store, db, batch, error)) && commit_metadata_write(store, db, batch, error);
}

bool store_commit(Store *store, Db *db, Batch *batch, Error *error) {
    store->now = instant_now();
    if (db_end_transaction(db, write_batch(store, db, batch, error), error)) {
        store->last_commit_time_us = monotonic_now();
        return true;
    }
    if (error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    return false;
}
