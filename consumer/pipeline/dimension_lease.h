/* A claim on one dimension, its stored state, and the connections through which the owner writes that state. The
 * protocol is in scd/state/lease.h. Not thread-safe. */
#pragma once

#include "consumer/pipeline/runtime.h"
#include "scd/state/lease.h"

typedef enum {
    LEASE_READ_ONLY, /* reads the state without a claim; dimension_lease_write then does nothing */
    LEASE_IF_FREE,   /* fails with ERROR_FENCED if a live process owns the dimension */
    LEASE_FORCED,    /* evicts the owner */
} LeaseMode;

typedef struct {
    const Config *config;
    Pool *pool;
    bool owns_pool;
    Arena arena;
    DimensionState state; /* as read by the claim */
    bool is_held;
} DimensionLease;

/* Returns a random positive number that identifies a process to pool_new and lease_claim. */
int64_t dimension_lease_generate_token();

/* Uses the pool of `runtime`. Call dimension_lease_close afterwards, also after a failure. */
[[nodiscard]] bool dimension_lease_open(DimensionLease *lease, Runtime *runtime, const TableSpec *spec, LeaseMode mode,
                                        Error *error);
/* The same with a connection of its own, for a command that loads no rows. */
[[nodiscard]] bool dimension_lease_open_standalone(DimensionLease *lease, const Config *config, const TableSpec *spec,
                                                   LeaseMode mode, Error *error);
/* Lets another process claim the dimension at once. Otherwise the claim lasts until the pool's connections close. */
void dimension_lease_release(DimensionLease *lease);
/* Releases a standalone lease too. Accepts a zero-initialized lease. */
void dimension_lease_close(DimensionLease *lease);

/* Acquires a connection and begins a transaction as the owner. Returns nullptr on failure. */
[[nodiscard]] Db *dimension_lease_begin(DimensionLease *lease, Error *error);
/* Commits if `ok` and otherwise rolls back, then releases the connection. Returns false if `db` is nullptr. */
[[nodiscard]] bool dimension_lease_commit(DimensionLease *lease, Db *db, bool ok, Error *error);

/* Calls `write_state(db, dimension_id, ..., error)`, a function of scd/state/, in its own transaction as the owner. */
#define dimension_lease_write(lease, error, write_state, ...)                                                          \
    ({                                                                                                                 \
        Db *write_db = (lease)->is_held ? dimension_lease_begin(lease, error) : nullptr;                               \
        !(lease)->is_held ||                                                                                           \
            dimension_lease_commit(                                                                                    \
                lease, write_db,                                                                                       \
                write_db && write_state(write_db, (lease)->state.id, __VA_ARGS__ __VA_OPT__(, ) error), error);        \
    })
