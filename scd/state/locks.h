/* The advisory locks of the schema tidemark. Private to scd/state/. */
#pragma once

#include "scd/postgres/db.h"

/* The first key of every lock. The second is a dimension's id (shared by its owner's transactions), the negated id
 * (held while a claim is in progress), or 0 for the schema. */
#define LOCK_CLASS "1953326443"
/* The timeout prevents a process that hangs while it holds an exclusive lock from blocking all others. */
#define BEGIN_WITH_IDLE_TIMEOUT "begin; set local idle_in_transaction_session_timeout = '5s'; "

/* Holds the lock until the transaction ends. */
[[nodiscard]] bool acquire_exclusive_lock(Db *db, int32_t key, Error *error);

/* Ends the transactions of the dimension's owner, and blocks new ones until this transaction ends. */
[[nodiscard]] bool evict_owner(Db *db, int32_t dimension_id, Error *error);
