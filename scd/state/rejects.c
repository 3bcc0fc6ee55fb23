#include "scd/state/rejects.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/terminal/output.h"

static const char SQL_REJECTS_SAVE[] = {
#embed "sql/rejects_save.sql" suffix(, 0)
};
static const char SQL_REJECTS_DELETE_CORRECTED[] = {
#embed "sql/rejects_delete_corrected.sql" suffix(, 0)
};
static const char SQL_REJECTS_SAVE_REPLAY_RESULTS[] = {
#embed "sql/rejects_save_replay_results.sql" suffix(, 0)
};
static const char SQL_REJECTS_READ_OFFSETS[] = {
#embed "sql/rejects_read_offsets.sql" suffix(, 0)
};
static const char SQL_REJECTS_SELECT[] = {
#embed "sql/rejects_select.sql" suffix(, 0)
};
static const char SQL_REJECTS_FIND_MISSING[] = {
#embed "sql/rejects_find_missing.sql" suffix(, 0)
};

/* The stored form of each header: its name with a NUL, a 32-bit length (-1 for no value), and its value. */
static void pack_headers(Buffer *out, const Message *message) {
    for (size_t i = 0; i < message->header_count; i++) {
        buffer_add(out, message->headers[i].name, strlen(message->headers[i].name) + 1);
        db_add_value(out, db_value_from_bytes(message->headers[i].value));
    }
}

/* The headers borrow from `packed`. */
static void unpack_headers(Arena *arena, Bytes packed, Message *message) {
    Header *headers = nullptr;
    message->header_count = 0;
    for (size_t offset = 0; offset < packed.size;) {
        const char *name = (const char *)packed.data + offset;
        offset += strnlen(name, packed.size - offset) + 1 + 4;
        int32_t size = offset <= packed.size ? load_int32(packed.data + offset - 4) : INT32_MAX;
        Bytes value = size < 0 ? (Bytes){} : (Bytes){packed.data + offset, (size_t)size};
        offset += value.size;
        if (offset <= packed.size)
            arena_append(arena, headers, message->header_count, (Header){name, value});
    }
    message->headers = headers;
}

bool rejects_save(Db *db, int32_t dimension_id, const char *stream, const Reject *rejects, size_t count,
                  NewRejectCounts *new_counts, Error *error) {
    enum {
        PARTITION,
        OFFSET,
        SENT_AT,
        KEY,
        VALUE,
        HEADERS,
        REASON,
        HINT,
        HAS_MISSING_VALUE,
        DIGEST,
        KEY_DIGEST,
        ARRAY_COUNT
    };
    static const TypeKind ELEMENT_KINDS[ARRAY_COUNT] = {TYPE_INT8,  TYPE_INT8,  TYPE_TIMESTAMPTZ, TYPE_BYTEA,
                                                        TYPE_BYTEA, TYPE_BYTEA, TYPE_TEXT,        TYPE_TEXT,
                                                        TYPE_INT8,  TYPE_INT8,  TYPE_INT8};
    DbArray arrays[ARRAY_COUNT] = {};
    db_arrays_start(arrays, ELEMENT_KINDS, ARRAY_COUNT);
    Arena arena = {};
    Buffer headers = {};
    for (const Reject *reject = rejects; reject < rejects + count; reject++) {
        const Message *message = &reject->message;
        headers.size = 0;
        pack_headers(&headers, message);
        db_array_add_int8(&arrays[PARTITION], message->partition);
        db_array_add_int8(&arrays[OFFSET], message->offset);
        db_array_add_time(&arrays[SENT_AT], message->timestamp);
        db_array_add(&arrays[KEY], db_value_from_bytes(message->key));
        db_array_add(&arrays[VALUE], db_value_from_bytes(message->value));
        db_array_add(&arrays[HEADERS], (Value){headers.data, headers.size ? (int32_t)headers.size : SIZE_NULL});
        db_array_add(&arrays[REASON], value_from_cstring(db_escape_for_server(db, &arena, reject->reason)));
        db_array_add(&arrays[HINT], value_from_cstring(db_escape_for_server(db, &arena, reject->hint)));
        db_array_add_int8(&arrays[HAS_MISSING_VALUE], reject->has_missing_value);
        db_array_add_int8(&arrays[DIGEST], reject->event_digest);
        db_array_add_int8(&arrays[KEY_DIGEST], reject->key_digest);
    }
    const Value scalars[] = {value_from_int8(&arena, dimension_id), value_from_cstring(stream)};
    SCOPED_RESULT row = db_query_arrays(db, error, SQL_REJECTS_SAVE, scalars, COUNT_OF(scalars), arrays, ARRAY_COUNT);
    db_arrays_free(arrays, ARRAY_COUNT);
    buffer_free(&headers);
    arena_free(&arena);
    if (row)
        *new_counts = (NewRejectCounts){db_get_integer(row, 0, 0), db_get_integer(row, 0, 1)};
    return row;
}

bool rejects_delete_replayed(Db *db, int32_t dimension_id, const char *stream, const Message *message, Error *error) {
    return db_command(
        db, error,
        "delete from tidemark.state_rejects where (dimension_id, topic, partition, \"offset\") = ($1, $2, $3, $4)",
        db_number(dimension_id), stream, db_number(message->partition), db_number(message->offset));
}

bool rejects_delete_corrected(Db *db, int32_t dimension_id, const char *stream, int64_t run_id,
                              const int64_t *event_digests, size_t count, Error *error) {
    Buffer array = {};
    bool ok = db_command(db, error, SQL_REJECTS_DELETE_CORRECTED, db_number(dimension_id),
                         db_format_number_array(&array, event_digests, count), stream, db_number(run_id));
    buffer_free(&array);
    return ok;
}

bool rejects_redact_all(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error,
                      "with runs as (update tidemark.state_runs set error = 'erased' where dimension_id = $1 and error "
                      "is not null) update tidemark.state_rejects set key = null, value = null, headers = null, "
                      "reason = 'the message and the reason were erased', hint = null where dimension_id = $1",
                      db_number(dimension_id));
}

bool rejects_delete_by_id(Db *db, const int64_t *ids, size_t count, Error *error) {
    Buffer array = {};
    bool ok = db_command(db, error, "delete from tidemark.state_rejects where id = any ($1::bigint[])",
                         db_format_number_array(&array, ids, count));
    buffer_free(&array);
    return ok;
}

bool rejects_save_replay_results(Db *db, int32_t dimension_id, const ReplayResult *results, size_t count,
                                 Error *error) {
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows,
                              json_pack("{sIsoso}", "id", (json_int_t)results[i].id, "reason",
                                        json_from_text(results[i].reason), "hint", json_from_text(results[i].hint)));
    char *text = json_dumps(rows, JSON_COMPACT);
    bool ok = db_command(db, error, SQL_REJECTS_SAVE_REPLAY_RESULTS, db_number(dimension_id), text);
    free(text);
    json_decref(rows);
    return ok;
}

static int64_t *copy_numbers(Arena *arena, const PGresult *rows, size_t *count) {
    *count = (size_t)PQntuples(rows);
    int64_t *numbers = arena_array(arena, int64_t, *count);
    for (int i = 0; i < PQntuples(rows); i++)
        numbers[i] = db_get_number(rows, i, 0);
    return numbers;
}

bool rejects_read_event_digests(Db *db, Arena *arena, int32_t dimension_id, int64_t **event_digests, size_t *count,
                                Error *error) {
    SCOPED_RESULT rows =
        db_query(db, error,
                 "select event_digest from tidemark.state_rejects where dimension_id = $1 and event_digest is not null",
                 db_number(dimension_id));
    *event_digests = copy_numbers(arena, rows, count);
    return rows;
}

bool rejects_read_offsets(Db *db, Arena *arena, int32_t dimension_id, const char *stream, int64_t **offsets,
                          size_t *count, Error *error) {
    SCOPED_RESULT rows = db_query(db, error, SQL_REJECTS_READ_OFFSETS, db_number(dimension_id), stream);
    *offsets = copy_numbers(arena, rows, count);
    return rows;
}

/* Returns a JSON array, which the caller frees. */
static char *format_dimension_names(const RejectSelection *selection) {
    json_t *names = json_array();
    for (size_t i = 0; i < selection->dimension_count; i++)
        json_array_append_new(names, json_string(selection->dimension_names[i]));
    char *text = json_dumps(names, JSON_COMPACT);
    json_decref(names);
    return text;
}

static bool send_selection(Db *db, const RejectSelection *selection) {
    char *names = format_dimension_names(selection);
    Buffer ids = {};
    ShortString limit = db_format_number(selection->limit);
    const char *parameters[] = {
        names, selection->id_count ? db_format_number_array(&ids, selection->ids, selection->id_count) : nullptr,
        selection->limit ? limit.text : nullptr, selection->includes_payload ? "t" : "f",
        selection->is_in_source_order ? "t" : "f"};
    bool ok =
        PQsendQueryParams(db, SQL_REJECTS_SELECT, COUNT_OF(parameters), nullptr, parameters, nullptr, nullptr, 1) &&
        PQsetSingleRowMode(db);
    buffer_free(&ids);
    free(names);
    return ok;
}

[[nodiscard]] static bool process_row(const PGresult *row, RejectCallback *callback, void *context,
                                      int64_t *match_count, Error *error) {
    enum {
        ID,
        DIMENSION,
        STREAM,
        PARTITION,
        OFFSET,
        SENT_AT,
        REJECTED_AT,
        REASON,
        HINT,
        HAS_MISSING_VALUE,
        KEY,
        VALUE,
        HEADERS,
        MATCH_COUNT
    };
    StoredReject reject = {
        .id = db_get_integer(row, 0, ID),
        .dimension_name = PQgetvalue(row, 0, DIMENSION),
        .stream = PQgetvalue(row, 0, STREAM),
        .message = {.key = db_get_bytes(row, 0, KEY),
                    .value = db_get_bytes(row, 0, VALUE),
                    .partition = (int32_t)db_get_integer(row, 0, PARTITION),
                    .offset = db_get_integer(row, 0, OFFSET),
                    .timestamp = PQgetisnull(row, 0, SENT_AT) ? INSTANT_NONE : db_get_integer(row, 0, SENT_AT)},
        .rejected_at = db_get_integer(row, 0, REJECTED_AT),
        .reason = PQgetvalue(row, 0, REASON),
        .hint = PQgetvalue(row, 0, HINT),
        .has_missing_value = *PQgetvalue(row, 0, HAS_MISSING_VALUE) != 0,
    };
    *match_count = db_get_integer(row, 0, MATCH_COUNT);
    Arena arena = {};
    unpack_headers(&arena, db_get_bytes(row, 0, HEADERS), &reject.message);
    bool ok = callback(context, &reject, error);
    arena_free(&arena);
    return ok;
}

bool rejects_for_each(Db *db, const RejectSelection *selection, RejectCallback *callback, void *context,
                      int64_t *match_count, Error *error) {
    *match_count = 0;
    if (!send_selection(db, selection))
        return db_check_result(db, nullptr, error);
    for (PGresult *next; (next = PQgetResult(db));) {
        SCOPED_RESULT row = db_check_result(db, next, error);
        if (!row || (PQntuples(row) && !process_row(row, callback, context, match_count, error)))
            return false;
    }
    return true;
}

bool rejects_find_missing_id(Db *db, const RejectSelection *selection, int64_t *missing_id, Error *error) {
    char *names = format_dimension_names(selection);
    Buffer ids = {};
    SCOPED_RESULT row = db_query(db, error, SQL_REJECTS_FIND_MISSING, names,
                                 db_format_number_array(&ids, selection->ids, selection->id_count));
    buffer_free(&ids);
    free(names);
    *missing_id = PQntuples(row) ? db_get_number(row, 0, 0) : -1;
    return row;
}
