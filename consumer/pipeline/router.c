#include "consumer/pipeline/router.h"

void router_free(Router *router) {
    buffer_free(&router->packed_key);
}

Bytes router_pack_key(Router *router, const Value *key) {
    router->packed_key.size = 0;
    key_pack(&router->session->layout->fold_options, key, &router->packed_key);
    return (Bytes){router->packed_key.data, router->packed_key.size};
}

static Value *copy_values(Arena *arena, const Value *values, size_t column_count, bool *has_unresolved_values) {
    size_t byte_count = 0;
    for (size_t i = 0; i < column_count; i++)
        byte_count += values[i].size > 0 ? (size_t)values[i].size : 0;
    Value *copy = arena_alloc(arena, column_count * sizeof *copy + byte_count);
    uint8_t *data = (uint8_t *)(copy + column_count);
    for (size_t i = 0; i < column_count; i++) {
        copy[i] = (Value){data, values[i].size};
        *has_unresolved_values |= value_is_unresolved(values[i]);
        if (values[i].size > 0)
            data = mempcpy(data, values[i].data, (size_t)values[i].size);
    }
    return copy;
}

void router_add_event(Router *router, const Event *event, Bytes packed_key, EventOrigin origin) {
    const Session *session = router->session;
    Digest key_digest = XXH3_128bits(packed_key.data, packed_key.size);
    size_t writer_index = store_choose_writer(key_digest, writers_get_count(session->writers));
    if (origin == ORIGIN_SOURCE && writers_has_applied(session->writers, writer_index, &event->message))
        return;
    Batch *batch = writers_get_open_batch(session->writers, writer_index);
    Event *copy = arena_copy(&batch->arena, event, sizeof *event);
    copy->key = (Bytes){arena_copy(&batch->arena, packed_key.data, packed_key.size), packed_key.size};
    copy->key_digest = key_digest;
    copy->is_replayed = origin == ORIGIN_REPLAY || origin == ORIGIN_RETRY;
    if (event->values)
        copy->values = copy_values(&batch->arena, event->values, session->layout->fold_options.column_count,
                                   &copy->has_unresolved_values);
    if (event->log)
        copy->log = arena_copy(&batch->arena, event->log, sizeof *event->log);
    if (event->dates)
        copy->dates = arena_copy(&batch->arena, event->dates, (session->config->variable_count - 1) * sizeof(Instant));
    copy->message = message_copy(&batch->arena, &event->message);
    buffer_add(&batch->events, &copy, sizeof copy);
    if (event->kind == EVENT_TOMBSTONE && !session->config->spec.is_from_log && !router->has_marked_undated_deletes)
        batch->has_undated_deletes = router->has_marked_undated_deletes = true;
}

void router_count_skipped(Router *router, const Message *message) {
    Writers *writers = router->session->writers;
    writers_get_open_batch(writers, 0)->skipped_count += !writers_has_applied(writers, 0, message);
}

/* The rows are dealt to all writers in turn, because each applies `stop_after_rejects` until it has accepted one. */
void router_count_unchanged(Router *router, UnchangedRows rows) {
    Writers *writers = router->session->writers;
    size_t writer_count = writers_get_count(writers), count = (size_t)rows.count;
    for (size_t i = 0; i < writer_count && i < count; i++) {
        Batch *batch = writers_get_open_batch(writers, (router->unchanged_row_count + i) % writer_count);
        size_t share = count / writer_count + (i < count % writer_count);
        unchanged_rows_add(&batch->unchanged_rows, (UnchangedRows){(int64_t)share, rows.max_time});
    }
    router->unchanged_row_count += count;
}

static bool add_event_for_row(Router *router, const PGresult *row, bool is_packed, const Event *event, Error *error) {
    size_t column_count = (size_t)PQnfields(row);
    Value key[column_count + 1] = {};
    for (size_t i = 0; i < column_count; i++) {
        key[i] = db_get_value(row, 0, (int)i);
        if (key[i].size < 0)
            return true; /* another tool's unknown member */
    }
    router_add_event(router, event, is_packed ? (Bytes){key->data, (size_t)key->size} : router_pack_key(router, key),
                     ORIGIN_DERIVED);
    return writers_flush(router->session->writers, FLUSH_FULL, error);
}

bool router_add_event_for_keys(Router *router, Db *db, KeyQuery query, const Event *event, Error *error) {
    const char *values[query.parameter_count + 1];
    int sizes[query.parameter_count + 1], formats[query.parameter_count + 1];
    for (size_t i = 0; i < query.parameter_count; i++) {
        values[i] = (const char *)query.parameters[i].data;
        sizes[i] = query.parameters[i].size;
        formats[i] = 1;
    }
    if (!PQsendQueryParams(db, query.sql, (int)query.parameter_count, nullptr, values, sizes, formats, 1) ||
        !PQsetSingleRowMode(db))
        return db_check_result(db, nullptr, error);
    for (PGresult *result; (result = PQgetResult(db));) {
        SCOPED_RESULT row = db_check_result(db, result, error);
        if (!row || (PQntuples(row) && !add_event_for_row(router, row, query.is_packed, event, error)))
            return false;
    }
    return true;
}
