#include "scd/state/variables.h"

static const char SQL_VARIABLES_READ[] = {
#embed "sql/variables_read.sql" suffix(, 0)
};
static const char SQL_VARIABLES_SAVE_START_VALUE[] = {
#embed "sql/variables_save_start_value.sql" suffix(, 0)
};
static const char SQL_VARIABLES_SET[] = {
#embed "sql/variables_set.sql" suffix(, 0)
};
static const char SQL_VARIABLES_ADD_CHECKPOINTS[] = {
#embed "sql/variables_add_checkpoints.sql" suffix(, 0)
};
static const char SQL_VARIABLES_DELETE_CHECKPOINTS[] = {
#embed "sql/variables_delete_checkpoints.sql" suffix(, 0)
};

static int64_t get_optional_number(const PGresult *result, int column) {
    return PQntuples(result) && !PQgetisnull(result, 0, column) ? db_get_number(result, 0, column) : INSTANT_NONE;
}

bool variables_read(Db *db, int32_t dimension_id, VariableKey key, StoredVariable *stored, Error *error) {
    SCOPED_RESULT row = db_query(db, error, SQL_VARIABLES_READ, db_number(dimension_id), key.name,
                                 key.integer_field ? "true" : "false", key.integer_field);
    *stored = (StoredVariable){get_optional_number(row, 0), get_optional_number(row, 1),
                               PQntuples(row) && db_get_bool(row, 0, 2)};
    return row;
}

static bool write_value(Db *db, const char *sql, int32_t dimension_id, VariableKey key, int64_t value, Error *error) {
    return db_command(db, error, sql, db_number(dimension_id), key.name, key.integer_field ? nullptr : db_time(value),
                      key.integer_field && value != INSTANT_NONE ? db_number(value) : nullptr, key.integer_field);
}

bool variables_save_start_value(Db *db, int32_t dimension_id, VariableKey key, int64_t start_value, Error *error) {
    return write_value(db, SQL_VARIABLES_SAVE_START_VALUE, dimension_id, key, start_value, error);
}

bool variables_set_value(Db *db, int32_t dimension_id, VariableKey key, int64_t value, Error *error) {
    return write_value(db, SQL_VARIABLES_SET, dimension_id, key, value, error);
}

bool variables_save_checkpoint(Db *db, int32_t dimension_id, const char *name, const VariableCheckpoint *checkpoint,
                               Error *error) {
    return (!checkpoint->is_explicit_skip ||
            db_command(db, error,
                       "delete from tidemark.state_variable_checkpoints where (dimension_id, name) = ($1, $2)",
                       db_number(dimension_id), name)) &&
           db_command(db, error, SQL_VARIABLES_ADD_CHECKPOINTS, db_number(dimension_id), name,
                      db_number(checkpoint->start_value), db_time(checkpoint->read_time)) &&
           db_command(db, error, SQL_VARIABLES_DELETE_CHECKPOINTS, db_number(dimension_id), name,
                      db_time(checkpoint->uncommitted_since));
}

bool variables_read_oldest_checkpoint(Db *db, int32_t dimension_id, const char *name, int64_t *value, Error *error) {
    SCOPED_RESULT row = db_query(
        db, error, "select min(value) from tidemark.state_variable_checkpoints where (dimension_id, name) = ($1, $2)",
        db_number(dimension_id), name);
    *value = get_optional_number(row, 0);
    return row;
}
