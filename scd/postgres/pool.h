/* A thread-safe pool of the PostgreSQL connections that all dimensions of a process share. */
#pragma once

#include "scd/postgres/db.h"

typedef struct Pool Pool;

/* Each connection holds a shared advisory lock on `liveness_token`, which shows other processes that this one is
 * alive. */
Pool *pool_new(const char *conninfo, size_t capacity, int64_t liveness_token);
void pool_free(Pool *pool);
/* Blocks while all connections are in use. To avoid a deadlock, a task must hold at most one. */
[[nodiscard]] Db *pool_acquire(Pool *pool, Error *error);
/* Accepts NULL. Closes the connection if it is not idle. */
void pool_release(Pool *pool, Db *db);
