#include "scd/state/system_times.h"

#include <stdio.h>
#include <stdlib.h>

ShortString system_times_get_table_name(int32_t id) {
    ShortString name;
    snprintf(name.text, sizeof name.text, "superseded_%d", id);
    return name;
}

bool system_times_read_id(Db *db, const char *dimension_name, int32_t *id, Error *error) {
    SCOPED_RESULT row =
        db_query(db, error, "select max(id) from tidemark.state_system_times where dimension = $1", dimension_name);
    *id = row ? (int32_t)db_get_number(row, 0, 0) : 0;
    return row;
}

bool system_times_register(Db *db, const char *dimension_name, bool is_table_empty, int32_t *id, Error *error) {
    return db_command(db, error, "insert into tidemark.state_system_times (dimension, known_since) values ($1, $2)",
                      dimension_name, is_table_empty ? "-infinity" : "now") &&
           system_times_read_id(db, dimension_name, id, error);
}

bool system_times_prune(Db *db, int32_t, int32_t id, Instant cutoff, int64_t *row_count, Error *error) {
    char sql[128];
    snprintf(sql, sizeof sql, "delete from tidemark.%s where scd_known_to <= $1", system_times_get_table_name(id).text);
    SCOPED_RESULT deleted = db_query(db, error, sql, db_time(cutoff));
    *row_count = deleted ? strtoll(PQcmdTuples(deleted), nullptr, 10) : 0;
    return deleted &&
           db_command(db, error,
                      "update tidemark.state_system_times set known_since = greatest(known_since, $2) where id = $1",
                      db_number(id), db_time(cutoff));
}

bool system_times_delete(Db *db, const char *dimension_name, Error *error) {
    int32_t id;
    if (!system_times_read_id(db, dimension_name, &id, error))
        return false;
    char sql[192];
    snprintf(sql, sizeof sql, "drop table if exists tidemark.%s; delete from tidemark.state_system_times where id = %d",
             system_times_get_table_name(id).text, id);
    return !id || db_run_script(db, sql, error);
}
