#include "scd/postgres/pool.h"
#include "base/core/semaphore.h"

#include <pthread.h>
#include <stdlib.h>

struct Pool {
    const char *conninfo;
    int64_t liveness_token;
    Semaphore slots;
    pthread_mutex_t lock; /* guards the following members */
    size_t idle_count;
    Db *idle[];
};

Pool *pool_new(const char *conninfo, size_t capacity, int64_t liveness_token) {
    Pool *pool = must_calloc(1, sizeof *pool + capacity * sizeof(Db *));
    *pool = (Pool){.conninfo = conninfo, .liveness_token = liveness_token, .lock = PTHREAD_MUTEX_INITIALIZER};
    semaphore_set_capacity(&pool->slots, capacity);
    return pool;
}

void pool_free(Pool *pool) {
    for (size_t i = 0; i < pool->idle_count; i++)
        PQfinish(pool->idle[i]);
    free(pool);
}

static void release_slot(Pool *pool, Db *db) {
    pthread_mutex_lock(&pool->lock);
    if (db)
        pool->idle[pool->idle_count++] = db;
    pthread_mutex_unlock(&pool->lock);
    semaphore_release(&pool->slots);
}

/* Calls PQconsumeInput twice: the first call reads a pending FATAL message, and the second detects EOF. */
static bool is_connection_open(Db *db) {
    PQconsumeInput(db);
    return PQconsumeInput(db);
}

Db *pool_acquire(Pool *pool, Error *error) {
    semaphore_acquire(&pool->slots);
    pthread_mutex_lock(&pool->lock);
    Db *db = pool->idle_count ? pool->idle[--pool->idle_count] : nullptr;
    pthread_mutex_unlock(&pool->lock);
    if (db && is_connection_open(db))
        return db;
    PQfinish(db);
    db = db_connect(pool->conninfo, error);
    if (db && db_command(db, error, "select pg_advisory_lock_shared($1::bigint)", db_number(pool->liveness_token)))
        return db;
    PQfinish(db);
    release_slot(pool, nullptr);
    return nullptr;
}

void pool_release(Pool *pool, Db *db) {
    if (!db)
        return;
    if (PQtransactionStatus(db) != PQTRANS_IDLE) {
        PQfinish(db);
        db = nullptr;
    }
    release_slot(pool, db);
}
