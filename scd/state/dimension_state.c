#include "scd/state/dimension_state.h"

#include "scd/state/migrate.h"

static const char SQL_DIMENSION_READ[] = {
#embed "sql/dimension_read.sql" suffix(, 0)
};
static const char SQL_DIMENSION_LOCATE_TABLE[] = {
#embed "sql/dimension_locate_table.sql" suffix(, 0)
};
static const char SQL_DIMENSION_RAISE_PRUNE_CUTOFF[] = {
#embed "sql/dimension_raise_prune_cutoff.sql" suffix(, 0)
};

bool dimension_state_refresh(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state, Error *error) {
    SCOPED_RESULT row = db_query(db, error, SQL_DIMENSION_READ, spec->name);
    if (row && PQntuples(row))
        *state = (DimensionState){
            .id = (int32_t)db_get_number(row, 0, 0),
            .schema = db_get_text(arena, row, 0, 1),
            .epoch = db_get_number(row, 0, 2),
            .writer_count = (size_t)db_get_number(row, 0, 3),
            .settings = db_get_text(arena, row, 0, 4),
            .has_created_table = db_get_bool(row, 0, 5),
            .has_seen_rows = db_get_bool(row, 0, 6),
            .has_streamed = db_get_bool(row, 0, 7),
            .has_undated_deletes = db_get_bool(row, 0, 8),
            .cutover = db_get_time(row, 0, 9),
            .prune_cutoff = db_get_time(row, 0, 10),
            .snapshot_at = db_get_time(row, 0, 11),
            .oldest_transaction_start = db_get_time(row, 0, 12),
            .cluster_id = db_get_text(arena, row, 0, 13),
            .owner_token = db_get_number(row, 0, 14),
            .is_owner_alive = db_get_bool(row, 0, 15),
            .published_watermark = db_get_time(row, 0, 16),
            .first_message_time = db_get_time(row, 0, 17),
            .needs_surrogate_gap = db_get_bool(row, 0, 18),

            .format_version = state->format_version,
        };
    return row;
}

bool dimension_state_read(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state, Error *error) {
    *state = (DimensionState){.cutover = INSTANT_NONE,
                              .prune_cutoff = INSTANT_NONE,
                              .snapshot_at = INSTANT_NONE,
                              .oldest_transaction_start = INSTANT_NONE,
                              .published_watermark = INSTANT_NONE,
                              .first_message_time = INSTANT_NONE};
    if (!state_read_format_version(db, &state->format_version, error) ||
        (state->format_version && !dimension_state_refresh(db, arena, spec, state, error)))
        return false;
    if (state->id)
        return true;
    SCOPED_RESULT schema = db_query(db, error, SQL_DIMENSION_LOCATE_TABLE, spec->schema, spec->table);
    if (schema)
        state->schema = db_get_text(arena, schema, 0, 0);
    return schema;
}

bool dimension_state_register(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state, Error *error) {
    if (!db_command(db, error,
                    "insert into tidemark.state_dimensions (name, table_schema, table_name) values ($1, $2, $3) "
                    "on conflict do nothing",
                    spec->name, state->schema, spec->table) ||
        !dimension_state_refresh(db, arena, spec, state, error))
        return false;
    if (state->id)
        return true;
    SCOPED_RESULT other = db_query(
        db, error, "select max(name) from tidemark.state_dimensions where (table_schema, table_name) = ($1, $2)",
        state->schema, spec->table);
    if (!other)
        return false;
    error_set(error, ERROR_FATAL, "the table already belongs to the dimension %s", PQgetvalue(other, 0, 0));
    return fail_with_hint(error, "Write `table: %s` in the config.", PQgetvalue(other, 0, 0));
}

bool dimension_state_save_settings(Db *db, const DimensionState *state, Error *error) {
    return db_command(db, error,
                      "update tidemark.state_dimensions set settings = $2, created_table = $3, has_seen_rows = $4, "
                      "has_streamed = $5, cutover = $6 where id = $1",
                      db_number(state->id), state->settings, db_number(state->has_created_table),
                      db_number(state->has_seen_rows), db_number(state->has_streamed), db_time(state->cutover));
}

bool dimension_state_save_cluster_id(Db *db, int32_t dimension_id, const char *cluster_id, Error *error) {
    return db_command(db, error, "update tidemark.state_dimensions set cluster_id = $2 where id = $1",
                      db_number(dimension_id), cluster_id);
}

bool dimension_state_raise_snapshot_time(Db *db, int32_t dimension_id, Instant time, Error *error) {
    return db_command(db, error,
                      "update tidemark.state_dimensions set snapshot_at = greatest(snapshot_at, $2) where id = $1",
                      db_number(dimension_id), db_time(time));
}

bool dimension_state_lower_first_message_time(Db *db, int32_t dimension_id, Instant time, Error *error) {
    return db_command(
        db, error, "update tidemark.state_dimensions set first_message_at = least(first_message_at, $2) where id = $1",
        db_number(dimension_id), db_time(time));
}

bool dimension_state_raise_prune_cutoff(Db *db, int32_t dimension_id, Instant cutoff, Error *error) {
    return db_command(db, error, SQL_DIMENSION_RAISE_PRUNE_CUTOFF, db_number(dimension_id), db_time(cutoff));
}

bool dimension_state_mark_undated_deletes(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error, "update tidemark.state_dimensions set has_undated_deletes = true where id = $1",
                      db_number(dimension_id));
}

bool dimension_state_clear_surrogate_gap(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error, "update tidemark.state_dimensions set needs_surrogate_gap = false where id = $1",
                      db_number(dimension_id));
}

bool dimension_state_save_error(Db *db, const char *dimension_name, const char *text, Error *error) {
    return db_command(db, error,
                      "update tidemark.state_dimensions set last_error = $2, last_error_at = now() where id = "
                      "(select id from tidemark.state_dimensions where name = $1 for no key update skip locked)",
                      dimension_name, text);
}

bool dimension_state_delete(Db *db, int32_t dimension_id, Error *error) {
    Buffer sql = {};
    buffer_printf(&sql,
                  "drop table if exists tidemark.side_%d; drop type if exists tidemark.row_%d; "
                  "drop sequence if exists tidemark.keys_%d; delete from tidemark.state_dimensions where id = %d",
                  dimension_id, dimension_id, dimension_id, dimension_id);
    bool ok = db_run_script(db, buffer_get_cstring(&sql), error);
    buffer_free(&sql);
    return ok;
}
