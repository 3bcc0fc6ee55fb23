#include "scd/state/sentinels.h"

static const char SQL_SENTINELS_TOUCH[] = {
#embed "sql/sentinels_touch.sql" suffix(, 0)
};

bool sentinels_read(Db *db, Arena *arena, int32_t dimension_id, StoredSentinel **sentinels, size_t *count,
                    Error *error) {
    uint8_t id[4];
    store_int32(id, dimension_id);
    SCOPED_RESULT rows = db_query_binary(db, error,
                                         "select writer, sentinel_key, sentinel_value from tidemark.state_writers "
                                         "where dimension_id = $1 and sentinel_key is not null",
                                         &(Value){id, sizeof id}, 1);
    *count = (size_t)PQntuples(rows);
    *sentinels = arena_array(arena, StoredSentinel, *count);
    for (int i = 0; i < PQntuples(rows); i++) {
        Bytes key = db_get_bytes(rows, i, 1);
        (*sentinels)[i] = (StoredSentinel){.writer = (size_t)db_get_integer(rows, i, 0),
                                           .key = {arena_copy(arena, key.data, key.size), key.size},
                                           .fingerprint = arena_printf(arena, "%s", PQgetvalue(rows, i, 2))};
    }
    return rows;
}

bool sentinels_find_older_row(Db *db, int32_t dimension_id, size_t writer, const char *quoted_table, bool *is_found,
                              Error *error) {
    Buffer sql = {};
    buffer_printf(&sql,
                  "select from %s t where age(t.xmin) >= (select age(xmin) from tidemark.state_writers where "
                  "(dimension_id, writer) = ($1, $2)) limit 1",
                  quoted_table);
    SCOPED_RESULT row =
        db_query(db, error, buffer_get_cstring(&sql), db_number(dimension_id), db_number((int64_t)writer));
    buffer_free(&sql);
    *is_found = PQntuples(row);
    return row;
}

bool sentinels_save(Db *db, int32_t dimension_id, size_t writer, Bytes key, const FingerprintExpression *expression,
                    Buffer *fingerprint, Error *error) {
    size_t count = expression->parameter_count;
    Value parameters[count + 1];
    memcpy(parameters, expression->parameters, count * sizeof *parameters);
    parameters[count] = db_value_from_bytes(key);
    Buffer sql = {};
    buffer_printf(&sql,
                  "insert into tidemark.state_writers values (%d, %zu, $%zu, %s) on conflict (dimension_id, writer) "
                  "do update set sentinel_key = excluded.sentinel_key, sentinel_value = excluded.sentinel_value "
                  "returning sentinel_value",
                  dimension_id, writer, count + 1, expression->sql);
    SCOPED_RESULT row = db_query_binary(db, error, buffer_get_cstring(&sql), parameters, count + 1);
    buffer_free(&sql);
    fingerprint->size = 0;
    if (row)
        buffer_add_text(fingerprint, PQgetvalue(row, 0, 0));
    return row;
}

bool sentinels_touch(Db *db, int32_t dimension_id, size_t writer, uint32_t *xid, Error *error) {
    SCOPED_RESULT row = db_query(db, error, SQL_SENTINELS_TOUCH, db_number(dimension_id), db_number((int64_t)writer));
    *xid = row ? (uint32_t)db_get_number(row, 0, 0) : 0;
    return row;
}

bool sentinels_delete(Db *db, int32_t dimension_id, size_t writer, Error *error) {
    return db_command(db, error, "delete from tidemark.state_writers where (dimension_id, writer) = ($1, $2)",
                      db_number(dimension_id), db_number((int64_t)writer));
}

bool sentinels_delete_all(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error, "delete from tidemark.state_writers where dimension_id = $1", db_number(dimension_id));
}

bool sentinels_delete_key(Db *db, int32_t dimension_id, Bytes key, Error *error) {
    uint8_t id[4];
    store_int32(id, dimension_id);
    return db_clear_result(
        db_query_binary(db, error, "delete from tidemark.state_writers where (dimension_id, sentinel_key) = ($1, $2)",
                        (Value[]){{id, sizeof id}, db_value_from_bytes(key)}, 2));
}
