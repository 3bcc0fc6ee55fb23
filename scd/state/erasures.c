#include "scd/state/erasures.h"

static const char SQL_ERASURES_SAVE[] = {
#embed "sql/erasures_save.sql" suffix(, 0)
};
static const char SQL_ERASURES_RENAME_COLUMN[] = {
#embed "sql/erasures_rename_column.sql" suffix(, 0)
};
static const char SQL_ERASURES_CLEAR_REJECTS[] = {
#embed "sql/erasures_clear_rejects.sql" suffix(, 0)
};

[[nodiscard]] static bool read_files(Db *db, Arena *arena, const char *dimension_name, ErasureList *list,
                                     Error *error) {
    SCOPED_RESULT rows = db_query(db, error,
                                  "select digest, erasure_id from tidemark.state_erased_files where dimension = $1 "
                                  "order by digest collate \"C\"",
                                  dimension_name);
    for (int i = 0; i < PQntuples(rows); i++)
        arena_append(arena, list->files, list->file_count,
                     (ErasedFile){db_get_text(arena, rows, i, 0), db_get_number(rows, i, 1)});
    return rows;
}

bool erasures_read(Db *db, Arena *arena, const char *dimension_name, ErasureList *list, Error *error) {
    enum { KEY_HASH, ID, SALT, COLUMNS, ERASED_AT, MAX_EVENT_TIME, END_OFFSETS, VERSIONS };
    SCOPED_RESULT rows = db_query_binary(
        db, error,
        "select key_hash, id, salt, columns::text, tidemark.micros(erased_at), max_event_time, end_offsets::text, "
        "versions::text from tidemark.state_erasures where dimension = $1::text order by 1, 2",
        (Value[]){value_from_cstring(dimension_name)}, 1);
    *list = (ErasureList){.erasures = arena_array(arena, Erasure, (size_t)PQntuples(rows)),
                          .count = (size_t)PQntuples(rows)};
    if (!list->count)
        return rows;
    Bytes salt = db_get_bytes(rows, 0, SALT);
    list->salt = (Bytes){arena_copy(arena, salt.data, salt.size), salt.size};
    for (int i = 0; i < PQntuples(rows); i++) {
        Erasure *erasure = &list->erasures[i];
        *erasure = (Erasure){.id = db_get_integer(rows, i, ID),
                             .columns = db_get_text(arena, rows, i, COLUMNS),
                             .erased_at = db_get_integer(rows, i, ERASED_AT),
                             .max_event_time = db_get_integer(rows, i, MAX_EVENT_TIME),
                             .end_offsets = db_get_text(arena, rows, i, END_OFFSETS),
                             .versions = db_get_text(arena, rows, i, VERSIONS)};
        memcpy(erasure->key_hash, PQgetvalue(rows, i, KEY_HASH), ERASURE_HASH_BYTES);
        if (!list->last || erasure->id > list->last->id)
            list->last = erasure;
    }
    return read_files(db, arena, dimension_name, list, error);
}

static Value encode_optional_text(const char *text) {
    return text ? value_from_cstring(text) : NULL_VALUE;
}

bool erasures_save(Db *db, const char *dimension_name, Bytes salt, const Erasure *erasure, DbArray *surrogate_keys,
                   int64_t row_count, Error *error) {
    Arena arena = {};
    const Value scalars[] = {
        value_from_cstring(dimension_name),         db_value_from_bytes(salt),
        {erasure->key_hash, ERASURE_HASH_BYTES},    encode_optional_text(erasure->columns),
        value_from_int8(&arena, row_count),         value_from_int8(&arena, erasure->max_event_time),
        encode_optional_text(erasure->end_offsets), encode_optional_text(erasure->versions)};
    bool ok =
        db_clear_result(db_query_arrays(db, error, SQL_ERASURES_SAVE, scalars, COUNT_OF(scalars), surrogate_keys, 1));
    arena_free(&arena);
    return ok;
}

bool erasures_clear_versions(Db *db, int64_t id, Error *error) {
    return db_command(db, error, "update tidemark.state_erasures set versions = null where id = $1", db_number(id));
}

bool erasures_rename_column(Db *db, const char *dimension_name, const char *old_name, const char *new_name,
                            Error *error) {
    return db_command(db, error, SQL_ERASURES_RENAME_COLUMN, dimension_name, old_name, new_name);
}

bool erasures_clear_rejects(Db *db, ErasureSearch *search, ErasedRejectCounts *counts, Error *error) {
    Arena arena = {};
    const Value parameters[] = {
        value_from_int8(&arena, search->dimension_id), value_from_int8(&arena, search->key_digest),
        {&(uint8_t){search->removes_key}, 1},          db_array_to_value(&search->value_patterns),
        db_array_to_value(&search->key_patterns),      search->key_suffix};
    SCOPED_RESULT row = db_query_binary(db, error, SQL_ERASURES_CLEAR_REJECTS, parameters, COUNT_OF(parameters));
    arena_free(&arena);
    if (row)
        *counts = (ErasedRejectCounts){db_get_integer(row, 0, 0), db_get_integer(row, 0, 1), db_get_integer(row, 0, 2)};
    return row;
}
