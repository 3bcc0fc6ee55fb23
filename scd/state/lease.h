/* The exclusive right to write a dimension.
 *
 * A dimension has at most one owner. A claim terminates the previous owner's transactions and increments the epoch.
 * Every transaction that writes the dimension starts with lease_begin_transaction, which fails once the epoch differs
 * from the caller's. An owner counts as alive while some connection holds the advisory lock of its token; see pool.h.
 */
#pragma once

#include "scd/state/dimension_state.h"

typedef struct {
    int64_t liveness_token; /* the process's liveness token, as given to pool_new */
    size_t writer_count;    /* 0 keeps the stored count; the resulting DimensionState has the count to use */
    bool is_forced;         /* evict a live owner; otherwise such an owner causes ERROR_FENCED */
} ClaimRequest;

/* Migrates the schema and registers the dimension if necessary, then makes the caller its owner. */
[[nodiscard]] bool lease_claim(Db *db, Arena *arena, const TableSpec *spec, const ClaimRequest *request,
                               DimensionState *state, Error *error);
/* Lets another process claim the dimension without `is_forced`. Does nothing if the claim was already lost. */
[[nodiscard]] bool lease_release(Db *db, const DimensionState *state, Error *error);

/* Begins a transaction as the owner, and runs `setup_sql` in the same round trip. Call db_end_transaction afterwards,
 * also after a failure. Fails with ERROR_FENCED if another process has claimed the dimension, and with ERROR_TRANSIENT
 * if the server may have lost commits. */
[[nodiscard]] bool lease_begin_transaction(Db *db, const DimensionState *state, const char *setup_sql, Error *error);
