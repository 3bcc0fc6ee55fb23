#include "scd/state/locks.h"

static const char SQL_LEASE_EVICT[] = {
#embed "sql/lease_evict.sql" suffix(, 0)
};

bool acquire_exclusive_lock(Db *db, int32_t key, Error *error) {
    return db_command(db, error, "select pg_advisory_xact_lock(" LOCK_CLASS ", $1)", db_number(key));
}

bool evict_owner(Db *db, int32_t dimension_id, Error *error) {
    return db_command(db, error, SQL_LEASE_EVICT, db_number(dimension_id)) &&
           acquire_exclusive_lock(db, dimension_id, error);
}
