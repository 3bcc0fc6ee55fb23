#include "consumer/pipeline/dimension_lease.h"

#include <stdlib.h>

#include "scd/state/migrate.h"

int64_t dimension_lease_generate_token() {
    int64_t token;
    arc4random_buf(&token, sizeof token);
    return (token & INT64_MAX) | 1;
}

static bool claim_dimension(DimensionLease *lease, int64_t liveness_token, const TableSpec *spec, LeaseMode mode,
                            Error *error) {
    ClaimRequest request = {liveness_token, (size_t)lease->config->writer_count, mode == LEASE_FORCED};
    Db *db = pool_acquire(lease->pool, error);
    bool ok = db && (mode == LEASE_READ_ONLY ? dimension_state_read(db, &lease->arena, spec, &lease->state, error)
                                             : lease_claim(db, &lease->arena, spec, &request, &lease->state, error));
    pool_release(lease->pool, db);
    lease->is_held = ok && mode != LEASE_READ_ONLY;
    if (!ok || !lease->state.format_version || lease->state.format_version >= STATE_FORMAT_VERSION)
        return ok;
    error_set(error, ERROR_FATAL, "the schema tidemark has format version %d, and a dry run cannot upgrade it",
              lease->state.format_version);
    return fail_with_hint(error, "Run without --dry-run once. `tidemark check` works before that.");
}

bool dimension_lease_open(DimensionLease *lease, Runtime *runtime, const TableSpec *spec, LeaseMode mode,
                          Error *error) {
    *lease = (DimensionLease){.config = runtime->config, .pool = runtime->pool};
    return claim_dimension(lease, runtime->liveness_token, spec, mode, error);
}

bool dimension_lease_open_standalone(DimensionLease *lease, const Config *config, const TableSpec *spec, LeaseMode mode,
                                     Error *error) {
    int64_t liveness_token = dimension_lease_generate_token();
    *lease =
        (DimensionLease){.config = config, .pool = pool_new(config->conninfo, 1, liveness_token), .owns_pool = true};
    return claim_dimension(lease, liveness_token, spec, mode, error);
}

void dimension_lease_release(DimensionLease *lease) {
    if (!lease->is_held)
        return;
    /* If this fails, the claim ends with the process. */
    Error ignored;
    Db *db = pool_acquire(lease->pool, &ignored);
    if (db)
        (void)lease_release(db, &lease->state, &ignored);
    pool_release(lease->pool, db);
    lease->is_held = false;
}

void dimension_lease_close(DimensionLease *lease) {
    if (lease->owns_pool) {
        dimension_lease_release(lease);
        pool_free(lease->pool);
    }
    arena_free(&lease->arena);
    *lease = (DimensionLease){};
}

Db *dimension_lease_begin(DimensionLease *lease, Error *error) {
    Db *db = pool_acquire(lease->pool, error);
    if (db && lease_begin_transaction(db, &lease->state, "", error))
        return db;
    (void)dimension_lease_commit(lease, db, false, error);
    return nullptr;
}

bool dimension_lease_commit(DimensionLease *lease, Db *db, bool ok, Error *error) {
    ok = db && db_end_transaction(db, ok, error);
    pool_release(lease->pool, db);
    return ok;
}
