/* Detects a BEFORE trigger that changes a compared column. The key's next equal event would then differ from the stored
 * row, and create a spurious version. */
#pragma once

#include "scd/store/store.h"

/* Call after write_set_execute on `store->write_set`. Fails with ERROR_FATAL if a stored value differs from the written
 * one. Runs no query if the table has no BEFORE trigger. */
[[nodiscard]] bool trigger_check_written_rows(Store *store, Db *db, Error *error);
