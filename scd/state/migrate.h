/* Creates the schema tidemark, and upgrades its format. */
#pragma once

#include "scd/postgres/db.h"

constexpr int STATE_FORMAT_VERSION = 2;

/* Sets `version` to 0 if the schema does not exist. Fails for a version above STATE_FORMAT_VERSION. */
[[nodiscard]] bool state_read_format_version(Db *db, int *version, Error *error);
/* Runs all pending migrations in one transaction of its own. An upgrade fences the owner of every dimension. */
[[nodiscard]] bool state_migrate(Db *db, Error *error);
/* Serializes the transactions that create schemas, extensions or tables. The lock lasts until the transaction ends. */
[[nodiscard]] bool state_lock_schema(Db *db, Error *error);
