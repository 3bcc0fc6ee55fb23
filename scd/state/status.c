#include "scd/state/status.h"

static const char SQL_STATUS_READ[] = {
#embed "sql/status_read.sql" suffix(, 0)
};

bool status_read_stored(Db *db, Arena *arena, int32_t dimension_id, const char *watermark_variable,
                        StoredStatus *status, Error *error) {
    *status = (StoredStatus){.run_started_at = INSTANT_NONE,
                             .run_ended_at = INSTANT_NONE,
                             .last_error_at = INSTANT_NONE,
                             .watermark = INSTANT_NONE};
    if (!dimension_id)
        return true;
    SCOPED_RESULT row = db_query(db, error, SQL_STATUS_READ, db_number(dimension_id), watermark_variable);
    if (!PQntuples(row))
        return row;
    status->run_outcome = db_get_text(arena, row, 0, 0);
    status->run_started_at = db_get_time(row, 0, 1);
    status->run_ended_at = db_get_time(row, 0, 2);
    status->last_error = db_get_text(arena, row, 0, 3);
    status->last_error_at = status->last_error ? db_get_time(row, 0, 4) : INSTANT_NONE;
    status->watermark = db_get_time(row, 0, 5);
    status->reject_count = db_get_number(row, 0, 6);
    return true;
}
