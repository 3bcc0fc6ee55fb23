#include "scd/state/lookups.h"

#include <jansson.h>
#include <stdlib.h>

#include "scd/fold/options.h"
#include "scd/state/locks.h"

static const char SQL_LOOKUPS_SUBSCRIBE[] = {
#embed "sql/lookups_subscribe.sql" suffix(, 0)
};
static const char SQL_LOOKUPS_READ[] = {
#embed "sql/lookups_read.sql" suffix(, 0)
};
static const char SQL_LOOKUPS_READ_CHANGES[] = {
#embed "sql/lookups_read_changes.sql" suffix(, 0)
};
static const char SQL_LOOKUPS_PUBLISH[] = {
#embed "sql/lookups_publish.sql" suffix(, 0)
};

bool lookups_subscribe(Db *db, int32_t dimension_id, const char *column_name, const char *parent_name,
                       const char *const *key_columns, size_t key_column_count, const char *quoted_table,
                       const char *unresolved_key, Error *error) {
    json_t *names = json_array();
    for (size_t i = 0; i < key_column_count; i++)
        json_array_append_new(names, json_string(key_columns[i]));
    char *names_json = json_dumps(names, JSON_COMPACT);
    bool ok = db_command(db, error, SQL_LOOKUPS_SUBSCRIBE, db_number(dimension_id), column_name, parent_name,
                         quoted_table, unresolved_key, names_json);
    free(names_json);
    json_decref(names);
    return ok;
}

bool lookups_rename_column(Db *db, int32_t dimension_id, const char *old_name, const char *new_name, Error *error) {
    return db_command(
        db, error,
        "update tidemark.state_lookups set column_name = case when column_name = $2 then $3 else "
        "column_name end, key_columns = (select jsonb_agg(case when name = $2 then $3 else name end "
        "order by ordinal) from jsonb_array_elements_text(key_columns) with ordinality k (name, ordinal)) "
        "where dimension_id = $1",
        db_number(dimension_id), old_name, new_name);
}

bool lookups_read_subscription(Db *db, Arena *arena, int32_t dimension_id, const char *column_name,
                               const char *parent_name, LookupSubscription *subscription, Error *error) {
    SCOPED_RESULT result = db_query(db, error, SQL_LOOKUPS_READ, db_number(dimension_id), column_name, parent_name);
    if (result)
        *subscription = (LookupSubscription){(int32_t)db_get_number(result, 0, 0), db_get_text(arena, result, 0, 1),
                                             (int32_t)db_get_number(result, 0, 2), db_get_number(result, 0, 3)};
    return result;
}

bool lookups_wait_for_parent(Db *db, int32_t parent_id, Error *error) {
    return !parent_id ||
           db_end_transaction(db,
                              db_run_script(db, BEGIN_WITH_IDLE_TIMEOUT "set local lock_timeout = '4s'", error) &&
                                  acquire_exclusive_lock(db, parent_id, error),
                              error);
}

bool lookups_save_checked_version(Db *db, int32_t dimension_id, int32_t lookup_id, const char *version, Error *error) {
    return db_command(db, error,
                      "update tidemark.state_lookups set checked_version = $3 where dimension_id = $1 and id = $2",
                      db_number(dimension_id), db_number(lookup_id), version);
}

bool lookups_read_changes(Db *db, Arena *arena, int32_t lookup_id, LookupChange **changes, size_t *count,
                          Error *error) {
    SCOPED_RESULT rows =
        db_query_binary(db, error, SQL_LOOKUPS_READ_CHANGES, (Value[]){value_from_int8(arena, lookup_id)}, 1);
    *count = (size_t)PQntuples(rows);
    *changes = arena_array(arena, LookupChange, *count);
    for (int i = 0; i < PQntuples(rows); i++) {
        Bytes keys = db_get_bytes(rows, i, 2);
        (*changes)[i] = (LookupChange){db_get_integer(rows, i, 0),
                                       (int32_t)db_get_integer(rows, i, 1),
                                       {arena_copy(arena, keys.data, keys.size), keys.size}};
    }
    return rows;
}

bool lookups_delete_changes(Db *db, int32_t, int32_t lookup_id, const LookupChange *changes, size_t count,
                            Error *error) {
    /* Ids are listed because an entry with a lower id can commit later. */
    int64_t ids[count + 1];
    for (size_t i = 0; i < count; i++)
        ids[i] = changes[i].id;
    Buffer text = {};
    bool ok = db_command(db, error,
                         "delete from tidemark.state_lookup_changes where lookup_id = $1 and id = any ($2::bigint[])",
                         db_number(lookup_id), db_format_number_array(&text, ids, count));
    buffer_free(&text);
    return ok;
}

bool lookups_publish_changes(Db *db, int32_t parent_id, const char *parent_name, Bytes packed_keys, size_t key_count,
                             Error *error) {
    Arena arena = {};
    Value parameters[] = {value_from_cstring(parent_name), value_from_int8(&arena, parent_id),
                          value_from_int8(&arena, (int64_t)key_count), db_value_from_bytes(packed_keys)};
    bool ok = db_clear_result(db_query_binary(db, error, SQL_LOOKUPS_PUBLISH, parameters, COUNT_OF(parameters)));
    arena_free(&arena);
    return ok;
}

bool lookups_detach_children(Db *db, const char *parent_name, Oid parent_table, DbArray *surrogate_keys, Error *error) {
    uint8_t table[4];
    store_int32(table, (int32_t)parent_table);
    Value scalars[] = {value_from_cstring(parent_name), {table, sizeof table}};
    return db_clear_result(db_query_arrays(db, error, "select tidemark.detach_lookups($1::text, $2::oid, $3::bigint[])",
                                           scalars, COUNT_OF(scalars), surrogate_keys, 1));
}

bool lookups_detach_key(Db *db, const char *parent_name, DbArray arrays[2], int64_t *row_count, Error *error) {
    SCOPED_RESULT row =
        db_query_arrays(db, error, "select tidemark.detach_parent_key($1::text, $2::bigint[], $3::text[])",
                        (Value[]){value_from_cstring(parent_name)}, 1, arrays, 2);
    *row_count = row ? db_get_integer(row, 0, 0) : 0;
    return row;
}

/* Appends the other keys of `packed_keys` to `out`, and returns their number. */
static int64_t copy_other_keys(Buffer *out, Bytes packed_keys, Bytes removed_key, size_t key_column_count) {
    int64_t count = 0;
    while (packed_keys.size) {
        Bytes key = packed_keys;
        for (size_t i = 0; i < key_column_count; i++)
            key_unpack_next(&packed_keys);
        key.size -= packed_keys.size;
        if (!bytes_equal(key, removed_key)) {
            buffer_add(out, key.data, key.size);
            count++;
        }
    }
    return count;
}

bool lookups_remove_queued_key(Db *db, int32_t parent_id, Bytes packed_key, size_t key_column_count, Error *error) {
    Arena arena = {};
    SCOPED_RESULT rows =
        db_query_binary(db, error,
                        "select id, packed_keys from tidemark.state_lookup_changes "
                        "where parent_id = $1::bigint and position($2::bytea in packed_keys) > 0",
                        (Value[]){value_from_int8(&arena, parent_id), db_value_from_bytes(packed_key)}, 2);
    bool ok = rows;
    for (int i = 0; ok && i < PQntuples(rows); i++) {
        Buffer keys = {};
        int64_t count = copy_other_keys(&keys, db_get_bytes(rows, i, 1), packed_key, key_column_count);
        const Value parameters[] = {
            db_get_value(rows, i, 0), value_from_int8(&arena, count), {keys.data, (int32_t)keys.size}};
        ok = db_clear_result(db_query_binary(db, error,
                                             "update tidemark.state_lookup_changes set key_count = $2::bigint, "
                                             "packed_keys = $3::bytea where id = $1::bigint",
                                             parameters, COUNT_OF(parameters)));
        buffer_free(&keys);
    }
    arena_free(&arena);
    return ok;
}
