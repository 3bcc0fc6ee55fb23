#include "scd/state/runs.h"

static const char SQL_RUNS_CREATE[] = {
#embed "sql/runs_create.sql" suffix(, 0)
};
static const char SQL_RUNS_RESUME[] = {
#embed "sql/runs_resume.sql" suffix(, 0)
};
static const char SQL_RUNS_END[] = {
#embed "sql/runs_end.sql" suffix(, 0)
};
static const char SQL_RUNS_READ_RESULT[] = {
#embed "sql/runs_read_result.sql" suffix(, 0)
};

bool runs_create(Db *db, int32_t dimension_id, Instant started_at, int64_t *run_id, Error *error) {
    SCOPED_RESULT row = db_query(db, error, SQL_RUNS_CREATE, db_number(dimension_id), db_time(started_at));
    if (row)
        *run_id = db_get_number(row, 0, 0);
    return row;
}

bool runs_resume(Db *db, int32_t dimension_id, int64_t run_id, Error *error) {
    return db_command(db, error, SQL_RUNS_RESUME, db_number(dimension_id), db_number(run_id));
}

bool runs_end(Db *db, int32_t dimension_id, int64_t run_id, const char *failure_text, Error *error) {
    return db_command(db, error, SQL_RUNS_END, db_number(dimension_id), db_number(run_id),
                      failure_text ? "failed" : "succeeded", failure_text);
}

bool runs_lock(Db *db, int64_t run_id, Error *error) {
    return db_command(db, error, "select from tidemark.state_runs where id = $1 for no key update", db_number(run_id));
}

bool runs_check_exists(Db *db, int32_t dimension_id, int64_t run_id, bool *exists, Error *error) {
    SCOPED_RESULT row = db_query(db, error, "select from tidemark.state_runs where (id, dimension_id) = ($1, $2)",
                                 db_number(run_id), db_number(dimension_id));
    *exists = PQntuples(row);
    return row;
}

bool runs_read_result(Db *db, int64_t run_id, const char *watermark_variable, EventCounts *counts, Instant *watermark,
                      Error *error) {
    SCOPED_RESULT rows = db_query(db, error, SQL_RUNS_READ_RESULT, db_number(run_id), watermark_variable);
    for (int i = 0; i < PQntuples(rows) && i < OUTCOME_COUNT; i++) {
        *watermark = db_get_time(rows, i, 0);
        counts->missing_value_count = db_get_number(rows, i, 1);
        counts->outcomes[i] = db_get_number(rows, i, 2);
    }
    return rows;
}
