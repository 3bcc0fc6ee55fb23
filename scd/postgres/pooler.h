/* Detects a connection pooler in transaction mode, where session settings and locks would pass to other clients. */
#pragma once

#include "scd/postgres/db.h"

/* Fails with ERROR_FATAL if `db` does not have a dedicated backend. Changes no session state. `names` and `values` are
 * the parameters with which `db` was opened. */
[[nodiscard]] bool pooler_check_session_mode(Db *db, const char *const *names, const char *const *values, Error *error);
